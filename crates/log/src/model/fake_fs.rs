//! A file system in memory that keeps only the promises POSIX makes.
//!
//! - A crash keeps any subset of the unsynced changes, and any part of each write.
//! - A failed fsync forgets the changes that it did not store. They stay readable, and the next
//!   fsync succeeds without them, as on Linux.
//! - A removed file holds its space until it is closed.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

use fastrand::Rng;

use crate::fs::{FileSystem, Handle, folder_of};

#[derive(Clone, Debug)]
pub struct FakeFs(Arc<Mutex<Machine>>);

#[derive(Debug, Default)]
pub struct Machine {
    rng: Rng,
    inodes: Vec<Inode>,
    names: BTreeMap<PathBuf, usize>,
    durable_names: BTreeMap<PathBuf, usize>,
    /// `None` for a disk that never fills.
    pub capacity: Option<u64>,
    /// Hides the lack of space until a write meets it, as a quota does.
    pub overstates_free_space: bool,
    /// How many fsyncs succeed before one fails.
    pub syncs_until_failure: Option<u32>,
    /// How many changes succeed before the process dies and all of them fail.
    pub changes_until_death: Option<u32>,
    pub failed_syncs: u32,
    pub writes: u32,
    pub syncs: u32,
}

#[derive(Debug, Default)]
struct Inode {
    cached: Vec<u8>,
    durable: Vec<u8>,
    unsynced: Vec<Change>,
    handles: usize,
}

#[derive(Debug)]
enum Change {
    Write(usize, Vec<u8>),
    Truncate(usize),
}

impl Change {
    fn apply(&self, content: &mut Vec<u8>) {
        match self {
            Self::Truncate(len) => content.resize(*len, 0),
            Self::Write(_, bytes) if bytes.is_empty() => {}
            Self::Write(offset, bytes) => {
                content.resize(content.len().max(offset + bytes.len()), 0);
                content[*offset..][..bytes.len()].copy_from_slice(bytes);
            }
        }
    }
}

impl Inode {
    fn change(&mut self, change: Change) {
        change.apply(&mut self.cached);
        self.unsynced.push(change);
    }

    fn store_some(&mut self, rng: &mut Rng) {
        for change in self.unsynced.drain(..) {
            match (rng.u8(..4), change) {
                (0, _) => {}
                (1, Change::Write(offset, bytes)) => {
                    let gap_start = rng.usize(..=bytes.len());
                    let gap_end = rng.usize(gap_start..=2 * bytes.len()).min(bytes.len());
                    Change::Write(offset, bytes[..gap_start].to_vec()).apply(&mut self.durable);
                    Change::Write(offset + gap_end, bytes[gap_end..].to_vec())
                        .apply(&mut self.durable);
                }
                (_, change) => change.apply(&mut self.durable),
            }
        }
    }
}

impl Machine {
    pub fn used_bytes(&self) -> u64 {
        let named = |index| self.names.values().any(|named| *named == index);
        (self.inodes.iter().enumerate())
            .filter(|(index, inode)| inode.handles > 0 || named(*index))
            .map(|(_, inode)| inode.cached.len() as u64)
            .sum()
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.names.keys()
    }

    pub fn lose_power(&mut self) {
        for inode in &mut self.inodes {
            inode.store_some(&mut self.rng);
            inode.cached = inode.durable.clone();
        }
        let (names, rng) = (&self.names, &mut self.rng);
        self.durable_names.retain(|path, _| names.contains_key(path) || rng.bool());
        for (path, inode) in names {
            if rng.bool() {
                self.durable_names.insert(path.clone(), *inode);
            }
        }
        self.names = self.durable_names.clone();
    }

    fn free_bytes(&self) -> u64 {
        let free = |capacity: u64| capacity.saturating_sub(self.used_bytes());
        self.capacity.map_or(u64::MAX, free)
    }

    fn begin_change(&mut self) -> io::Result<()> {
        if let Some(left) = &mut self.changes_until_death {
            *left = left.checked_sub(1).ok_or(ErrorKind::Other)?;
        }
        Ok(())
    }

    fn sync_fails(&mut self) -> bool {
        self.syncs += 1;
        let fails = self.syncs_until_failure == Some(0);
        self.syncs_until_failure = self.syncs_until_failure.and_then(|n| n.checked_sub(1));
        self.failed_syncs += u32::from(fails);
        fails
    }
}

