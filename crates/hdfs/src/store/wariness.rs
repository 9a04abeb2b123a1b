//! How new files get past a dead DataNode.
//!
//! A NameNode hands one out for ten minutes or more. The library cannot ask for another, and its
//! sync then hangs. So after a failed write, a new file is given up early, and its first block asks
//! for one replica less, since a small cluster has no other way to leave the dead node out.

use std::cell::Cell;
use std::time::Duration;

use tokio::time::Instant;

const MEMORY: Duration = Duration::from_secs(300);
const LEAST_PATIENCE: Duration = Duration::from_secs(1);
/// Two tries in three fail by chance on three DataNodes.
const FAILURES_PER_STEP: u32 = 5;
const FEWEST_REPLICAS: u32 = 2;

#[derive(Default)]
pub(super) struct Wariness {
    last_failure: Cell<Option<Instant>>,
    /// Since a new file last worked.
    failures: Cell<u32>,
    /// How long the first sync of that file took.
    usual: Cell<Duration>,
}

impl Wariness {
    /// The time for a new file's first sync, if a write has failed lately. It grows, so that a
    /// cluster which is only slow is not given up for ever.
    pub fn patience(&self) -> Option<Duration> {
        self.last_failure.get().filter(|moment| moment.elapsed() < MEMORY)?;
        Some(
            (LEAST_PATIENCE + 4 * self.usual.get())
                .saturating_mul(1 + self.failures.get() / FAILURES_PER_STEP),
        )
    }

    pub fn note_failure(&self) {
        self.last_failure.set(Some(Instant::now()));
        self.failures.set(self.failures.get().saturating_add(1));
    }

    pub fn note_first_sync(&self, took: Duration) {
        self.failures.set(0);
        self.usual.set(took);
    }
}

/// One less than `replicas`, unless that is too few.
pub(super) fn fewer(replicas: u32) -> Option<u32> {
    (replicas > FEWEST_REPLICAS).then(|| replicas - 1)
}
