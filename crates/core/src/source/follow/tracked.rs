//! One generation of one file: what it is, where it is, and how far it has been read.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use rustix::process::{Resource, getrlimit};
use tokio::time::Instant;
use uuid::Uuid;

use super::identity::{self, Nanos, SECOND, Sample, Signature, Stat};
use super::store::SavedFile;
use super::{Found, Rules};
use crate::source::framer::{Binary, Framing, Stream};

/// A spooled or deleted file has ended once it has not grown for this long.
pub(super) const STILL: Duration = Duration::from_secs(1);
/// A writer may go on with a rotated file until it is told to reopen.
const ROTATED_STILL: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place {
    Listed,
    /// Renamed or copied out of the pattern.
    Away,
    /// Deleted, but still open.
    Unlinked,
    /// Nowhere to be found. It may come back, as with a mount.
    Missing,
    /// Its bytes are gone for good.
    Ended,
}

pub(super) struct Tracked {
    pub id: Uuid,
    /// With the state in which its identity was last checked.
    pub found: Found,
    pub place: Place,
    /// When its first bytes were seen.
    pub known_since: Nanos,
    /// Its offset is where the next read begins.
    pub sample: Sample,
    /// What a saved position knows of the file, until that is found.
    pub expected: Option<Signature>,
    pub stream: Stream,
    pub delivered: u64,
    pub unsettled: usize,
    /// When it last grew or moved.
    pub stirred: Instant,
    pub is_queued: bool,
    /// A read has met bytes that do not fit.
    pub is_suspect: bool,
    /// What the stream holds has no continuation in this file.
    pub is_cut: bool,
    /// It is delivered, and could not be marked as completed.
    pub is_stuck: bool,
    descriptor: Option<Descriptor>,
}

impl Tracked {
    pub fn new(found: Found, file: File, offset: u64, framing: &Framing) -> io::Result<Self> {
        let mut tracked = Self::unopened(found, framing);
        tracked.delivered = offset;
        tracked.resume(&file, offset, framing)?;
        tracked.keep(&Rc::new(file));
        Ok(tracked)
    }

    pub fn restore(saved: SavedFile<'_>, group: usize, framing: &Framing) -> Self {
        let path = PathBuf::from(&**saved.path.as_ref().unwrap_or(&saved.name));
        let stat = Stat { key: saved.key, born: saved.born, ..Stat::default() };
        let found = Found {
            path,
            name: PathBuf::from(&*saved.name),
            group,
            stat,
            is_spooled: saved.spooled,
        };
        Self {
            id: saved.id,
            known_since: saved.known_since,
            expected: Some(saved.signature),
            delivered: saved.delivered,
            ..Self::unopened(found, framing)
        }
    }

    fn unopened(found: Found, framing: &Framing) -> Self {
        Self {
            id: Uuid::new_v4(),
            found,
            place: Place::Listed,
            known_since: identity::now(),
            sample: Sample::default(),
            expected: None,
            stream: Stream::new(framing),
            delivered: 0,
            unsettled: 0,
            stirred: Instant::now(),
            is_queued: false,
            is_suspect: false,
            is_cut: false,
            is_stuck: false,
            descriptor: None,
        }
    }

