//! How a file is recognized: by inode, by its first bytes, and by the bytes before a position.

use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

pub(super) const HEAD_BYTES: usize = 256;
pub(super) const BEFORE_BYTES: usize = 64;

/// Since 1970.
pub(super) type Nanos = i64;
pub(super) const SECOND: Nanos = 1_000_000_000;

pub(super) fn nanos(time: SystemTime) -> Nanos {
    time.duration_since(UNIX_EPOCH)
        .map_or(0, |since| since.as_nanos().try_into().unwrap_or(Nanos::MAX))
}

pub(super) fn now() -> Nanos {
    nanos(SystemTime::now())
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Key {
    pub device: u64,
    pub inode: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Stat {
    pub key: Key,
    pub size: u64,
    pub modified: Nanos,
    pub changed: Nanos,
    /// Not every file system keeps it.
    pub born: Option<Nanos>,
}

impl Stat {
    pub fn of(metadata: &Metadata) -> Self {
        let time = |seconds: i64, fraction| seconds.saturating_mul(SECOND).saturating_add(fraction);
        Self {
            key: Key { device: metadata.dev(), inode: metadata.ino() },
            size: metadata.len(),
            modified: time(metadata.mtime(), metadata.mtime_nsec()),
            changed: time(metadata.ctime(), metadata.ctime_nsec()),
            born: metadata.created().ok().map(nanos).filter(|born| *born > 0),
        }
    }

    pub(super) fn at(path: &Path) -> Option<Self> {
        path.metadata().ok().filter(Metadata::is_file).map(|metadata| Self::of(&metadata))
    }

    /// A copy is new by this measure, whether it keeps the time or overwrites an older file.
    pub(super) fn written(&self) -> Nanos {
        self.created().max(self.modified)
    }

    pub(super) fn created(&self) -> Nanos {
        self.born.unwrap_or(self.modified)
    }
}

/// It does not block, even if the name has just become a FIFO.
pub(super) fn open(path: &Path) -> io::Result<File> {
    File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)
}

/// Fails if the name has gone to another file since it was listed.
pub(super) fn open_same(path: &Path, key: Key) -> io::Result<File> {
    let file = open(path)?;
    if Stat::of(&file.metadata()?).key == key {
        Ok(file)
    } else {
        Err(io::ErrorKind::NotFound.into())
    }
}

/// Up to `length` bytes.
pub(super) fn read_at(file: &File, offset: u64, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    let read = if length == 0 { 0 } else { file.read_at(&mut bytes, offset)? };
    bytes.truncate(read);
    Ok(bytes)
}

#[derive(Clone, Debug, Default)]
pub(super) struct Sample {
    pub head: Vec<u8>,
    pub offset: u64,
    pub before: Vec<u8>,
}

impl Sample {
    pub fn take(file: &File, offset: u64) -> io::Result<Self> {
        let length = offset.min(BEFORE_BYTES as u64);
        let before = read_at(file, offset - length, length as usize)?;
        if before.len() as u64 != length {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok(Self { head: read_at(file, 0, HEAD_BYTES)?, offset, before })
    }

    pub fn signature(&self) -> Signature {
        Signature {
            head: Digest::of(&self.head),
            offset: self.offset,
            before: Digest::of(&self.before),
        }
    }
}

/// A sample that can be stored, since it gives away none of the log's text.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Signature {
    pub head: Digest,
    pub offset: u64,
    pub before: Digest,
}

/// A length and a CRC-32.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Digest(u16, u32);

impl Digest {
    fn of(bytes: &[u8]) -> Self {
        Self(bytes.len() as u16, crc32fast::hash(bytes))
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn begins(self, bytes: &[u8]) -> bool {
        bytes.get(..self.0.into()).is_some_and(|start| Self::of(start) == self)
    }

    pub fn is_at(self, file: &File, offset: u64) -> io::Result<bool> {
        Ok(Self::of(&read_at(file, offset, self.0.into())?) == self)
    }
}

impl Signature {
    pub fn matches(&self, file: &File) -> io::Result<bool> {
        let before_offset = self.offset.saturating_sub(self.before.0.into());
        Ok(self.head.is_at(file, 0)? && self.before.is_at(file, before_offset)?)
    }
}
