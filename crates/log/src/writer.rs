//! The end of the log that commits.
//!
//! - A segment is written to by one run, and never again after a write or a sync has failed on it.
//!   So no address is written twice in one file, and no fsync is asked to make up for a failed one.
//! - A segment is synced before the next begins, so only the newest can be torn.
//! - A segment's number is durable in `head` before its file exists, so no number is used twice.
//! - `head` never runs ahead of what has been synced, and lags by a bounded amount.

use std::io::{self, IoSlice};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::bookmark::{Bookmark, Saved};
use crate::fs::folder_of;
use crate::position::MAX_SEGMENT_EVENTS;
use crate::record::HEADER_BYTES;
use crate::segment::Segment;
use crate::shared::{Active, Shared};
use crate::{Backlog, Error, MAX_PAYLOAD_BYTES, Options, Position, Record};

/// Bounds how far syncing may lag, for a segment and for `head`, and so what recovery must read.
const MAX_LAG_BYTES: u64 = 16 << 20;

/// Appends records to the log.
#[derive(Debug)]
pub struct Writer {
    shared: Arc<Shared>,
    options: Options,
    head: Bookmark,
    head_synced_at: u64,
    end: Position,
    /// A segment whose acknowledged commits met a failed fsync that `sync` has yet to report.
    doubtful: Option<PathBuf>,
}

impl Writer {
    pub(crate) fn new(shared: Arc<Shared>, options: Options, head: Bookmark) -> Self {
        let end = shared.state().committed;
        Self { shared, options, head, head_synced_at: end.address, end, doubtful: None }
    }

