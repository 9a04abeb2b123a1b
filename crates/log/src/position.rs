//! Places in the log.
//!
//! The segments, laid end to end, form one address space. Addresses and event counts only grow,
//! so the backlog is a subtraction and never a scan.

/// The most events that one segment holds, and so the distance between two segments' ids.
pub(crate) const MAX_SEGMENT_EVENTS: u64 = 1 << 32;

/// A boundary between records. Later positions compare greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub(crate) segment: u64,
    /// The bytes ever committed before this point.
    pub(crate) address: u64,
    /// The events ever committed before this point.
    pub(crate) events: u64,
}

impl Position {
    pub(crate) fn backlog_until(self, end: Self) -> Backlog {
        Backlog {
            events: end.events.saturating_sub(self.events),
            bytes: end.address.saturating_sub(self.address),
        }
    }
}

/// Names a record's events: they are `first_event`, `first_event + 1` and so on, of `log_id`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RecordId {
    /// Random, and fixed when the log is created.
    pub log_id: u64,
    /// Increases from record to record, with a gap at each new segment.
    pub first_event: u64,
}

impl RecordId {
    /// The event count alone would repeat after a crash that loses records the reader has seen.
    /// Segment numbers never repeat, and a restart always begins a new segment.
    pub(crate) fn new(log_id: u64, segment: u64, events_before: u64) -> Self {
        let gaps = segment.wrapping_mul(MAX_SEGMENT_EVENTS);
        Self { log_id, first_event: gaps.wrapping_add(events_before) }
    }
}

/// What is committed and not yet released.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Backlog {
    pub events: u64,
    /// As stored: payloads and their record headers.
    pub bytes: u64,
}
