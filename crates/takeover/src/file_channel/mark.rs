//! Recognising the events that an earlier import has covered.
//!
//! Flume begins new logs each time it starts, and a transaction does not outlive the run. So a log
//! that is as the import saw it can hold no undelivered event that the import did not get. A log
//! that differs in any way covers nothing, which at worst repeats events.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::checkpoint::Checkpoint;
use super::log_file::{LogFile, Logs};

/// One state of a file channel's files. It does not depend on their paths or times.
///
/// Marks are stored between runs, so the field names must not change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    /// The checkpoint's write order, if there is a usable checkpoint.
    checkpoint: Option<i64>,
    /// Sorted.
    logs: Vec<LogMark>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct LogMark {
    id: u32,
    end: u64,
    fingerprint: u32,
}

impl Mark {
    pub(super) fn new(checkpoint: &Checkpoint, logs: &Logs) -> Self {
        let mark = |(&id, log): (&u32, &LogFile)| LogMark {
            id,
            end: log.end,
            fingerprint: log.fingerprint,
        };
        Self {
            checkpoint: Some(checkpoint.write_order).filter(|order| *order != i64::MIN),
            logs: logs.iter().map(mark).collect(),
        }
    }

    /// The ids of the logs whose events were imported under this mark.
    pub(super) fn imported_logs(&self, now: &Self) -> BTreeSet<u32> {
        let unchanged = |log: &LogMark| now.logs.binary_search(log).is_ok();
        let deleted = |log: &LogMark| now.logs.binary_search_by_key(&log.id, |log| log.id).is_err();
        // An operator may delete imported logs and leave the checkpoint that points into them.
        let same_checkpoint = self.checkpoint.is_some() && self.checkpoint == now.checkpoint;
        (self.logs.iter())
            .filter(|log| unchanged(log) || (same_checkpoint && deleted(log)))
            .map(|log| log.id)
            .collect()
    }
}
