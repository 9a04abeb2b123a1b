//! Bringing the checkpoint's queue up to date from the logs.
//!
//! An event is undelivered if its put was committed and no take of it was. A transaction writes to
//! one data folder, whose logs have rising ids, so reading the logs one by one in order of id meets
//! each transaction's records in order. The write order of the commits then orders the events.

use super::checkpoint::{Checkpoint, InFlight};
use super::log_file::Logs;
use super::log_reader::LogReader;
use super::record::{Action, Pointer, Record};
use crate::Error;

pub fn undelivered(checkpoint: Checkpoint, logs: &Logs) -> Result<Vec<Pointer>, Error> {
    // Takes that were open go back to the head. Flume's files do not record their order, so they
    // return in the order of their places in the logs.
    let mut queue: Vec<Pointer> = checkpoint.takes.values().flatten().copied().collect();
    queue.sort_unstable();
    queue.extend(checkpoint.queue);

    let mut replay = Replay {
        open_puts: checkpoint.puts,
        open_takes: checkpoint.takes,
        put: Vec::new(),
        taken: Vec::new(),
    };
    for (&id, log) in logs {
        let start = log.replay_start(checkpoint.write_order);
        // Threads draw a write order before they write, so a log is only nearly sorted. Flume
        // keeps each log's own order, which the running maximum does too.
        let mut rank = i64::MIN;
        LogReader::open(log)?.scan(start, |offset, record| {
            rank = rank.max(record.write_order);
            if record.write_order > checkpoint.write_order {
                replay.apply(Pointer { log: id, offset }, record, rank);
            }
        })?;
    }

    let Replay { mut put, mut taken, .. } = replay;
    put.sort_by_key(|(rank, _)| *rank);
    queue.extend(put.into_iter().map(|(_, pointer)| pointer));
    taken.sort_unstable();
    queue.retain(|pointer| taken.binary_search(pointer).is_err());
    Ok(queue)
}

struct Replay {
    open_puts: InFlight,
    open_takes: InFlight,
    /// Committed puts, each with the rank of its commit.
    put: Vec<(i64, Pointer)>,
    taken: Vec<Pointer>,
}

impl Replay {
    fn apply(&mut self, at: Pointer, record: Record, rank: i64) {
        let transaction = record.transaction;
        match record.action {
            Action::Put(_) => self.open_puts.entry(transaction).or_default().push(at),
            Action::Take(event) => self.open_takes.entry(transaction).or_default().push(event),
            Action::CommitPuts => {
                let mut pointers = self.open_puts.remove(&transaction).unwrap_or_default();
                // Those from the checkpoint come in the order of a hash set.
                pointers.sort_unstable();
                self.put.extend(pointers.into_iter().map(|at| (rank, at)));
            }
            Action::CommitTakes => {
                let pointers = self.open_takes.remove(&transaction);
                self.taken.extend(pointers.unwrap_or_default());
            }
            Action::Rollback => {
                self.open_puts.remove(&transaction);
                self.open_takes.remove(&transaction);
            }
        }
    }
}
