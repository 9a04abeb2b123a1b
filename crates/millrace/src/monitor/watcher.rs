//! Looks at the components once a second, because rates and stalls show only over time.

use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use millrace_core::metrics::{Count, Metrics};

use crate::supervisor::{Member, Role, Roster};

const INTERVAL: Duration = Duration::from_secs(1);
const RATES_KEPT: usize = 60;

pub struct Watcher {
    pub agent: String,
    pub patience: Duration,
    roster: Roster,
    /// By the address of the member's metrics, which a restarted component does not share.
    observed: RefCell<HashMap<*const Metrics, Observed>>,
}

#[derive(Clone)]
pub struct Observed {
    pub member: Member,
    /// Events that a source has accepted, a channel has given up, or a sink has delivered.
    pub events: u64,
    /// In events a second, oldest first.
    pub rates: VecDeque<f64>,
    looked_at: Instant,
    /// A channel's way out, and the way into its store.
    gates: [Gate; 2],
}

#[derive(Clone, Copy, Default)]
struct Gate {
    passed: u64,
    /// Since when events have waited here without one passing.
    shut_since: Option<Instant>,
}

impl Gate {
    fn observe(&mut self, passed: u64, has_waiting: bool, now: Instant) {
        let since = self.shut_since.filter(|_| passed == self.passed).unwrap_or(now);
        *self = Self { passed, shut_since: has_waiting.then_some(since) };
    }
}

impl Watcher {
    pub fn new(agent: String, roster: Roster, patience: Duration) -> Self {
        Self { agent, patience, roster, observed: RefCell::default() }
    }

    pub async fn watch(self: Rc<Self>) {
        loop {
            drop(self.look());
            tokio::time::sleep(INTERVAL).await;
        }
    }

    /// The components as they are now: sources, channels, then sinks, each by name.
    pub fn look(&self) -> Vec<Observed> {
        let (now, mut before) = (Instant::now(), self.observed.take());
        let observe = |member: Member| {
            let known = before.remove(&Arc::as_ptr(&member.metrics));
            known.unwrap_or_else(|| Observed::new(member, now)).updated(now)
        };
        let mut all: Vec<Observed> = self.roster.members().into_iter().map(observe).collect();
        all.sort_by_cached_key(|seen| (seen.member.role as u8, seen.member.outline.name.clone()));
        let keyed = |seen: &Observed| (Arc::as_ptr(&seen.member.metrics), seen.clone());
        self.observed.replace(all.iter().map(keyed).collect());
        all
    }
}

impl Observed {
    fn new(member: Member, now: Instant) -> Self {
        Self {
            member,
            events: 0,
            rates: VecDeque::new(),
            looked_at: now,
            gates: Default::default(),
        }
    }

    fn updated(mut self, now: Instant) -> Self {
        if let Some(channel) = &self.member.channel {
            let (front, inlet) = (channel.front.status(), channel.inlet.status());
            self.gates[0].observe(front.confirmed, channel.size() > inlet.events() as u64, now);
            self.gates[1].observe(inlet.confirmed, inlet.events() > 0, now);
        }
        let elapsed = now - self.looked_at;
        if elapsed >= INTERVAL {
            let events = self.events_now();
            self.rates.push_back(events.saturating_sub(self.events) as f64 / elapsed.as_secs_f64());
            self.rates.drain(..self.rates.len().saturating_sub(RATES_KEPT));
            (self.events, self.looked_at) = (events, now);
        }
        self
    }

    pub fn events_now(&self) -> u64 {
        match self.member.role {
            Role::Source => self.count(Count::Accepted),
            Role::Channel => self.gates[0].passed,
            Role::Sink => self.count(Count::Delivered),
        }
    }

    pub fn count(&self, count: Count) -> u64 {
        self.member.metrics.get(count)
    }

    /// For how long a channel has held events without passing any on.
    pub fn waiting(&self) -> Duration {
        let waits = self.gates.iter().filter_map(|gate| gate.shut_since);
        waits.min().map(|since| since.elapsed()).unwrap_or_default()
    }

    /// `None` for a source or a sink, and for a channel that has no bound.
    pub fn capacity(&self) -> Option<u64> {
        self.member
            .channel
            .as_ref()
            .map(|channel| channel.capacity())
            .filter(|most| *most < i64::MAX as u64)
    }

    pub fn size(&self) -> Option<u64> {
        self.member.channel.as_ref().map(|channel| channel.size())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gate_is_shut_only_while_events_wait_and_none_passes() {
        let (mut gate, start) = (Gate::default(), Instant::now());
        let mut shut_since = |second: u64, passed, has_waiting| {
            gate.observe(passed, has_waiting, start + Duration::from_secs(second));
            gate.shut_since.map(|since| (since - start).as_secs())
        };
        assert_eq!(shut_since(100, 0, false), None);
        assert_eq!(shut_since(200, 0, true), Some(200));
        assert_eq!(shut_since(300, 0, true), Some(200));
        assert_eq!(shut_since(400, 1, true), Some(400));
        assert_eq!(shut_since(500, 9, false), None);
    }
}
