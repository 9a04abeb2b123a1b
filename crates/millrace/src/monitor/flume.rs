//! `/metrics`: the attributes of Flume's MBeans, under its names, each as a string.
//!
//! An attribute that counts something Millrace never does, such as an empty poll, stays at 0.

use std::collections::BTreeMap;

use millrace_core::channel::Channel;
use millrace_core::metrics::Count;

use super::watcher::Observed;
use crate::supervisor::Role;

type Numbers = Vec<(&'static str, u64)>;
type Attributes = BTreeMap<&'static str, String>;

pub fn metrics(all: &[Observed]) -> BTreeMap<String, Attributes> {
    let bean = |seen: &Observed| {
        let kind = seen.member.role.name().to_ascii_uppercase();
        let name = format!("{kind}.{}", seen.member.outline.name);
        let mut attributes = attributes(seen);
        attributes.insert("Type", kind);
        (name, attributes)
    };
    all.iter().map(bean).collect()
}

fn attributes(seen: &Observed) -> Attributes {
    let type_name = seen.member.outline.type_name.to_ascii_lowercase();
    let class = type_name.rsplit('.').next().unwrap_or_default();
    let is_kafka = class.contains("kafka");
    let is_file = ["file", "spillable"].iter().any(|start| class.starts_with(start));
    let mut attributes = Attributes::new();
    let mut numbers = match (&seen.member.channel, seen.member.role) {
        (Some(channel), _) => {
            let capacity = seen.capacity().unwrap_or(0);
            attributes.insert("ChannelFillPercentage", fill_percentage(channel.size(), capacity));
            attributes.extend(is_file.then(|| ("Open", true.to_string())));
            of_channel(seen, channel, is_kafka, is_file)
        }
        (None, Role::Sink) => of_sink(seen, is_kafka),
        (None, _) => of_source(seen, is_kafka),
    };
    numbers.extend([("StartTime", seen.member.started_millis as u64), ("StopTime", 0)]);
    attributes.extend(numbers.into_iter().map(|(name, number)| (name, number.to_string())));
    attributes
}

fn of_source(seen: &Observed, is_kafka: bool) -> Numbers {
    let open =
        seen.count(Count::ConnectionsOpened).saturating_sub(seen.count(Count::ConnectionsClosed));
    let mut numbers = vec![
        ("EventReceivedCount", seen.count(Count::Received)),
        ("EventAcceptedCount", seen.count(Count::Accepted)),
        ("AppendReceivedCount", 0),
        ("AppendAcceptedCount", 0),
        ("AppendBatchReceivedCount", seen.count(Count::BatchesReceived)),
        ("AppendBatchAcceptedCount", seen.count(Count::BatchesAccepted)),
        ("OpenConnectionCount", open),
    ];
    numbers.extend(match is_kafka {
        true => [("KafkaEventGetTimer", 0), ("KafkaCommitTimer", 0), ("KafkaEmptyCount", 0)],
        false => [
            ("EventReadFail", seen.count(Count::Failures)),
            ("GenericProcessingFail", seen.count(Count::DeadLetters)),
            ("ChannelWriteFail", 0),
        ],
    });
    numbers
}

fn of_channel(seen: &Observed, channel: &Channel, is_kafka: bool, is_file: bool) -> Numbers {
    let (front, put) = (channel.front.status(), seen.count(Count::Received));
    let uncommitted = channel.inlet.status().events() as u64;
    let mut numbers = vec![
        ("ChannelSize", channel.size()),
        ("ChannelCapacity", seen.capacity().unwrap_or(0)),
        ("EventPutAttemptCount", put + seen.count(Count::DroppedEvents)),
        ("EventPutSuccessCount", put.saturating_sub(uncommitted)),
        ("EventTakeAttemptCount", front.taken),
        ("EventTakeSuccessCount", front.confirmed),
    ];
    if is_kafka {
        numbers.push(("RollbackCount", seen.count(Count::Failures)));
        numbers.extend(
            ["KafkaEventGetTimer", "KafkaEventSendTimer", "KafkaCommitTimer"].map(|name| (name, 0)),
        );
    } else if is_file {
        numbers.extend([
            ("Closed", 0),
            ("Unhealthy", seen.member.metrics.outage().is_some().into()),
            ("EventPutErrorCount", seen.count(Count::Failures)),
            ("EventTakeErrorCount", seen.count(Count::DamagedRecords)),
            ("CheckpointWriteErrorCount", 0),
            ("CheckpointBackupWriteErrorCount", 0),
        ]);
    }
    numbers
}

fn of_sink(seen: &Observed, is_kafka: bool) -> Numbers {
    let mut numbers = vec![
        ("ConnectionCreatedCount", seen.count(Count::ConnectionsOpened)),
        ("ConnectionClosedCount", seen.count(Count::ConnectionsClosed)),
        ("ConnectionFailedCount", seen.count(Count::ConnectionsFailed)),
        ("BatchEmptyCount", 0),
        ("BatchUnderflowCount", seen.count(Count::ShortBatches)),
        ("BatchCompleteCount", seen.count(Count::FullBatches)),
        ("EventDrainAttemptCount", seen.count(Count::Attempted)),
        ("EventDrainSuccessCount", seen.count(Count::Delivered)),
    ];
    numbers.extend(match is_kafka {
        true => [("RollbackCount", seen.count(Count::Failures)), ("KafkaEventSendTimer", 0)],
        false => [("EventWriteFail", seen.count(Count::Failures)), ("ChannelReadFail", 0)],
    });
    numbers
}

/// As Java prints a double. A channel may take one batch beyond its capacity, which Flume never shows.
fn fill_percentage(size: u64, capacity: u64) -> String {
    let share =
        if capacity == 0 { f64::MAX } else { size.min(capacity) as f64 / capacity as f64 * 100.0 };
    if share == 0.0 || (1e-3..1e7).contains(&share) {
        return format!("{share:?}");
    }
    let text = format!("{share:E}");
    if text.contains('.') { text } else { text.replace('E', ".0E") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fill_is_printed_as_java_prints_it() {
        let cases = [(0, 100), (1, 8), (9, 8), (5, 1_000_000), (0, 0)];
        assert_eq!(
            cases.map(|(size, capacity)| fill_percentage(size, capacity)),
            ["0.0", "12.5", "100.0", "5.0E-4", "1.7976931348623157E308"]
        );
    }
}
