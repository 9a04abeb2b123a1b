//! One side's documents in a temporary file, and their hashes in sorted runs in another.
//!
//! The files have no name and only this user can read them, so nothing outlives the process.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;

use crate::document::{Fields, hash};

const RUN_ENTRIES: usize = if cfg!(test) { 7 } else { 1 << 20 };
const READ_ENTRIES: usize = if cfg!(test) { 3 } else { 2048 };
const ENTRY_BYTES: usize = 32;

/// Documents that pair sort together, and among them those that are equal.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    pub key: u64,
    pub content: u64,
    /// Just outside the time range.
    pub is_near: bool,
    offset: u64,
    pub length: u32,
}

impl Entry {
    fn encode(&self) -> [[u8; 8]; 4] {
        let last = u64::from(self.length) << 1 | u64::from(self.is_near);
        [self.key, self.content, self.offset, last].map(u64::to_ne_bytes)
    }

    fn decode(bytes: &[u8; ENTRY_BYTES]) -> Self {
        let word = |place: usize| u64::from_ne_bytes(bytes.as_chunks().0[place]);
        let (length, is_near) = ((word(3) >> 1) as u32, word(3) & 1 == 1);
        Self { key: word(0), content: word(1), offset: word(2), length, is_near }
    }
}

pub struct Stored {
    /// A file and a line, or an index and an id.
    pub origin: String,
    pub fields: Fields,
}

pub struct Writer {
    documents: BufWriter<File>,
    document_bytes: u64,
    hashes: BufWriter<File>,
    runs: Vec<Range<u64>>,
    unsorted: Vec<Entry>,
    record: Vec<u8>,
}

impl Writer {
    pub fn new() -> io::Result<Self> {
        let file = || tempfile::tempfile().map(|file| BufWriter::with_capacity(1 << 18, file));
        Ok(Self {
            documents: file()?,
            document_bytes: 0,
            hashes: file()?,
            runs: Vec::new(),
            unsorted: Vec::new(),
            record: Vec::new(),
        })
    }

    /// A document without a key pairs only with its equals.
    pub fn add(
        &mut self,
        origin: &dyn std::fmt::Display,
        fields: &Fields,
        key: Option<u64>,
        is_near: bool,
    ) -> io::Result<()> {
        self.record.clear();
        // A map is written in the order of its names, so equal documents give equal bytes.
        serde_json::to_writer(&mut self.record, fields)?;
        let content = hash(&self.record);
        write!(self.record, "\n{origin}")?;
        let length = self.record.len().try_into().map_err(io::Error::other)?;
        let (key, offset) = (key.unwrap_or(content), self.document_bytes);
        self.documents.write_all(&self.record)?;
        self.document_bytes += u64::from(length);
        self.unsorted.push(Entry { key, content, is_near, offset, length });
        if self.unsorted.len() == RUN_ENTRIES { self.write_run() } else { Ok(()) }
    }

    fn write_run(&mut self) -> io::Result<()> {
        let start = self.runs.last().map_or(0, |run| run.end);
        self.runs.push(start..start + (self.unsorted.len() * ENTRY_BYTES) as u64);
        self.unsorted.sort_unstable();
        self.unsorted
            .drain(..)
            .try_for_each(|entry| self.hashes.write_all(entry.encode().as_flattened()))
    }

    pub fn finish(mut self) -> io::Result<Store> {
        self.write_run()?;
        let mut store = Store {
            documents: self.documents.into_inner()?,
            hashes: self.hashes.into_inner()?,
            runs: self.runs.into_iter().map(|unread| Run { unread, ahead: Vec::new() }).collect(),
            heads: BinaryHeap::new(),
        };
        (0..store.runs.len()).try_for_each(|run| store.advance(run))?;
        Ok(store)
    }
}

/// Gives the entries in order.
pub struct Store {
    documents: File,
    hashes: File,
    runs: Vec<Run>,
    heads: BinaryHeap<Reverse<(Entry, usize)>>,
}

struct Run {
    unread: Range<u64>,
    /// The next is the last.
    ahead: Vec<Entry>,
}

impl Store {
    pub fn peek(&self) -> Option<Entry> {
        self.heads.peek().map(|Reverse((entry, _))| *entry)
    }

    pub fn skip(&mut self) -> io::Result<()> {
        self.heads.pop().map_or(Ok(()), |Reverse((_, run))| self.advance(run))
    }

    pub fn load(&self, entry: &Entry) -> io::Result<Stored> {
        let mut record = vec![0; entry.length as usize];
        self.documents.read_exact_at(&mut record, entry.offset)?;
        let record = String::from_utf8(record).map_err(io::Error::other)?;
        let (json, origin) = record.split_once('\n').ok_or(io::ErrorKind::InvalidData)?;
        Ok(Stored { origin: origin.to_owned(), fields: serde_json::from_str(json)? })
    }

    fn advance(&mut self, place: usize) -> io::Result<()> {
        let Run { unread, ahead } = &mut self.runs[place];
        if ahead.is_empty() {
            let length = (unread.end - unread.start).min((READ_ENTRIES * ENTRY_BYTES) as u64);
            let mut bytes = vec![0; length as usize];
            self.hashes.read_exact_at(&mut bytes, unread.start)?;
            unread.start += length;
            ahead.extend(bytes.as_chunks().0.iter().rev().map(Entry::decode));
        }
        self.heads.extend(ahead.pop().map(|entry| Reverse((entry, place))));
        Ok(())
    }
}
