//! The `memory` channel.

use std::time::Duration;

use millrace_config::{Component, Section};

use super::ChannelPlan;
use crate::queue::Load;

const DEFAULT_BYTE_CAPACITY: usize = 256 << 20;

pub static MEMORY: Component<ChannelPlan> = Component {
    aliases: &["memory"],
    classes: &["org.apache.flume.channel.MemoryChannel"],
    summary: "Holds events in memory. A stop saves those that no source can read again.",
    configure: |section| {
        let capacity = section
            .key("capacity", "Sources wait once the channel holds this many events.")
            .lenient()
            .positive(100);
        let key = section
            .key("transactionCapacity", "The most events that a sink takes at once.")
            .lenient();
        let transaction_capacity = key.positive(100);
        if transaction_capacity > capacity {
            let message = format!(
                "`transactionCapacity` is lowered to the `capacity` of {capacity}; Flume would refuse this channel"
            );
            key.warn(message, "raise `capacity`");
        }
        Some(ChannelPlan {
            front_limit: Load { events: capacity, bytes: byte_capacity(section) },
            transaction_capacity: transaction_capacity.min(capacity),
            keep_alive: keep_alive(section),
            store: None,
        })
    },
};

/// A channel that stands in for any other where nothing may be stored.
pub fn in_memory(transaction_capacity: usize) -> ChannelPlan {
    let front_limit = Load { events: usize::MAX, bytes: 16 << 20 };
    ChannelPlan {
        front_limit,
        transaction_capacity,
        keep_alive: Duration::from_secs(3),
        store: None,
    }
}

pub(super) fn keep_alive(section: &Section<'_>) -> Duration {
    let help = "How long a full channel may deliver nothing before it drops as an optional channel, or turns senders away.";
    section.key("keep-alive", help).lenient().seconds(3)
}

pub(super) fn byte_capacity(section: &Section<'_>) -> usize {
    let help =
        "Sources wait once the channel holds this many bytes. Unset means 256 MiB, and 0 no limit.";
    let bytes = section.key("byteCapacity", help).lenient().optional_number(i64::MIN);
    let help = "The part of `byteCapacity` that is kept in reserve.";
    let reserve = section.key("byteCapacityBufferPercentage", help).lenient().number(20);
    match bytes {
        None => DEFAULT_BYTE_CAPACITY,
        // Flume counts in slots of 100 bytes, and takes no slots for no limit.
        Some(bytes) => match (bytes.max(0) as usize / 100) * (100 - reserve.min(100) as usize) {
            0..100 => usize::MAX,
            usable => usable,
        },
    }
}
