//! Acts out a Flume file channel: it writes the files, and knows what is undelivered.

use std::collections::{BTreeMap, VecDeque};
use std::fs;
use std::path::PathBuf;

use millrace_takeover::Error;
use millrace_takeover::file_channel::{Backlog, Mark};
use tempfile::TempDir;

use crate::encode::{self, delimited, fixed32, fixed64, nested};

const CAPACITY: usize = 64;

struct Log {
    dir: usize,
    bytes: Vec<u8>,
    /// The length and write order at the last checkpoint, and at the one before.
    places: [(u64, u64); 2],
}

pub struct Flume {
    root: TempDir,
    clock: u64,
    logs: BTreeMap<u32, Log>,
    active: Vec<u32>,
    queue: VecDeque<u64>,
    head: usize,
    puts: BTreeMap<u64, Vec<u64>>,
    takes: BTreeMap<u64, Vec<u64>>,
    bodies: BTreeMap<u64, String>,
    checkpoint: Vec<(&'static str, Vec<u8>)>,
}

impl Flume {
    pub fn start(data_dirs: usize, clock: u64) -> Self {
        let mut flume = Self {
            root: tempfile::tempdir().unwrap(),
            clock,
            logs: BTreeMap::new(),
            active: vec![0; data_dirs],
            queue: VecDeque::new(),
            head: CAPACITY - 2,
            puts: BTreeMap::new(),
            takes: BTreeMap::new(),
            bodies: BTreeMap::new(),
            checkpoint: Vec::new(),
        };
        flume.restart();
        flume
    }

    pub fn restart(&mut self) {
        self.puts.clear();
        for pointer in std::mem::take(&mut self.takes).into_values().flatten().rev() {
            self.queue.push_front(pointer);
        }
        (0..self.active.len()).for_each(|dir| self.roll(dir));
        self.checkpoint();
    }

    pub fn roll(&mut self, dir: usize) {
        let id = self.logs.keys().last().unwrap_or(&0) + 1;
        let (bytes, places) = Default::default();
        self.logs.insert(id, Log { dir, bytes, places });
        self.active[dir] = id;
    }

    /// Does nothing if the channel is full.
    pub fn put(&mut self, transaction: u64, body: &str) {
        let open = self.puts.values().chain(self.takes.values()).flatten();
        if self.queue.len() + open.count() < CAPACITY {
            let pointer = self.write(1, transaction, &encode::put(body.as_bytes()));
            self.puts.entry(transaction).or_default().push(pointer);
            self.bodies.insert(pointer, body.into());
        }
    }

    pub fn take(&mut self, transaction: u64) {
        if let Some(pointer) = self.queue.pop_front() {
            self.head = (self.head + 1) % CAPACITY;
            let take = [fixed32(1, (pointer >> 32) as u32), fixed32(2, pointer as u32)];
            self.write(2, transaction, &take.concat());
            self.takes.entry(transaction).or_default().push(pointer);
        }
    }

    pub fn commit(&mut self, transaction: u64) {
        if let Some(pointers) = self.puts.remove(&transaction) {
            self.write(4, transaction, &fixed32(1, 1));
            self.queue.extend(pointers);
        } else if self.takes.remove(&transaction).is_some() {
            self.write(4, transaction, &fixed32(1, 2));
        }
    }

    pub fn rollback(&mut self, transaction: u64) {
        self.write(3, transaction, &[]);
        self.puts.remove(&transaction);
        for pointer in self.takes.remove(&transaction).into_iter().flatten().rev() {
            self.queue.push_front(pointer);
        }
    }

    /// Puts and commits the bodies in one transaction.
    pub fn send(&mut self, bodies: &[&str]) {
        let transaction = self.clock;
        bodies.iter().for_each(|body| self.put(transaction, body));
        self.commit(transaction);
    }

    pub fn deliver(&mut self, count: usize) {
        let transaction = self.clock;
        (0..count).for_each(|_| self.take(transaction));
        self.commit(transaction);
    }

