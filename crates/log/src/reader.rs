//! The end of the log that delivers.
//!
//! - Every committed byte comes out once, in order: in a record, or in a report of damage.
//! - The checkpoint is durable before a segment is deleted, so a segment that is absent ahead of
//!   the checkpoint has really been lost.

use std::path::PathBuf;
use std::sync::Arc;

use crate::bookmark::{Bookmark, Saved};
use crate::error::unless_full;
use crate::scan::Scanner;
use crate::segment::Segment;
use crate::shared::Shared;
use crate::{Backlog, Damage, Error, Position, RecordId};

/// A drained active segment is deleted once it is this large. Doing so costs a few fsyncs, which
/// a reader that keeps up would otherwise pay for every batch.
const RETIRE_BYTES: u64 = 4 << 20;

/// What the reader found next. Release `end` once it has been dealt with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entry {
    /// A record, whose payload is in the caller's buffer.
    Record { events: u32, start: RecordId, end: Position },
    /// Committed bytes that could not be read back.
    Damage { damage: Damage, end: Position },
}

/// Reads records, and gives back the space of those that have been delivered.
#[derive(Debug)]
pub struct Reader {
    shared: Arc<Shared>,
    checkpoint: Bookmark,
    /// Where to say a lost segment was, when there is no neighbour to name.
    first_data_dir: PathBuf,
    cursor: Position,
    scanner: Option<Scanner>,
}

impl Reader {
    pub(crate) fn new(shared: Arc<Shared>, checkpoint: Bookmark, first_data_dir: PathBuf) -> Self {
        let cursor = shared.state().released;
        Self { shared, checkpoint, first_data_dir, cursor, scanner: None }
    }

    /// The next entry, or `None` if the reader has caught up. It never waits for the writer.
    ///
    /// `payload` means something only after [`Entry::Record`]. An error leaves the reader in place.
    pub fn next(&mut self, payload: &mut Vec<u8>) -> Result<Option<Entry>, Error> {
        let limit = {
            let state = self.shared.state();
            if self.cursor.address >= state.committed.address {
                return Ok(None);
            }
            let (holder, limit) = state.locate(self.cursor.address);
            let open = self.scanner.as_ref().map(|open| open.segment.number());
            if holder.map(Segment::number) != open {
                let holder = holder.cloned();
                drop(state);
                self.scanner = self.open(holder)?;
            }
            limit
        };
        let entry = match &self.scanner {
            Some(scanner) => self.read(scanner, limit, payload)?,
            None => self.lost_segment(limit),
        };
        let (Entry::Record { end, .. } | Entry::Damage { end, .. }) = entry;
        self.cursor = end;
        Ok(Some(entry))
    }

    /// Marks everything before `position` as delivered, and deletes the segments that this drains.
    ///
    /// The backlog shrinks even if this fails; the next call takes up what was left undone.
    pub fn release(&mut self, position: Position) -> Result<(), Error> {
        {
            let mut state = self.shared.state();
            state.released = state.released.max(position.min(self.cursor));
        }
        self.reclaim()?;
        unless_full(self.checkpoint.save(self.saved()))
    }

    /// Makes the checkpoint durable.
    pub fn sync(&mut self) -> Result<(), Error> {
        self.reclaim()?;
        self.checkpoint.save_durably(self.saved())
    }

    /// Makes the checkpoint durable and closes the reader.
    pub fn close(mut self) -> Result<(), Error> {
        self.sync()
    }

    pub fn backlog(&self) -> Backlog {
        self.shared.backlog()
    }

    fn open(&self, segment: Option<Segment>) -> Result<Option<Scanner>, Error> {
        let Some(segment) = segment else {
            return Ok(None);
        };
        let file = self.shared.storage.open(&segment.path)?;
        Ok(file.map(|file| Scanner { segment, file }))
    }

    fn read(
        &self,
        scanner: &Scanner,
        limit: Position,
        payload: &mut Vec<u8>,
    ) -> Result<Entry, Error> {
        let (number, address) = (scanner.segment.number(), self.cursor.address);
        if let Some(header) = scanner.read(address, limit.address, payload)? {
            return Ok(Entry::Record {
                events: header.events,
                start: RecordId::new(self.shared.log_id, number, header.events_before),
                end: header.end(number, address),
            });
        }
        let next = scanner.resynchronise(address, limit.address, payload)?;
        let end = next.unwrap_or(limit);
        let Backlog { events, bytes } = self.cursor.backlog_until(end);
        let present = bytes.min(scanner.file_end()?.saturating_sub(address));
        let reason = if present == bytes {
            format!("the checksum fails; events lost: {events}")
        } else {
            format!("the file is cut short, or the next segment is missing; events lost: {events}")
        };
        let offset = scanner.segment.offset_of(address);
        let kept = Damage::keep(&self.shared.storage, &scanner.file, offset, present, reason);
        let damage = Damage { bytes, ..kept };
        Ok(Entry::Damage { damage, end })
    }

    fn lost_segment(&self, end: Position) -> Entry {
        let Backlog { events, bytes } = self.cursor.backlog_until(end);
        let reason = format!("a segment is missing; events lost: {events}");
        let damage = match self.shared.state().locate(self.cursor.address) {
            (Some(segment), _) => {
                let offset = segment.offset_of(self.cursor.address);
                Damage::missing(&segment.path, offset, bytes, reason)
            }
            (None, _) => Damage::missing(&self.first_data_dir, 0, bytes, reason),
        };
        Entry::Damage { damage, end }
    }

    /// Deletes the segments that hold nothing but released records.
    fn reclaim(&mut self) -> Result<(), Error> {
        let drained = self.drained();
        if drained.is_empty() {
            return Ok(());
        }
        // Where overwriting needs space, deleting is the only way to get some.
        unless_full(self.checkpoint.save_durably(self.saved()))?;
        for segment in &drained {
            self.scanner.take_if(|open| open.segment.number() == segment.number());
            self.shared.delete(segment)?;
        }
        Ok(())
    }

    fn drained(&self) -> Vec<Segment> {
        let (mut drained, newest) = {
            let state = self.shared.state();
            let successors = state.segments.iter().skip(1);
            let drained: Vec<Segment> = (state.segments.iter().zip(successors))
                .take_while(|(_, next)| next.start.address <= state.released.address)
                .map(|(segment, _)| segment.clone())
                .collect();
            let caught_up = state.released.address >= state.committed.address;
            let newest = state.segments.back().filter(|newest| {
                let held = newest.start.backlog_until(state.committed).bytes;
                caught_up && held >= RETIRE_BYTES
            });
            (drained, newest.cloned())
        };
        drained.extend(newest.filter(|newest| self.retire(newest)));
        drained
    }

    /// Closes the newest segment to commits, unless the writer has gone on in the meantime.
    fn retire(&self, newest: &Segment) -> bool {
        let mut active = self.shared.active();
        let state = self.shared.state();
        let idle = state.released.address >= state.committed.address;
        if idle {
            active.take_if(|active| active.segment.number() == newest.number());
        }
        idle
    }

    fn saved(&self) -> Saved {
        let state = self.shared.state();
        Saved {
            log_id: self.shared.log_id,
            position: state.released,
            oldest_segment: state.oldest_segment(),
        }
    }
}
