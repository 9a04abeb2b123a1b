//! The queue inside every channel.
//!
//! An event is in exactly one place: waiting, claimed by a taker, or parked. It leaves only when
//! its claim is confirmed. A put never blocks: senders wait for room first, so a queue overshoots
//! its limits by at most one batch for each of them, and an empty queue admits any batch.

mod batch;
mod claim;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use tokio::sync::Notify;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

pub use batch::{Batch, Replay};
pub use claim::{Appetite, Claim, Taker};

use crate::lock;

/// A source that can replay keeps this far ahead of its sink, since its file is the better queue.
const READ_AHEAD_BYTES: usize = 2 << 20;
const MOST_PARKED_BYTES: usize = 8 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Load {
    pub events: usize,
    pub bytes: usize,
}

impl Load {
    pub const UNLIMITED: Self = Self { events: usize::MAX, bytes: usize::MAX };

    fn add(&mut self, batch: &Batch) {
        self.events += batch.rows.len();
        self.bytes += batch.bytes();
    }

    fn remove(&mut self, batch: &Batch) {
        self.events -= batch.rows.len();
        self.bytes -= batch.bytes();
    }

    fn reaches(self, limit: Self) -> bool {
        self.events >= limit.events || self.bytes >= limit.bytes
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Status {
    pub waiting: Load,
    /// Waiting or claimed. This is what counts against the limit.
    pub held: Load,
    /// Outside the limit, whether claimed for another try or not.
    pub parked: Load,
    /// Events that would be lost with this process.
    pub unreplayable: usize,
    /// Totals since the start.
    pub put: u64,
    pub taken: u64,
    pub confirmed: u64,
    /// The last attempt to deliver came to nothing.
    pub failing: bool,
}

impl Status {
    pub fn events(&self) -> usize {
        self.held.events + self.parked.events
    }
}

pub struct Queue {
    state: Mutex<State>,
    filled: Notify,
    has_had_taker: CancellationToken,
    /// Shared by the queues of one channel.
    relieved: Arc<Notify>,
}

#[derive(Default)]
struct State {
    limit: Load,
    largest_take: usize,
    waiting: VecDeque<Batch>,
    /// In the order in which they come due.
    parked: VecDeque<(Instant, Batch)>,
    status: Status,
}

impl State {
    fn has_room(&self, replay: Replay) -> bool {
        !self.status.held.reaches(self.limit)
            && (replay == Replay::Impossible || self.status.waiting.bytes < READ_AHEAD_BYTES)
    }

    fn room(&self) -> [bool; 2] {
        [Replay::Possible, Replay::Impossible].map(|replay| self.has_room(replay))
    }

    fn account(&mut self, batch: &Batch) -> &mut Load {
        if batch.parked_since.is_some() { &mut self.status.parked } else { &mut self.status.held }
    }

    fn forget(&mut self, batch: &Batch) {
        self.account(batch).remove(batch);
        if batch.replay == Replay::Impossible {
            self.status.unreplayable -= batch.rows.len();
        }
    }

    fn park(&mut self, due: Instant, batch: Batch) {
        let place = self.parked.partition_point(|(other, _)| *other <= due);
        self.parked.insert(place, (due, batch));
    }
}

impl Queue {
    /// `relieved` is notified whenever the queue gains room.
    pub fn new(limit: Load, largest_take: usize, relieved: Arc<Notify>) -> Arc<Self> {
        let state = Mutex::new(State { limit, largest_take, ..State::default() });
        let has_had_taker = CancellationToken::new();
        Arc::new(Self { state, filled: Notify::new(), has_had_taker, relieved })
    }

    /// Waits until a sink has come to take from the queue.
    pub async fn first_taker(&self) {
        self.has_had_taker.cancelled().await;
    }

    pub fn status(&self) -> Status {
        lock(&self.state).status
    }

    pub fn has_room(&self, replay: Replay) -> bool {
        lock(&self.state).has_room(replay)
    }

    pub fn put(&self, mut batch: Batch) {
        if batch.rows.is_empty() {
            return batch.settle();
        }
        let mut state = lock(&self.state);
        batch.sequence = state.status.put;
        state.status.put += batch.rows.len() as u64;
        state.status.waiting.add(&batch);
        state.status.held.add(&batch);
        if batch.replay == Replay::Impossible {
            state.status.unreplayable += batch.rows.len();
        }
        state.waiting.push_back(batch);
        drop(state);
        self.filled.notify_waiters();
    }

    /// Removes all that is not claimed, oldest first.
    pub fn drain(&self) -> Vec<Batch> {
        self.change(|state| {
            let parked = std::mem::take(&mut state.parked).into_iter().map(|(_, batch)| batch);
            let mut batches: Vec<Batch> = parked.chain(state.waiting.drain(..)).collect();
            batches.sort_by_key(|batch| batch.sequence);
            state.status.waiting = Load::default();
            batches.iter().for_each(|batch| state.forget(batch));
            batches
        })
    }

    pub(crate) fn set_failing(&self) {
        lock(&self.state).status.failing = true;
    }

    /// Wakes senders only when there is room that was not there before.
    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = lock(&self.state);
        let before = state.room();
        let result = change(&mut state);
        let changed = state.room() != before;
        drop(state);
        if changed {
            self.relieved.notify_waiters();
        }
        result
    }
}
