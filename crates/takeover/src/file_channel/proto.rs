//! The Protocol Buffers messages in Flume's files, cut down to the fields that an import needs.
//!
//! Fields that Flume requires are optional here, because `prost` would let an absent one pass as
//! zero, and absence is the only sign of damage in a record that has no checksum.

use prost::Message;

/// `checkpoint.meta`.
#[derive(Message)]
pub struct CheckpointMeta {
    #[prost(sfixed32, optional, tag = "1")]
    pub version: Option<i32>,
    #[prost(sfixed64, optional, tag = "2")]
    pub write_order: Option<i64>,
    #[prost(sfixed32, optional, tag = "3")]
    pub queue_size: Option<i32>,
    #[prost(sfixed32, optional, tag = "4")]
    pub queue_head: Option<i32>,
    #[prost(message, repeated, tag = "5")]
    pub logs_in_use: Vec<LogInUse>,
}

#[derive(Message)]
pub struct LogInUse {
    #[prost(fixed32, tag = "1")]
    pub log: u32,
    #[prost(fixed32, tag = "2")]
    pub queued: u32,
}

/// `log-N.meta`: how long the log was at the last checkpoint, and at the one before.
#[derive(Message)]
pub struct LogMeta {
    #[prost(sfixed32, optional, tag = "1")]
    pub version: Option<i32>,
    #[prost(fixed32, optional, tag = "2")]
    pub log: Option<u32>,
    #[prost(fixed64, tag = "3")]
    pub offset: u64,
    #[prost(sfixed64, tag = "4")]
    pub write_order: i64,
    #[prost(bytes = "vec", optional, tag = "5")]
    pub encryption: Option<Vec<u8>>,
    #[prost(fixed64, tag = "6")]
    pub previous_offset: u64,
    #[prost(sfixed64, tag = "7")]
    pub previous_write_order: i64,
}

#[derive(Message)]
pub struct RecordHeader {
    #[prost(sfixed32, optional, tag = "1")]
    pub kind: Option<i32>,
    #[prost(sfixed64, optional, tag = "2")]
    pub transaction: Option<i64>,
    #[prost(sfixed64, optional, tag = "3")]
    pub write_order: Option<i64>,
}

#[derive(Message)]
pub struct Put {
    #[prost(message, optional, tag = "1")]
    pub event: Option<Event>,
    /// CRC-32 of the body.
    #[prost(fixed64, optional, tag = "2")]
    pub checksum: Option<u64>,
}

#[derive(Message)]
pub struct Event {
    #[prost(message, repeated, tag = "1")]
    pub headers: Vec<Header>,
    #[prost(bytes = "vec", optional, tag = "2")]
    pub body: Option<Vec<u8>>,
}

/// Read as bytes, because Java replaces invalid UTF-8 where `prost` would fail.
#[derive(Message)]
pub struct Header {
    #[prost(bytes = "vec", tag = "1")]
    pub name: Vec<u8>,
    #[prost(bytes = "vec", tag = "2")]
    pub value: Vec<u8>,
}

#[derive(Message)]
pub struct Take {
    #[prost(fixed32, optional, tag = "1")]
    pub log: Option<u32>,
    #[prost(fixed32, optional, tag = "2")]
    pub offset: Option<u32>,
}

#[derive(Message)]
pub struct Commit {
    #[prost(sfixed32, optional, tag = "1")]
    pub kind: Option<i32>,
}

/// Takes one length-prefixed message off the front of `input`.
pub fn next<M: Message + Default>(input: &mut &[u8]) -> Option<M> {
    M::decode_length_delimited(input).ok()
}
