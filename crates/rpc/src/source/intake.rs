//! Puts the events of a call in the channels, and decides its answer.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use millrace_core::Outlet;
use millrace_core::event::Events;
use millrace_core::metrics::Count;
use millrace_core::queue::Replay;
use tokio::time::timeout;

/// An optional or spillable channel gives way after `keep-alive`, and must get the time to.
const BEYOND_KEEP_ALIVE: Duration = Duration::from_millis(250);

pub(super) struct Intake {
    outlet: Rc<Outlet>,
    /// What the calls that wait for room weigh. A small call can decode to a large one.
    waiting: Cell<usize>,
    most_waiting: usize,
}

impl Intake {
    pub fn new(outlet: Rc<Outlet>, buffered_bytes: usize) -> Self {
        Self { outlet, waiting: Cell::new(0), most_waiting: buffered_bytes.saturating_mul(4) }
    }

    pub fn is_stopping(&self) -> bool {
        self.outlet.context.stop.is_cancelled()
    }

    /// True once all the events are in every required channel.
    pub async fn put(&self, batches: Vec<Events>, weight: usize) -> bool {
        let patience = match self.waiting.replace(self.waiting.get() + weight) {
            others if others > self.most_waiting => Duration::ZERO,
            _ => self.outlet.keep_alive() + BEYOND_KEEP_ALIVE,
        };
        let result = self.send(batches, patience).await;
        self.waiting.set(self.waiting.get() - weight);
        if let Err(cause) = &result {
            self.outlet.context.metrics.add(Count::Failures, 1);
            self.outlet.context.warn(format_args!("told a sender to try again: {cause}"));
        }
        result.is_ok()
    }

    async fn send(&self, batches: Vec<Events>, patience: Duration) -> Result<(), String> {
        let mut outcomes = Vec::with_capacity(batches.len());
        for events in batches {
            // Giving up halfway would repeat the first half at every try.
            let patience = if outcomes.is_empty() { patience } else { Duration::MAX };
            let sent = timeout(patience, self.outlet.send(events, Replay::Impossible)).await;
            let sent = sent.map_err(|_| "a channel is full")?;
            outcomes.push(sent.map_err(|error| error.to_string())?);
        }
        for outcome in outcomes {
            if !outcome.await {
                return Err("a channel could not store its events".to_owned());
            }
        }
        Ok(())
    }
}
