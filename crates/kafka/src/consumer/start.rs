//! Where to begin in a partition for which the group has no offset.

use std::collections::HashMap;
use std::time::Duration;

use millrace_config::Section;
use rdkafka::consumer::Consumer;
use rdkafka::error::KafkaResult;
use rdkafka::{Offset, TopicPartitionList};

use super::member::Client;

const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    Beginning,
    End,
    /// At the end; but if the group's offset has expired, at the oldest record that is left.
    EndOnce,
    Nowhere,
}

/// How many partitions each topic had when the agent first saw the cluster.
pub type Census = HashMap<String, usize>;

impl Start {
    pub fn read(section: &Section<'_>, default: Self) -> Self {
        let help =
            "Only the ZooKeeper offsets of Flume 1.6 are there, and Millrace cannot read them.";
        let zookeeper = section.key("zookeeperConnect", help);
        let help = "With `zookeeperConnect`, a partition with no offset in Kafka is read from its beginning.";
        let migrates = section.key("migrateZookeeperOffsets", help).flag(true);
        let migrates = zookeeper.text().is_some() && migrates;
        let help = "Where a new group starts: a source at `latest`, a channel at `earliest`.";
        let key = section.key("kafka.consumer.auto.offset.reset", help);
        let chosen = key.parsed("earliest or latest or none", "", |text| match text {
            _ if text.eq_ignore_ascii_case("earliest") => Ok(Self::Beginning),
            _ if text.eq_ignore_ascii_case("latest") => Ok(Self::End),
            _ if text.eq_ignore_ascii_case("none") => Ok(Self::Nowhere),
            _ => Err("it is not one of the choices"),
        });
        let start = chosen.unwrap_or(if migrates { Self::Beginning } else { default });
        if migrates {
            let outcome = match start {
                Self::Beginning => "is read from its beginning",
                _ => "starts where `auto.offset.reset` says",
            };
            zookeeper.warn(
                format!("Millrace cannot copy offsets from ZooKeeper, so a partition with no offset in Kafka {outcome}"),
                "run Flume 1.7 or later once if the group's offsets are only there, then remove this key",
            );
        }
        start
    }

    /// What the library does by itself when an offset is missing or out of range.
    pub fn reset(self) -> &'static str {
        match self {
            Self::Beginning | Self::EndOnce => "earliest",
            Self::End => "latest",
            Self::Nowhere => "error",
        }
    }

    /// The end moves, so a restart or another member would skip records unless it is committed.
    pub fn must_be_pinned(self) -> bool {
        matches!(self, Self::End | Self::EndOnce)
    }
}

/// The offsets to begin at, for those of `assigned` that have none committed. It blocks.
///
/// All of a partition that is newer than the census was written while the agent ran.
pub fn first_offsets(
    client: &Client,
    assigned: TopicPartitionList,
    census: &Census,
) -> KafkaResult<TopicPartitionList> {
    let mut fresh = TopicPartitionList::new();
    for partition in client.committed_offsets(assigned, PATIENCE)?.elements() {
        partition.error()?;
        if partition.offset() == Offset::Invalid {
            let known = census.get(partition.topic()).copied().unwrap_or_default();
            let is_new = partition.partition() as usize >= known;
            let edge = if is_new { Offset::Beginning } else { Offset::End };
            fresh.add_partition_offset(partition.topic(), partition.partition(), edge)?;
        }
    }
    if fresh.count() == 0 {
        return Ok(fresh);
    }
    let found = client.offsets_for_times(fresh, PATIENCE)?;
    found.elements().iter().try_for_each(|partition| partition.error())?;
    Ok(found)
}
