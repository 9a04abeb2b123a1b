//! The unit that a queue moves.

use std::ops::Range;
use std::sync::Arc;

use tokio::time::Instant;

use crate::event::Events;
use crate::receipt::Receipt;

/// Whether events can be had again if this process loses them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Replay {
    /// They are in a file, a log or a broker, which moves on only when the receipt is settled.
    Possible,
    Impossible,
}

/// A run of shared events, with a share of their receipt.
pub struct Batch {
    pub(super) events: Arc<Events>,
    pub(super) rows: Range<usize>,
    pub(super) receipt: Option<Receipt>,
    pub(super) replay: Replay,
    pub(super) bytes_per_event: usize,
    /// The place of its first event in the queue, so that a returned batch keeps its turn.
    pub(super) sequence: u64,
    pub(super) parked_since: Option<Instant>,
}

impl Batch {
    pub fn new(events: Arc<Events>, receipt: Option<Receipt>, replay: Replay) -> Self {
        let bytes_per_event = events.weight().div_ceil(events.len().max(1));
        Self {
            rows: 0..events.len(),
            events,
            receipt,
            replay,
            bytes_per_event,
            sequence: 0,
            parked_since: None,
        }
    }

    pub fn events(&self) -> &Events {
        &self.events
    }

    /// The rows of [`Self::events`] that belong to this batch.
    pub fn rows(&self) -> Range<usize> {
        self.rows.clone()
    }

    pub fn replay(&self) -> Replay {
        self.replay
    }

    /// Whether the events would be lost with this batch.
    pub(crate) fn is_last_copy(&self) -> bool {
        self.replay == Replay::Impossible
            || self.receipt.as_ref().is_some_and(Receipt::is_last_copy)
    }

    pub(crate) fn bytes(&self) -> usize {
        self.rows.len() * self.bytes_per_event
    }

    /// Tells the source that these events are safe.
    pub(crate) fn settle(&mut self) {
        if let Some(receipt) = self.receipt.take() {
            receipt.settle();
        }
    }

    pub(super) fn split_front(&mut self, count: usize) -> Self {
        let middle = self.rows.start + count;
        let front = Self {
            events: Arc::clone(&self.events),
            rows: self.rows.start..middle,
            receipt: self.receipt.as_ref().map(Receipt::share),
            ..*self
        };
        self.rows.start = middle;
        self.sequence += count as u64;
        front
    }
}