impl FakeFs {
    pub fn new(seed: u64) -> Self {
        let rng = Rng::with_seed(seed);
        Self(Arc::new(Mutex::new(Machine { rng, ..Machine::default() })))
    }

    pub fn machine(&self) -> MutexGuard<'_, Machine> {
        self.0.lock().unwrap_or_else(|poison| poison.into_inner())
    }
}

impl FileSystem for FakeFs {
    fn create_dir(&self, _: &Path) -> io::Result<()> {
        Ok(())
    }

    fn list(&self, dir: &Path) -> io::Result<Vec<PathBuf>> {
        let machine = self.machine();
        let inside = machine.paths().filter(|path| folder_of(path) == dir);
        Ok(inside.cloned().collect())
    }

    fn sync_dir(&self, dir: &Path) -> io::Result<()> {
        let machine = &mut *self.machine();
        machine.begin_change()?;
        if machine.sync_fails() {
            return Err(ErrorKind::Other.into());
        }
        let durable = &mut machine.durable_names;
        durable.retain(|path, _| folder_of(path) != dir);
        let inside = (machine.names.iter()).filter(|(path, _)| folder_of(path) == dir);
        durable.extend(inside.map(|(path, inode)| (path.clone(), *inode)));
        Ok(())
    }

    fn free_bytes(&self, _: &Path) -> io::Result<u64> {
        let machine = self.machine();
        Ok(match machine.overstates_free_space {
            true => u64::MAX,
            false => machine.free_bytes(),
        })
    }

    fn open(&self, path: &Path, create: bool) -> io::Result<Box<dyn Handle>> {
        let machine = &mut *self.machine();
        if create && !machine.names.contains_key(path) {
            machine.begin_change()?;
            machine.names.insert(path.to_owned(), machine.inodes.len());
            machine.inodes.push(Inode::default());
        }
        let inode = *machine.names.get(path).ok_or(ErrorKind::NotFound)?;
        machine.inodes[inode].handles += 1;
        let fs = self.clone();
        Ok(Box::new(FakeFile { fs, inode }))
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        let mut machine = self.machine();
        machine.begin_change()?;
        machine.names.remove(path).ok_or(ErrorKind::NotFound)?;
        Ok(())
    }
}

#[derive(Debug)]
struct FakeFile {
    fs: FakeFs,
    inode: usize,
}

impl Handle for FakeFile {
    fn len(&self) -> io::Result<u64> {
        Ok(self.fs.machine().inodes[self.inode].cached.len() as u64)
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let machine = self.fs.machine();
        let content = &machine.inodes[self.inode].cached;
        let mut rest = content.get(offset as usize..).unwrap_or_default();
        io::Read::read(&mut rest, buffer)
    }

    fn write_at(&self, parts: &mut [io::IoSlice<'_>], offset: u64) -> io::Result<()> {
        let bytes = parts.iter().map(|part| &**part).collect::<Vec<_>>().concat();
        let mut machine = self.fs.machine();
        machine.begin_change()?;
        machine.writes += 1;
        let free = machine.free_bytes();
        let inode = &mut machine.inodes[self.inode];
        let largest = free.saturating_add(inode.cached.len() as u64);
        let fits = largest.saturating_sub(offset).min(bytes.len() as u64) as usize;
        inode.change(Change::Write(offset as usize, bytes[..fits].to_vec()));
        match fits < bytes.len() {
            true => Err(ErrorKind::StorageFull.into()),
            false => Ok(()),
        }
    }

    fn truncate(&self, len: u64) -> io::Result<()> {
        let mut machine = self.fs.machine();
        machine.begin_change()?;
        machine.inodes[self.inode].change(Change::Truncate(len as usize));
        Ok(())
    }

    fn sync(&self) -> io::Result<()> {
        let machine = &mut *self.fs.machine();
        machine.begin_change()?;
        let fails = machine.sync_fails();
        let inode = &mut machine.inodes[self.inode];
        if fails {
            inode.store_some(&mut machine.rng);
            return Err(ErrorKind::Other.into());
        }
        for change in inode.unsynced.drain(..) {
            change.apply(&mut inode.durable);
        }
        Ok(())
    }
}

impl Drop for FakeFile {
    fn drop(&mut self) {
        self.fs.machine().inodes[self.inode].handles -= 1;
    }
}
