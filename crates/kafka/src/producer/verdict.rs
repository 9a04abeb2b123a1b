//! Whose fault a failed record is.

use rdkafka::error::RDKafkaErrorCode as Code;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blame {
    /// The record, or another in the same request: a broker refuses them all together.
    Content(&'static str),
    /// Its topic or partition is missing or forbidden, which an operator can mend.
    Destination(&'static str),
    /// No broker is there.
    Connection,
    Cluster,
}

pub fn blame(code: Code) -> Blame {
    match code {
        Code::MessageSizeTooLarge | Code::MessageBatchTooLarge => Blame::Content("too_large"),
        Code::InvalidRecord | Code::InvalidDifferentRecord => Blame::Content("invalid_record"),
        Code::InvalidTimestamp => Blame::Content("invalid_timestamp"),
        Code::UnknownTopic | Code::UnknownTopicOrPartition | Code::InvalidTopic => {
            Blame::Destination("unknown_topic")
        }
        Code::UnknownPartition => Blame::Destination("unknown_partition"),
        Code::TopicAuthorizationFailed => Blame::Destination("forbidden_topic"),
        Code::PurgeQueue | Code::PurgeInflight => Blame::Connection,
        _ => Blame::Cluster,
    }
}
