//! The two file systems behind one set of calls.

mod access;
mod cluster;
mod local;
mod site;
mod wariness;

use std::path::{Path, PathBuf};

use bytes::Bytes;
use millrace_core::state::check_writable;
use millrace_core::{Error, Result};

pub(crate) use access::{Access, Stores};
use cluster::Cluster;

const LOCAL_URL: &str = "file://";

pub(crate) enum Store {
    Local,
    Cluster(Cluster),
}

/// A file that is open for writing. After an error, only dropping it is safe.
pub(crate) enum Handle {
    /// It holds no descriptor, so `maxOpenFiles` may be above the limit on those.
    Local(PathBuf),
    Cluster(Box<cluster::Writer>),
}

pub(crate) enum Creation {
    Made(Handle),
    Taken,
    /// Unlike after other errors, it is certain that no file was made.
    Refused(Error),
}

pub(crate) enum Released {
    Missing,
    /// The cluster is still working out the file's length.
    Pending,
    Length(u64),
}

#[derive(PartialEq, Eq)]
pub(crate) enum Renamed {
    Done,
    Missing,
    Taken,
}

impl Store {
    /// With a path after it, this names a file.
    pub fn url(&self) -> &str {
        match self {
            Self::Local => LOCAL_URL,
            Self::Cluster(cluster) => &cluster.url,
        }
    }

    /// Creates folders too.
    pub async fn create(&self, path: &str) -> Result<Creation> {
        match self {
            Self::Local => local::create(Path::new(path)),
            Self::Cluster(cluster) => cluster.create(path).await,
        }
    }

    /// Never replaces a file.
    pub async fn rename(&self, from: &str, to: &str) -> Result<Renamed> {
        match self {
            Self::Local => local::rename(Path::new(from), Path::new(to)),
            Self::Cluster(cluster) => cluster.rename(from, to, false).await,
        }
    }

    /// Takes a file from the writer that has left it open.
    pub async fn release(&self, path: &str) -> Result<Released> {
        match self {
            Self::Local => local::release(Path::new(path)),
            Self::Cluster(cluster) => cluster.release(path).await,
        }
    }

    /// Makes a released file hold its first `length` bytes and then `ending`.
    pub async fn cut(&self, path: &str, length: u64, ending: &[u8]) -> Result<()> {
        match self {
            Self::Local => local::cut(Path::new(path), length, ending),
            Self::Cluster(cluster) => cluster.cut(path, length, ending).await,
        }
    }

    pub async fn remove(&self, path: &str) -> Result<()> {
        match self {
            Self::Local => local::remove(Path::new(path)),
            Self::Cluster(cluster) => cluster.remove(path).await,
        }
    }

    /// Fails unless files could be created in `folder`. It changes nothing.
    pub async fn check_writable(&self, folder: &str) -> Result<()> {
        match self {
            // With its last `/`, a file that is in the way would pass for a missing folder.
            Self::Local => check_writable(Path::new(folder).components().as_path()),
            Self::Cluster(cluster) => cluster.check_writable(folder).await,
        }
    }
}

impl Handle {
    /// Returns once the bytes are on disk.
    pub async fn append(&mut self, bytes: Bytes) -> Result<()> {
        match self {
            Self::Local(path) => local::append(path, &bytes),
            Self::Cluster(writer) => writer.append(bytes).await,
        }
    }

    pub async fn close(self) -> Result<()> {
        match self {
            Self::Local(_) => Ok(()),
            Self::Cluster(writer) => writer.close().await,
        }
    }
}