    /// Also deletes the logs that are older than any in use.
    pub fn checkpoint(&mut self) {
        self.clock += 1;
        let mut ring = vec![0; 1029 + CAPACITY];
        ring[..2].copy_from_slice(&[3, self.clock]);
        let mut counts = BTreeMap::new();
        for (index, pointer) in self.queue.iter().enumerate() {
            ring[1029 + (self.head + index) % CAPACITY] = *pointer;
            *counts.entry((pointer >> 32) as u32).or_insert(0) += 1;
        }
        let (size, head) = (self.queue.len() as u32, self.head as u32);
        let mut meta =
            vec![fixed32(1, 3), fixed64(2, self.clock), fixed32(3, size), fixed32(4, head)];
        for (id, count) in counts {
            meta.push(nested(5, &[fixed32(1, id), fixed32(2, count)].concat()));
        }
        self.checkpoint = vec![
            ("checkpoint", encode::words(&ring)),
            ("checkpoint.meta", delimited(&meta.concat())),
            ("inflightputs", encode::in_flight(&self.puts)),
            ("inflighttakes", encode::in_flight(&self.takes)),
        ];
        for id in &self.active {
            let log = self.logs.get_mut(id).unwrap();
            log.places = [(log.bytes.len() as u64, self.clock), log.places[0]];
        }
        let open = self.puts.values().chain(self.takes.values()).flatten();
        let in_use = open.chain(&self.queue).map(|pointer| (pointer >> 32) as u32);
        let oldest = in_use.chain(self.active.clone()).min().unwrap();
        self.logs.retain(|id, _| *id >= oldest);
    }

    /// Replaces the files with those that a kill at this moment would leave.
    pub fn kill(&self) {
        for dir in self.data_dirs().into_iter().chain([self.path("cp")]) {
            let _ = fs::remove_dir_all(&dir);
            fs::create_dir(&dir).unwrap();
            fs::write(dir.join("in_use.lock"), "").unwrap();
        }
        for (name, bytes) in &self.checkpoint {
            fs::write(self.path("cp").join(name), bytes).unwrap();
        }
        for (id, Log { dir, bytes, places }) in &self.logs {
            let path = self.data_dirs()[*dir].join(format!("log-{id}"));
            let fill = vec![0x80; bytes.len().next_multiple_of(512) - bytes.len()];
            fs::write(&path, [&bytes[..], &fill].concat()).unwrap();
            let mut meta = vec![fixed32(1, 3), fixed32(2, *id)];
            for (tag, (offset, order)) in [3, 6].into_iter().zip(*places) {
                meta.extend([fixed64(tag, offset), fixed64(tag + 1, order)]);
            }
            fs::write(path.with_extension("meta"), delimited(&meta.concat())).unwrap();
        }
    }

    /// What is being taken, then what is queued.
    pub fn undelivered(&self) -> Vec<String> {
        let pointers = self.takes.values().flatten().chain(&self.queue);
        pointers.map(|pointer| self.bodies[pointer].clone()).collect()
    }

    /// The length of a log without its fill.
    pub fn log_len(&self, id: u32) -> usize {
        self.logs[&id].bytes.len()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub fn data_dirs(&self) -> Vec<PathBuf> {
        let dirs = 0..self.active.len();
        dirs.map(|dir| self.path(&format!("data{dir}"))).collect()
    }

    pub fn edit(&self, name: &str, change: impl FnOnce(&mut Vec<u8>)) {
        let mut bytes = fs::read(self.path(name)).unwrap();
        change(&mut bytes);
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn open(&self, earlier: Option<&Mark>) -> Result<Option<Backlog>, Error> {
        Backlog::open(&self.path("cp"), &self.data_dirs(), earlier)
    }

    fn write(&mut self, kind: u32, transaction: u64, message: &[u8]) -> u64 {
        self.clock += 1;
        let id = self.active[transaction as usize % self.active.len()];
        let bytes = &mut self.logs.get_mut(&id).unwrap().bytes;
        let pointer = u64::from(id) << 32 | bytes.len() as u64;
        bytes.extend(encode::record(kind, transaction, self.clock, message));
        pointer
    }
}