    /// Appends the records with one write and, if the log is synchronous, one fsync.
    ///
    /// After an error the reader sees none of them, and the call can be repeated. If the process
    /// dies first, the next run may find the leading records of an unacknowledged commit.
    pub fn commit(&mut self, records: &[Record<'_>]) -> Result<(), Error> {
        if records.is_empty() {
            return Ok(());
        }
        let size = measure(records)?;
        let shared = Arc::clone(&self.shared);
        let mut slot = shared.active();
        if !self.takes(slot.as_ref(), size)? {
            let dir = self.choose_dir(size.bytes)?;
            if let Some(mut full) = slot.take() {
                self.flush(&mut full)?;
            }
            *slot = Some(self.start_segment(&dir)?);
        }
        // A failure leaves the slot empty, which closes the segment for good.
        if let Some(mut active) = slot.take() {
            self.append(&mut active, records)?;
            *slot = Some(active);
        }
        Ok(())
    }

    /// Makes earlier commits durable, for a log that is not synchronous.
    ///
    /// An error means that the commits since the last call may not survive the machine. No later
    /// call can vouch for those: it speaks only for commits made after the error.
    pub fn sync(&mut self) -> Result<(), Error> {
        let shared = Arc::clone(&self.shared);
        let mut slot = shared.active();
        if let Some(mut active) = slot.take() {
            self.flush(&mut active).inspect_err(|_| self.doubtful = None)?;
            *slot = Some(active);
        }
        self.doubtful.take().map_or(Ok(()), |path| {
            let cause = io::Error::other("an earlier fsync of it failed");
            Err(Error::io("sync", &path, None, cause))
        })
    }

    /// The events ever committed to this log, in this run and all earlier ones.
    pub fn appended_events(&self) -> u64 {
        self.end.events
    }

    pub fn backlog(&self) -> Backlog {
        self.shared.backlog()
    }

    /// Whether a commit of this size can go to the active segment.
    fn takes(&self, active: Option<&Active>, size: Backlog) -> Result<bool, Error> {
        let Some(Active { segment, .. }) = active else {
            return Ok(false);
        };
        let held = segment.start.backlog_until(self.end);
        if held.bytes + size.bytes > self.options.segment_bytes
            || held.events + size.events > MAX_SEGMENT_EVENTS
        {
            return Ok(false);
        }
        match self.check_space(folder_of(&segment.path), size.bytes) {
            Err(error) if error.is_out_of_space() => Ok(false),
            other => other.map(|()| true),
        }
    }

    /// The folder whose turn it is or, failing that, the next one with room.
    fn choose_dir(&self, needed: u64) -> Result<PathBuf, Error> {
        let dirs = &self.options.data_dirs;
        let turn = (self.end.segment % dirs.len() as u64) as usize;
        let mut refusal = Error::NoDataDirs;
        for dir in dirs[turn..].iter().chain(&dirs[..turn]) {
            match self.check_space(dir, needed) {
                Ok(()) => return Ok(dir.clone()),
                Err(error) => refusal = error,
            }
        }
        Err(refusal)
    }

    fn check_space(&self, dir: &Path, needed: u64) -> Result<(), Error> {
        let free = self.shared.storage.free_bytes(dir)?;
        let minimum = self.options.minimum_free_bytes;
        if free >= minimum.saturating_add(needed) {
            return Ok(());
        }
        Err(Error::LowSpace { path: dir.to_owned(), free, needed, minimum })
    }

    fn start_segment(&mut self, dir: &Path) -> Result<Active, Error> {
        // Without this, a disk that keeps failing would gain an empty file with each retry.
        let newest = self.shared.state().segments.back().cloned();
        if let Some(unused) = newest.filter(|newest| newest.start.address == self.end.address) {
            self.shared.delete(&unused)?;
        }
        self.end.segment += 1;
        self.head.save_durably(self.saved())?;
        self.head_synced_at = self.end.address;
        let segment = Segment::new(dir, self.shared.log_id, self.end);
        {
            // Listed first, so that a file whose creation half succeeds is still cleared away.
            let mut state = self.shared.state();
            state.segments.push_back(segment.clone());
            state.committed = self.end;
        }
        Ok(Active { file: self.shared.storage.create(&segment.path)?, segment, unsynced_bytes: 0 })
    }

    fn append(&mut self, active: &mut Active, records: &[Record<'_>]) -> Result<(), Error> {
        let (mut end, mut headers, mut parts) = (self.end, Vec::new(), Vec::new());
        for record in records {
            end = record.encode_header(self.shared.log_id, end, &mut headers);
        }
        for (header, record) in headers.chunks(HEADER_BYTES).zip(records) {
            parts.push(IoSlice::new(header));
            parts.extend(record.parts.iter().map(|part| IoSlice::new(part)));
        }
        let offset = active.segment.offset_of(self.end.address);
        let written = active.file.write_parts_at(&mut parts, offset);
        // Cutting a failed commit off only saves space and repeats, so that may fail in turn.
        if let Err(error) = written {
            let _ = active.file.truncate(offset);
            // This is the last chance for earlier commits; `sync` reports it if it is lost.
            let _ = self.flush(active);
            return Err(error);
        }

        let unsynced_bytes = active.unsynced_bytes + (end.address - self.end.address);
        let sync = self.options.sync || unsynced_bytes >= MAX_LAG_BYTES;
        if sync && let Err(error) = self.sync_segment(active) {
            let _ = active.file.truncate(offset);
            return Err(error);
        }
        self.end = end;
        if sync {
            self.advance_head();
        } else {
            active.unsynced_bytes = unsynced_bytes;
        }
        self.shared.state().committed = end;
        Ok(())
    }

    fn flush(&mut self, active: &mut Active) -> Result<(), Error> {
        if active.unsynced_bytes > 0 {
            self.sync_segment(active)?;
            self.advance_head();
        }
        Ok(())
    }

    fn sync_segment(&mut self, active: &mut Active) -> Result<(), Error> {
        let synced = active.file.sync();
        if synced.is_err() && active.unsynced_bytes > 0 {
            self.doubtful = Some(active.segment.path.clone());
        }
        active.unsynced_bytes = 0;
        synced
    }

    /// The records are already durable, and a stale `head` only gives recovery more to read, so a
    /// failure here fails nothing.
    fn advance_head(&mut self) {
        if self.end.address - self.head_synced_at < MAX_LAG_BYTES {
            let _ = self.head.save(self.saved());
        } else if self.head.save_durably(self.saved()).is_ok() {
            self.head_synced_at = self.end.address;
        }
    }

    fn saved(&self) -> Saved {
        Saved { log_id: self.shared.log_id, position: self.end, oldest_segment: 0 }
    }
}

/// What the records add to the backlog, if the format can hold them.
fn measure(records: &[Record<'_>]) -> Result<Backlog, Error> {
    let mut size = Backlog::default();
    for record in records {
        let bytes = record.payload_bytes();
        if bytes > MAX_PAYLOAD_BYTES {
            return Err(Error::RecordTooLarge { bytes });
        }
        size.bytes += record.stored_bytes();
        size.events += u64::from(record.events);
    }
    match size.events {
        events @ MAX_SEGMENT_EVENTS.. => Err(Error::TooManyEvents { events }),
        _ => Ok(size),
    }
}
