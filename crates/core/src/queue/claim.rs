//! Taking events from a queue, and what becomes of them.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use super::{Batch, Load, MOST_PARKED_BYTES, Queue, Replay, State};
use crate::event::Events;
use crate::metrics::{Count, Metrics};

#[derive(Clone, Copy, Debug)]
pub struct Appetite {
    /// One event is taken even if it is larger than this.
    pub most: Load,
    /// Wait until a full load is there, or until senders are held up.
    pub only_full: bool,
}

/// One sink's end of a queue.
pub struct Taker {
    queue: Arc<Queue>,
    metrics: Arc<Metrics>,
}

impl Taker {
    pub fn new(queue: Arc<Queue>, metrics: Arc<Metrics>) -> Arc<Self> {
        queue.has_had_taker.cancel();
        Arc::new(Self { queue, metrics })
    }

    pub fn queue(&self) -> &Queue {
        &self.queue
    }

    /// Waits for events, and returns at least one. Cancel-safe.
    pub async fn take(self: &Arc<Self>, appetite: Appetite) -> Vec<Claim> {
        loop {
            let filled = self.queue.filled.notified();
            let (batches, next_due) = self
                .queue
                .change(|state| (state.take(appetite), state.parked.front().map(|(due, _)| *due)));
            if !batches.is_empty() {
                let count = batches.iter().map(|batch| batch.rows.len()).sum();
                let size = if count < appetite.most.events {
                    Count::ShortBatches
                } else {
                    Count::FullBatches
                };
                self.metrics.add(size, 1);
                self.metrics.add(Count::Attempted, count);
                return batches
                    .into_iter()
                    .map(|batch| Claim { taker: Arc::clone(self), batch: Some(batch) })
                    .collect();
            }
            match next_due {
                Some(due) => drop(timeout_at(due, filled).await),
                None => filled.await,
            }
        }
    }
}

impl State {
    fn take(&mut self, mut appetite: Appetite) -> Vec<Batch> {
        appetite.most.events = appetite.most.events.min(self.largest_take);
        let (mut batches, mut load) = (Vec::new(), Load::default());
        let now = (!self.parked.is_empty()).then(Instant::now);
        while !load.reaches(appetite.most)
            && self.parked.front().is_some_and(|(due, _)| Some(*due) <= now)
        {
            let Some((due, mut batch)) = self.parked.pop_front() else { break };
            if let Some(front) = split_to_fit(&mut batch, load, appetite.most) {
                self.parked.push_front((due, std::mem::replace(&mut batch, front)));
            }
            load.add(&batch);
            batches.push(batch);
        }
        let worth_taking = !appetite.only_full
            || self.status.waiting.reaches(appetite.most)
            || !self.has_room(Replay::Possible);
        while worth_taking && !load.reaches(appetite.most) {
            let Some(mut batch) = self.waiting.pop_front() else { break };
            if let Some(front) = split_to_fit(&mut batch, load, appetite.most) {
                self.waiting.push_front(std::mem::replace(&mut batch, front));
            }
            self.status.waiting.remove(&batch);
            load.add(&batch);
            batches.push(batch);
        }
        self.status.taken += load.events as u64;
        batches
    }
}

/// The part of `batch` that fills up `load`, unless all of it fits.
fn split_to_fit(batch: &mut Batch, load: Load, most: Load) -> Option<Batch> {
    let fitting =
        (most.events - load.events).min((most.bytes - load.bytes).div_ceil(batch.bytes_per_event));
    (fitting < batch.rows.len()).then(|| batch.split_front(fitting))
}

/// Events that a sink is working on. Dropping a claim hands them back, in their old place.
pub struct Claim {
    taker: Arc<Taker>,
    batch: Option<Batch>,
}

impl Claim {
    fn batch(&self) -> &Batch {
        self.batch.as_ref().expect("only methods that consume a claim take its batch")
    }

    pub fn events(&self) -> &Events {
        self.batch().events()
    }

    /// The rows of [`Self::events`] that are claimed.
    pub fn rows(&self) -> Range<usize> {
        self.batch().rows()
    }

    /// When these events were first parked, if they ever were.
    pub fn parked_since(&self) -> Option<Instant> {
        self.batch().parked_since
    }

    /// Moves the first `count` events, which may be all of them, to a claim of their own.
    #[must_use]
    pub fn split_front(&mut self, count: usize) -> Self {
        let count = count.min(self.rows().len());
        Self {
            taker: Arc::clone(&self.taker),
            batch: self.batch.as_mut().map(|batch| batch.split_front(count)),
        }
    }

    /// The destination has the events, or the dead-letter file has.
    pub fn confirm(mut self) {
        let Some(mut batch) = self.batch.take() else { return };
        self.taker.metrics.add(Count::Delivered, batch.rows.len());
        self.taker.queue.change(|state| {
            state.forget(&batch);
            state.status.confirmed += batch.rows.len() as u64;
            state.status.failing = false;
        });
        batch.settle();
    }

    /// Sets the events aside, outside the channel's capacity, to be taken again after `pause`.
    /// Gives the claim back if too much is parked already.
    pub fn park(mut self, pause: Duration) -> Result<(), Self> {
        let Some(mut batch) = self.batch.take_if(|batch| !batch.rows.is_empty()) else {
            return Ok(());
        };
        let now = Instant::now();
        // A copy, so that a few events do not keep a whole buffer alive.
        let copy =
            batch.parked_since.is_none().then(|| Arc::new(batch.events.select(batch.rows())));
        self.batch = self.taker.queue.change(|state| {
            if let Some(copy) = copy {
                if state.status.parked.bytes >= MOST_PARKED_BYTES {
                    return Some(batch);
                }
                state.status.held.remove(&batch);
                let fresh = Batch::new(copy, batch.receipt.take(), batch.replay);
                batch = Batch { sequence: batch.sequence, parked_since: Some(now), ..fresh };
                state.status.parked.add(&batch);
            }
            state.park(now + pause, batch);
            None
        });
        if self.batch.is_some() {
            return Err(self);
        }
        self.taker.queue.filled.notify_waiters();
        Ok(())
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let Some(mut batch) = self.batch.take() else { return };
        if batch.rows.is_empty() {
            return batch.settle();
        }
        self.taker.queue.change(|state| {
            if batch.parked_since.is_some() {
                return state.park(Instant::now(), batch);
            }
            state.status.waiting.add(&batch);
            let place = state.waiting.partition_point(|other| other.sequence < batch.sequence);
            state.waiting.insert(place, batch);
        });
        self.taker.queue.filled.notify_waiters();
    }
}
