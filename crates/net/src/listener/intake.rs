//! Puts events in the channels for a sender that can be told to try again.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use millrace_core::event::Events;
use millrace_core::queue::Replay;
use millrace_core::{Context, Outlet};
use tokio::time::timeout;

use super::Allowance;

/// An optional or spillable channel gives way after `keep-alive`, and must get the time to.
const BEYOND_KEEP_ALIVE: Duration = Duration::from_millis(250);

pub struct Intake {
    outlet: Rc<Outlet>,
    /// What the calls that wait for room weigh. A small call can decode to a large one.
    waiting: Cell<usize>,
    most_waiting: usize,
}

impl Intake {
    pub fn new(outlet: Rc<Outlet>, buffered_bytes: usize) -> Self {
        Self { outlet, waiting: Cell::new(0), most_waiting: buffered_bytes.saturating_mul(4) }
    }

    pub fn context(&self) -> &Context {
        &self.outlet.context
    }

    /// Succeeds once all the events are in every required channel. The sender may see the error.
    pub async fn put(
        &self,
        batches: Vec<Events>,
        allowance: &Allowance,
    ) -> Result<(), &'static str> {
        let weight = batches.iter().map(Events::weight).sum();
        allowance.hold(allowance.held().max(weight));
        let patience = match self.waiting.replace(self.waiting.get() + weight) {
            others if others > self.most_waiting => Duration::ZERO,
            _ => self.outlet.keep_alive() + BEYOND_KEEP_ALIVE,
        };
        let result = self.send(batches, patience).await;
        self.waiting.set(self.waiting.get() - weight);
        result
    }

    async fn send(&self, batches: Vec<Events>, patience: Duration) -> Result<(), &'static str> {
        let mut outcomes = Vec::with_capacity(batches.len());
        for events in batches {
            // Giving up halfway would repeat the first half at every try.
            let patience = if outcomes.is_empty() { patience } else { Duration::MAX };
            let sent = timeout(patience, self.outlet.send(events, Replay::Impossible)).await;
            outcomes.push(sent.map_err(|_| "a channel is full")?.map_err(|error| {
                self.context().warn(error);
                "the events could not be stored"
            })?);
        }
        for outcome in outcomes {
            if !outcome.await {
                return Err("a channel could not store the events");
            }
        }
        Ok(())
    }
}
