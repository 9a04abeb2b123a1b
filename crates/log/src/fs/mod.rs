//! The only door to the file system, so that tests can put a failing one behind it.
//!
//! A write is durable after [`File::sync`], and a new or removed name after [`Storage::sync_dir`].

mod disk;

use std::fmt::Debug;
use std::io::{self, IoSlice};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::Error;
use crate::error::if_found;
pub(crate) use disk::Disk;

/// How much is read at a time when searching or copying.
pub(crate) const CHUNK_BYTES: usize = 64 << 10;

pub(crate) trait FileSystem: Debug + Send + Sync {
    /// Creates the folder and its parents, durably.
    fn create_dir(&self, dir: &Path) -> io::Result<()>;
    fn list(&self, dir: &Path) -> io::Result<Vec<PathBuf>>;
    fn sync_dir(&self, dir: &Path) -> io::Result<()>;
    fn free_bytes(&self, dir: &Path) -> io::Result<u64>;
    fn open(&self, path: &Path, create: bool) -> io::Result<Box<dyn Handle>>;
    fn remove(&self, path: &Path) -> io::Result<()>;
}

pub(crate) trait Handle: Debug + Send {
    fn len(&self) -> io::Result<u64>;
    /// Fills the buffer, or as much of it as the file has bytes for.
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize>;
    fn write_at(&self, parts: &mut [IoSlice<'_>], offset: u64) -> io::Result<()>;
    fn truncate(&self, len: u64) -> io::Result<()>;
    fn sync(&self) -> io::Result<()>;
}

/// A file system whose errors name the path.
#[derive(Clone, Debug)]
pub(crate) struct Storage(pub Arc<dyn FileSystem>);

impl Storage {
    pub fn create_dir(&self, dir: &Path) -> Result<(), Error> {
        self.0.create_dir(dir).map_err(failed("create", dir))
    }

    pub fn list(&self, dir: &Path) -> Result<Vec<PathBuf>, Error> {
        self.0.list(dir).map_err(failed("list", dir))
    }

    pub fn sync_dir(&self, dir: &Path) -> Result<(), Error> {
        self.0.sync_dir(dir).map_err(failed("sync", dir))
    }

    pub fn free_bytes(&self, dir: &Path) -> Result<u64, Error> {
        let free = self.0.free_bytes(dir);
        free.map_err(failed("measure the free space in", dir))
    }

    pub fn open(&self, path: &Path) -> Result<Option<File>, Error> {
        let handle = if_found(self.0.open(path, false).map_err(failed("open", path)))?;
        Ok(handle.map(|handle| File::new(path, handle)))
    }

    /// Opens the file, creating it if it is missing, and makes its name durable.
    pub fn create(&self, path: &Path) -> Result<File, Error> {
        let handle = self.0.open(path, true).map_err(failed("create", path))?;
        self.sync_dir(folder_of(path))?;
        Ok(File::new(path, handle))
    }

    /// Removes the file durably, if it is there.
    pub fn remove(&self, path: &Path) -> Result<(), Error> {
        if_found(self.0.remove(path).map_err(failed("remove", path)))?;
        self.sync_dir(folder_of(path))
    }
}

/// An open file whose errors name the path and the offset.
#[derive(Debug)]
pub(crate) struct File {
    pub path: PathBuf,
    handle: Box<dyn Handle>,
}

impl File {
    fn new(path: &Path, handle: Box<dyn Handle>) -> Self {
        let path = path.to_owned();
        Self { path, handle }
    }

    pub fn len(&self) -> Result<u64, Error> {
        self.handle.len().map_err(failed("measure", &self.path))
    }

    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<usize, Error> {
        let read = self.handle.read_at(buffer, offset);
        read.map_err(|cause| Error::io("read", &self.path, Some(offset), cause))
    }

    pub fn write_at(&self, bytes: &[u8], offset: u64) -> Result<(), Error> {
        self.write_parts_at(&mut [IoSlice::new(bytes)], offset)
    }

    pub fn write_parts_at(&self, parts: &mut [IoSlice<'_>], offset: u64) -> Result<(), Error> {
        let written = self.handle.write_at(parts, offset);
        written.map_err(|cause| Error::io("write", &self.path, Some(offset), cause))
    }

    pub fn truncate(&self, len: u64) -> Result<(), Error> {
        let truncated = self.handle.truncate(len);
        truncated.map_err(|cause| Error::io("truncate", &self.path, Some(len), cause))
    }

    pub fn sync(&self) -> Result<(), Error> {
        self.handle.sync().map_err(failed("sync", &self.path))
    }

    /// Copies up to `len` bytes from `offset` to `target_offset` in `target`.
    pub fn copy(
        &self,
        offset: u64,
        len: u64,
        target: &File,
        target_offset: u64,
    ) -> Result<(), Error> {
        let mut chunk = vec![0; CHUNK_BYTES];
        for done in (0..len).step_by(CHUNK_BYTES) {
            let wanted = (len - done).min(CHUNK_BYTES as u64) as usize;
            let read = self.read_at(&mut chunk[..wanted], offset + done)?;
            target.write_at(&chunk[..read], target_offset + done)?;
        }
        Ok(())
    }
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    let parent = path.parent().filter(|dir| !dir.as_os_str().is_empty());
    parent.unwrap_or(Path::new("."))
}

fn failed(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |cause| Error::io(action, path, None, cause)
}
