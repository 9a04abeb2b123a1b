//! The files that are not finished, kept in the sink's state folder. See `docs/stored-formats.md`.
//!
//! An entry that is out of date must never cost an event, because delivery goes on when the journal
//! cannot be written: a full disk is emptied by delivering.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::rc::Rc;

use millrace_core::{At, Context, Error, Result, state};
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;

pub(crate) const FILE_NAME: &str = "open-files.ndjson";
const VERSION: u32 = 1;
const SPARE_LINES: usize = 1000;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub store: String,
    /// The in-use name.
    pub path: String,
    /// The final name is this, a dot, the number and the suffix.
    pub bucket: String,
    pub number: i64,
    pub suffix: String,
    /// Where the file ended before the latest write, and where it ends after it.
    /// Unset until the first write, since the name may prove to be another writer's.
    pub ends: Option<[End; 2]>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct End {
    pub length: u64,
    /// What must be added at `length` to complete the file.
    pub ending: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
struct Line {
    version: u32,
    id: u64,
    /// Unset once the file is finished.
    file: Option<Entry>,
}

pub(crate) struct Journal {
    path: PathBuf,
    context: Context,
    state: RefCell<State>,
    pub orphaned: Notify,
}

#[derive(Default)]
struct State {
    entries: BTreeMap<u64, Entry>,
    /// The entries that no [`Ticket`] holds.
    orphans: BTreeSet<u64>,
    next_id: u64,
    /// Unset when the file must be written anew.
    file: Option<File>,
    lines: usize,
    unwritten: Vec<u8>,
}

/// The right to work on one file. Dropping it leaves the file to be repaired.
pub(crate) struct Ticket {
    journal: Rc<Journal>,
    id: u64,
    pub entry: Entry,
}

impl Journal {
    pub fn open(context: &Context) -> Result<Rc<Self>> {
        let path = context.state_dir.join(FILE_NAME);
        let mut entries = BTreeMap::new();
        let text = state::read(&path)?.unwrap_or_default();
        // A last line without its line feed was being written, so nothing has relied on it.
        let whole =
            text.split_inclusive(|byte| *byte == b'\n').filter(|line| line.ends_with(b"\n"));
        for (index, line) in whole.enumerate() {
            let value: serde_json::Value = serde_json::from_slice(line).unwrap_or_default();
            if value["version"].as_u64().is_some_and(|version| version > VERSION.into()) {
                return Err(Error::Fatal(format!(
                    "{} is from a newer Millrace; run that one",
                    path.display()
                )));
            }
            match serde_json::from_value(value) {
                Ok(Line { id, file: Some(entry), .. }) => drop(entries.insert(id, entry)),
                Ok(Line { id, .. }) => drop(entries.remove(&id)),
                Err(_) => context.warn(format_args!(
                    "line {} of {} is damaged, so a file may keep its in-use name",
                    index + 1,
                    path.display()
                )),
            }
        }
        let orphans: BTreeSet<u64> = entries.keys().copied().collect();
        let next_id = orphans.last().map_or(0, |last| last.wrapping_add(1));
        let state = State { entries, orphans, next_id, ..State::default() }.into();
        Ok(Rc::new(Self { path, context: context.clone(), state, orphaned: Notify::new() }))
    }

    /// The entry is not saved yet.
    pub fn add(self: &Rc<Self>, entry: Entry) -> Ticket {
        let mut state = self.state.borrow_mut();
        state.next_id = state.next_id.wrapping_add(1);
        Ticket { journal: Rc::clone(self), id: state.next_id, entry }
    }

    pub fn take_orphans(self: &Rc<Self>) -> Vec<Ticket> {
        let mut state = self.state.borrow_mut();
        let ticket =
            |id| Ticket { journal: Rc::clone(self), id, entry: state.entries[&id].clone() };
        let tickets = state.orphans.iter().copied().map(ticket).collect();
        state.orphans.clear();
        tickets
    }

    pub fn has_orphans(&self) -> bool {
        !self.state.borrow().orphans.is_empty()
    }

    pub fn sync(&self) {
        let mut state = self.state.borrow_mut();
        if state.unwritten.is_empty() {
            return;
        }
        if let Err(error) = self.write(&mut state) {
            self.context.warn(format_args!(
                "{error}; a crash now would leave files under their in-use names"
            ));
        }
    }

    fn write(&self, state: &mut State) -> Result<()> {
        let unwritten = std::mem::take(&mut state.unwritten);
        let is_compact = state.lines < SPARE_LINES + 4 * state.entries.len();
        let file = if let Some(mut file) = state.file.take().filter(|_| is_compact) {
            file.write_all(&unwritten).and_then(|()| file.sync_data()).at("write", &self.path)?;
            file
        } else {
            let mut text = Vec::new();
            state.entries.iter().for_each(|(id, entry)| write_line(*id, Some(entry), &mut text));
            state::create_folder(state::folder_of(&self.path))?;
            state::replace(&self.path, &text)?;
            state.lines = state.entries.len();
            state::private_file().append(true).open(&self.path).at("open", &self.path)?
        };
        state.file = Some(file);
        Ok(())
    }

    fn note(&self, id: u64, entry: Option<&Entry>) {
        let mut state = self.state.borrow_mut();
        write_line(id, entry, &mut state.unwritten);
        state.lines += 1;
        match entry {
            Some(entry) => state.entries.insert(id, entry.clone()),
            None => state.entries.remove(&id),
        };
    }
}

fn write_line(id: u64, entry: Option<&Entry>, out: &mut Vec<u8>) {
    // Neither these types nor a vector can fail.
    let _ = serde_json::to_writer(&mut *out, &Line { version: VERSION, id, file: entry.cloned() });
    out.push(b'\n');
}

impl Ticket {
    pub async fn save(&self) {
        self.journal.note(self.id, Some(&self.entry));
        // Lets the other files of a delivery add their lines, so that they share one sync.
        tokio::task::yield_now().await;
        self.journal.sync();
    }

    /// Nothing is left to do for the file. The next sync says so.
    pub fn retire(self) {
        self.journal.note(self.id, None);
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut state = self.journal.state.borrow_mut();
        if state.entries.contains_key(&self.id) {
            state.orphans.insert(self.id);
            self.journal.orphaned.notify_one();
        }
    }
}
