//! The bytes of one record.
//!
//! The header's checksum also covers the log's id, the segment's number and the record's address,
//! none of which is stored in it. A record is therefore valid only where it was written, and a
//! copy inside a payload is never taken for one.

use crate::Position;

/// The largest payload that a record can hold.
pub const MAX_PAYLOAD_BYTES: usize = 1 << 30;
pub(crate) const HEADER_BYTES: usize = 28;
/// Not valid UTF-8, so that a search for it passes over text quickly.
pub(crate) const MAGIC: [u8; 4] = *b"\xF7MR\xC1";
const CHECKSUM_AT: usize = HEADER_BYTES - 4;

/// One batch to commit.
#[derive(Clone, Copy, Debug)]
pub struct Record<'a> {
    /// How many events the payload holds.
    pub events: u32,
    /// The payload is these laid end to end, so that a caller need not join them.
    pub parts: &'a [&'a [u8]],
}

impl Record<'_> {
    pub(crate) fn stored_bytes(&self) -> u64 {
        (HEADER_BYTES + self.payload_bytes()) as u64
    }

    pub(crate) fn payload_bytes(&self) -> usize {
        self.parts.iter().map(|part| part.len()).sum()
    }

    /// Appends the header of the record as it is stored at `at`, and returns the position after it.
    pub(crate) fn encode_header(&self, log_id: u64, at: Position, out: &mut Vec<u8>) -> Position {
        let mut payload_checksum = crc32fast::Hasher::new();
        self.parts.iter().for_each(|part| payload_checksum.update(part));
        let header = Header {
            payload_bytes: self.payload_bytes() as u32,
            events: self.events,
            events_before: at.events,
            payload_checksum: payload_checksum.finalize(),
        };
        let start = out.len();
        out.extend(MAGIC);
        out.extend(header.payload_bytes.to_le_bytes());
        out.extend(header.events.to_le_bytes());
        out.extend(header.events_before.to_le_bytes());
        out.extend(header.payload_checksum.to_le_bytes());
        out.extend(checksum(log_id, at.segment, at.address, &out[start..]));
        header.end(at.segment, at.address)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Header {
    pub payload_bytes: u32,
    pub events: u32,
    /// Lets the reader count the events that damage before this record has taken.
    pub events_before: u64,
    pub payload_checksum: u32,
}

impl Header {
    /// Reads the header at the start of `bytes`, if one was written at this very place.
    pub fn decode(log_id: u64, segment: u64, address: u64, bytes: &[u8]) -> Option<Self> {
        let (fields, stored) = bytes.get(..HEADER_BYTES)?.split_at(CHECKSUM_AT);
        if stored != checksum(log_id, segment, address, fields) {
            return None;
        }
        let (payload_bytes, rest) = fields.strip_prefix(&MAGIC)?.split_first_chunk()?;
        let (events, rest) = rest.split_first_chunk()?;
        let (events_before, rest) = rest.split_first_chunk()?;
        let header = Self {
            payload_bytes: u32::from_le_bytes(*payload_bytes),
            events: u32::from_le_bytes(*events),
            events_before: u64::from_le_bytes(*events_before),
            payload_checksum: u32::from_le_bytes(*rest.first_chunk()?),
        };
        (header.payload_bytes as usize <= MAX_PAYLOAD_BYTES).then_some(header)
    }

    /// The position after this record, given where it starts.
    pub fn end(&self, segment: u64, address: u64) -> Position {
        Position {
            segment,
            address: address + HEADER_BYTES as u64 + u64::from(self.payload_bytes),
            events: self.events_before.saturating_add(self.events.into()),
        }
    }
}

fn checksum(log_id: u64, segment: u64, address: u64, fields: &[u8]) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new();
    for word in [log_id, segment, address] {
        hasher.update(&word.to_le_bytes());
    }
    hasher.update(fields);
    hasher.finalize().to_le_bytes()
}