    pub fn saved(&self) -> Option<SavedFile<'_>> {
        let (Found { name, path, stat, .. }, signature) = (&self.found, self.signature());
        (!matches!(self.place, Place::Unlinked | Place::Ended)).then(|| SavedFile {
            id: self.id,
            name: name.to_string_lossy(),
            path: (path != name).then(|| path.to_string_lossy()),
            key: stat.key,
            born: stat.born,
            known_since: self.known_since,
            spooled: self.found.is_spooled,
            signature,
            delivered: self.delivered.min(signature.offset),
        })
    }

    pub fn resume(&mut self, file: &File, offset: u64, framing: &Framing) -> io::Result<()> {
        (self.sample, self.expected) = (Sample::take(file, offset)?, None);
        self.restart_stream(framing);
        Ok(())
    }

    pub fn restart_stream(&mut self, framing: &Framing) {
        self.stream =
            Stream::resume(framing, self.sample.offset, &self.sample.head, &self.sample.before);
    }

    pub fn signature(&self) -> Signature {
        self.expected.unwrap_or_else(|| self.sample.signature())
    }

    /// Whether the inode has been freed and used again.
    pub fn is_reborn_as(&self, stat: &Stat) -> bool {
        match (self.found.stat.born, stat.born) {
            (Some(before), Some(now)) => before != now,
            // A position of Flume's.
            (None, Some(now)) => {
                self.expected.is_some_and(|known| known.head.is_empty()) && now > self.known_since
            }
            _ => false,
        }
    }

    pub fn is_reachable(&self) -> bool {
        self.expected.is_none() && !matches!(self.place, Place::Missing | Place::Ended)
    }

    pub fn has_unread(&self) -> bool {
        self.is_reachable() && self.found.stat.size > self.sample.offset
    }

    pub fn has_backlog(&self) -> bool {
        self.unsettled > 0 || self.has_unread()
    }

    pub fn is_untouched(&self) -> bool {
        self.place == Place::Listed && self.expected.is_none() && self.sample.offset == 0
    }

    pub fn holds_text(&self) -> bool {
        self.stream.has_open_record() || self.stream.has_partial_line()
    }

    pub fn move_to(&mut self, place: Place) {
        if self.place != place {
            (self.place, self.stirred) = (place, Instant::now());
        }
        if !matches!(place, Place::Listed | Place::Away | Place::Unlinked) {
            self.close();
        }
    }

    /// When all that the stream holds is shipped, if nothing more has been written by then.
    pub fn end_of_input(&self, rules: &Rules) -> Option<Instant> {
        let patience = match self.place {
            _ if self.is_cut => Duration::ZERO,
            Place::Ended => Duration::ZERO,
            Place::Listed if !self.found.is_spooled => rules.idle_timeout?,
            Place::Listed if self.found.stat.size == self.sample.offset && self.is_old() => {
                Duration::ZERO
            }
            Place::Listed | Place::Unlinked => STILL,
            Place::Away | Place::Missing => ROTATED_STILL,
        };
        Some(self.stirred + patience)
    }

    /// A blob is held whole until its file has ended, so it is not read before then.
    pub fn awaits_its_end(&self, rules: &Rules) -> bool {
        matches!(rules.framing.binary, Some(Binary::Blob(_)))
            && self.is_untouched()
            && !self.is_old()
            && self.stirred.elapsed() < STILL
    }

    pub fn is_old(&self) -> bool {
        self.found.stat.modified < identity::now() - SECOND
    }

    pub fn end_of_record(&self, rules: &Rules) -> Option<Instant> {
        (self.stream.has_open_record() && !self.found.is_spooled)
            .then(|| self.stirred + rules.record_timeout)
    }

    pub fn next_flush(&self, rules: &Rules) -> Option<Instant> {
        let end = self.end_of_input(rules).filter(|_| self.holds_text() || self.is_cut);
        end.into_iter().chain(self.end_of_record(rules)).min()
    }

    pub fn file(&self) -> io::Result<Rc<File>> {
        match self.open_file() {
            Some(file) => Ok(file),
            None => identity::open_same(&self.found.path, self.found.stat.key).map(Rc::new),
        }
    }

    pub fn open_file(&self) -> Option<Rc<File>> {
        self.descriptor.as_ref().map(|descriptor| Rc::clone(&descriptor.0))
    }

    /// An open file can be drained after it is deleted. A spooled one is not deleted by others.
    pub fn keep(&mut self, file: &Rc<File>) {
        if self.descriptor.is_none() && !self.found.is_spooled {
            self.descriptor = Descriptor::within_budget(file);
        }
    }

    pub fn close(&mut self) {
        self.descriptor = None;
    }
}

/// All followers together keep at most half of the process's descriptors.
struct Descriptor(Rc<File>);

static SPARE_DESCRIPTORS: LazyLock<AtomicU64> =
    LazyLock::new(|| AtomicU64::new(getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX) / 2));

impl Descriptor {
    fn within_budget(file: &Rc<File>) -> Option<Self> {
        let taken = SPARE_DESCRIPTORS.fetch_update(Relaxed, Relaxed, |spare| spare.checked_sub(1));
        taken.ok().map(|_| Self(Rc::clone(file)))
    }
}

impl Drop for Descriptor {
    fn drop(&mut self) {
        SPARE_DESCRIPTORS.fetch_add(1, Relaxed);
    }
}
