//! The undelivered events of a Flume file channel.
//!
//! Flume logs every put, take, commit and rollback to `log-N` files, and now and then checkpoints
//! its queue of pointers into them. The backlog is that queue, brought up to date from the logs.
//!
//! - The same files give the same events in the same order.
//! - Every event is checked when the backlog is opened, so an import does not stop half-way.
//! - Memory holds pointers, and one event at a time.
//!
//! Flume must not be running on the folders.

mod checkpoint;
mod log_file;
mod log_reader;
mod mark;
mod proto;
mod record;
mod replay;

use std::collections::hash_map::{Entry, HashMap};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::{fs, vec};

use crate::Error;
use checkpoint::Checkpoint;
use log_file::Logs;
use log_reader::LogReader;
pub use mark::Mark;
use record::Pointer;

/// The version of the checkpoint and of the logs in every supported release of Flume.
const FORMAT_VERSION: i64 = 3;
/// Consecutive events alternate between one log for each data folder.
const MAX_OPEN_LOGS: usize = 32;

/// One event, as it was put into the channel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

/// The undelivered events, in the order in which Flume would deliver them.
#[derive(Debug)]
pub struct Backlog {
    pointers: vec::IntoIter<Pointer>,
    events: Events,
    mark: Mark,
}

impl Backlog {
    /// Reads Flume's state; `None` if the data folders hold no log of Flume's.
    ///
    /// `earlier` is the mark of the last import that was completed. Its events are left out, and
    /// if nothing has changed since, no more than the ends of the logs is read.
    pub fn open(
        checkpoint_dir: &Path,
        data_dirs: &[PathBuf],
        earlier: Option<&Mark>,
    ) -> Result<Option<Self>, Error> {
        let logs = log_file::discover(data_dirs)?;
        let checkpoint = Checkpoint::read(checkpoint_dir)?;
        let mark = Mark::new(&checkpoint, &logs);
        let mut candidates = Vec::new();
        if earlier != Some(&mark) {
            candidates = replay::undelivered(checkpoint, &logs)?;
        }
        if let Some(earlier) = earlier {
            let imported = earlier.imported_logs(&mark);
            candidates.retain(|pointer| !imported.contains(&pointer.log));
        }

        let mut events =
            Events { checkpoint_dir: checkpoint_dir.to_owned(), logs, readers: HashMap::new() };
        let mut pointers = Vec::with_capacity(candidates.len());
        for pointer in candidates {
            if events.get(pointer)?.is_some() {
                pointers.push(pointer);
            }
        }
        Ok((!events.logs.is_empty()).then(|| Self { pointers: pointers.into_iter(), events, mark }))
    }

    /// How many events have yet to be yielded.
    pub fn len(&self) -> u64 {
        self.pointers.len() as u64
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Identifies this state of Flume's files, whatever earlier mark they were opened with.
    pub fn mark(&self) -> Mark {
        self.mark.clone()
    }
}

impl Iterator for Backlog {
    type Item = Result<Event, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        self.nth(0)
    }

    /// Skips without reading, so that resuming an import is quick.
    fn nth(&mut self, skipped: usize) -> Option<Self::Item> {
        let pointer = self.pointers.nth(skipped)?;
        Some(self.events.reader(pointer).and_then(|reader| {
            let offset = pointer.offset.into();
            let event = reader.event(offset)?;
            event.ok_or_else(|| reader.corrupt(offset, "it changed during the import"))
        }))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.pointers.size_hint()
    }
}

/// Looks events up by pointer.
#[derive(Debug)]
struct Events {
    checkpoint_dir: PathBuf,
    logs: Logs,
    readers: HashMap<u32, LogReader>,
}

impl Events {
    fn get(&mut self, pointer: Pointer) -> Result<Option<Event>, Error> {
        self.reader(pointer)?.event(pointer.offset.into())
    }

    fn reader(&mut self, Pointer { log: id, .. }: Pointer) -> Result<&mut LogReader, Error> {
        if self.readers.len() > MAX_OPEN_LOGS {
            self.readers.clear();
        }
        match (self.readers.entry(id), self.logs.get(&id)) {
            (Entry::Occupied(open), _) => Ok(open.into_mut()),
            (Entry::Vacant(slot), Some(log)) => Ok(slot.insert(LogReader::open(log)?)),
            (Entry::Vacant(_), None) => {
                Err(Error::MissingLog { checkpoint_dir: self.checkpoint_dir.clone(), id })
            }
        }
    }
}

fn read_if_present(path: &Path) -> Result<Option<Vec<u8>>, Error> {
    if_present(path, fs::read(path))
}

fn if_present<T>(path: &Path, result: std::io::Result<T>) -> Result<Option<T>, Error> {
    match result {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some).map_err(Error::io(path)),
    }
}
