//! What the writer and the reader both see.
//!
//! `state` is never held over I/O, so reading does not wait for a commit's fsync. `active` is held
//! for a whole commit, and is always locked before `state`.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::fs::{File, Storage};
use crate::segment::Segment;
use crate::{Backlog, Error, Position};

#[derive(Debug)]
pub(crate) struct Shared {
    pub storage: Storage,
    pub log_id: u64,
    state: Mutex<State>,
    active: Mutex<Option<Active>>,
}

#[derive(Debug)]
pub(crate) struct State {
    /// Oldest first.
    pub segments: VecDeque<Segment>,
    pub committed: Position,
    pub released: Position,
}

/// The segment that commits go to. It is shared because its space only comes back once the file
/// is closed, and the reader must be able to bring that about while the writer is idle.
#[derive(Debug)]
pub(crate) struct Active {
    pub segment: Segment,
    pub file: File,
    pub unsynced_bytes: u64,
}

impl Shared {
    pub fn new(storage: Storage, log_id: u64, state: State) -> Self {
        Self { storage, log_id, state: Mutex::new(state), active: Mutex::new(None) }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn active(&self) -> MutexGuard<'_, Option<Active>> {
        self.active.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn backlog(&self) -> Backlog {
        let state = self.state();
        state.released.backlog_until(state.committed)
    }

    /// Deletes a segment. It stays listed until it is certain not to come back.
    pub fn delete(&self, segment: &Segment) -> Result<(), Error> {
        self.storage.remove(&segment.path)?;
        let segments = &mut self.state().segments;
        if let Ok(index) = segments.binary_search_by_key(&segment.number(), Segment::number) {
            segments.remove(index);
        }
        Ok(())
    }
}

impl State {
    /// The segment that should hold `address`, and the position at which it ends.
    pub fn locate(&self, address: u64) -> (Option<&Segment>, Position) {
        let starts_by = |segment: &Segment| segment.start.address <= address;
        let next = self.segments.partition_point(starts_by);
        let holder = next.checked_sub(1).map(|index| &self.segments[index]);
        let next = self.segments.get(next);
        (holder, next.map_or(self.committed, |next| next.start))
    }

    pub fn oldest_segment(&self) -> u64 {
        let oldest = self.segments.front().map(Segment::number);
        // The next segment will be numbered above `committed`.
        oldest.unwrap_or(self.committed.segment + 1)
    }
}
