//! What one component has done, and whether it is well.

use std::collections::HashMap;
use std::panic::Location;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::{lock, now_millis};

/// One place in the code may log this many warnings for one component in each window.
const WARNINGS_PER_WINDOW: u32 = 10;
const WARNING_WINDOW_MILLIS: i64 = 60_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Count {
    /// Events that a source has read, or that were put in a channel.
    Received,
    /// Events that a source has handed to its channels.
    Accepted,
    BatchesReceived,
    BatchesAccepted,
    /// Events that a sink has taken, retries included.
    Attempted,
    /// Events that a sink has delivered or dead-lettered.
    Delivered,
    FullBatches,
    ShortBatches,
    ConnectionsOpened,
    ConnectionsClosed,
    ConnectionsFailed,
    /// Failed reads of a source, failed commits of a channel, failed deliveries of a sink.
    Failures,
    Restarts,
    DeadLetters,
    /// Headers that could not be extracted or serialized.
    DroppedHeaders,
    /// Events that a full optional channel did not take.
    DroppedEvents,
    /// Events that were cut at the size limit.
    SplitEvents,
    DamagedRecords,
    SuppressedWarnings,
    /// A gauge: bytes that a source's files hold beyond what has been delivered.
    LagBytes,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub message: String,
    pub at_millis: i64,
}

#[derive(Default)]
pub struct Metrics {
    counts: [AtomicU64; Count::LagBytes as usize + 1],
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    last_problem: Option<Problem>,
    outage: Option<Problem>,
    warnings: HashMap<&'static Location<'static>, Window>,
}

#[derive(Default)]
struct Window {
    opened_millis: i64,
    logged: u32,
    held_back: u64,
    last: String,
}

impl Metrics {
    pub fn add(&self, count: Count, amount: usize) {
        self.counts[count as usize].fetch_add(amount as u64, Relaxed);
    }

    pub fn set(&self, count: Count, value: u64) {
        self.counts[count as usize].store(value, Relaxed);
    }

    pub fn get(&self, count: Count) -> u64 {
        self.counts[count as usize].load(Relaxed)
    }

    pub fn last_problem(&self) -> Option<Problem> {
        lock(&self.state).last_problem.clone()
    }

    /// Why the component cannot do its job, and since when. Health checks read this.
    pub fn outage(&self) -> Option<Problem> {
        lock(&self.state).outage.clone()
    }

    pub fn set_outage(&self, cause: impl ToString) {
        let mut state = lock(&self.state);
        let at_millis = state.outage.as_ref().map_or_else(now_millis, |outage| outage.at_millis);
        state.outage = Some(Problem { message: cause.to_string(), at_millis });
    }

    /// True if there was one.
    pub fn clear_outage(&self) -> bool {
        lock(&self.state).outage.take().is_some()
    }

    /// Records a problem, and says whether it is worth a line in the log.
    pub(crate) fn admit_warning(&self, site: &'static Location<'static>, problem: &str) -> bool {
        let now = now_millis();
        let mut state = lock(&self.state);
        state.last_problem = Some(Problem { message: problem.to_owned(), at_millis: now });
        let window = state.warnings.entry(site).or_default();
        if now.abs_diff(window.opened_millis) > WARNING_WINDOW_MILLIS as u64 {
            if window.held_back > 0 {
                tracing::warn!(
                    "{} more warnings like the next one were not logged",
                    window.held_back
                );
            }
            *window = Window { opened_millis: now, ..Window::default() };
        }
        let admitted = window.logged < WARNINGS_PER_WINDOW && window.last != problem;
        if admitted {
            window.logged += 1;
            problem.clone_into(&mut window.last);
        } else {
            window.held_back += 1;
            self.add(Count::SuppressedWarnings, 1);
        }
        admitted
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeated_warnings_are_held_back_and_counted() {
        let (metrics, site) = (Metrics::default(), Location::caller());
        assert!(metrics.admit_warning(site, "same"));
        assert!(!metrics.admit_warning(site, "same"));
        let admitted = (0..100).filter(|n| metrics.admit_warning(site, &n.to_string())).count();
        assert_eq!(admitted, 9);
        assert_eq!(metrics.get(Count::SuppressedWarnings), 92);
        assert_eq!(metrics.last_problem().unwrap().message, "99");
    }
}
