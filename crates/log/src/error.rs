//! Every error names its file or folder and, where there is one, the offset.

use std::io;
use std::path::{Path, PathBuf};

use crate::{FORMAT_VERSION, MAX_PAYLOAD_BYTES};

/// Why a call failed. Both ends of the log stay usable afterwards.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(
        "cannot {action} {path}{}: {cause}",
        offset.map(|offset| format!(" at offset {offset}")).unwrap_or_default()
    )]
    Io { action: &'static str, path: PathBuf, offset: Option<u64>, cause: io::Error },
    #[error("{path} has {free} bytes free; the commit needs {needed} and must leave {minimum}")]
    LowSpace { path: PathBuf, free: u64, needed: u64, minimum: u64 },
    #[error(
        "{path} has format version {version}, and this build reads version {FORMAT_VERSION}; \
         run the newer Millrace that wrote it"
    )]
    UnknownVersion { path: PathBuf, version: u32 },
    #[error("{one} and {other} belong to different logs; give each channel its own data folders")]
    MixedLogs { one: PathBuf, other: PathBuf },
    #[error("{one} and {other} are copies of one segment; remove one of them")]
    DuplicateSegment { one: PathBuf, other: PathBuf },
    #[error("a record of {bytes} bytes is over the limit of {MAX_PAYLOAD_BYTES}")]
    RecordTooLarge { bytes: usize },
    #[error("a commit of {events} events is over the limit of {}", u32::MAX)]
    TooManyEvents { events: u64 },
    #[error("a log needs at least one data folder")]
    NoDataDirs,
}

impl Error {
    /// Whether the same call can succeed once space has been freed.
    pub fn is_out_of_space(&self) -> bool {
        match self {
            Self::LowSpace { .. } => true,
            Self::Io { cause, .. } => {
                matches!(cause.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
            }
            _ => false,
        }
    }

    pub(crate) fn is_not_found(&self) -> bool {
        matches!(self, Self::Io { cause, .. } if cause.kind() == io::ErrorKind::NotFound)
    }

    pub(crate) fn io(
        action: &'static str,
        path: &Path,
        offset: Option<u64>,
        cause: io::Error,
    ) -> Self {
        Self::Io { action, path: path.to_owned(), offset, cause }
    }
}

/// For work that can be left undone on a full disk.
pub(crate) fn unless_full(result: Result<(), Error>) -> Result<(), Error> {
    match result {
        Err(error) if error.is_out_of_space() => Ok(()),
        other => other,
    }
}

/// Turns "no such file" into `None`.
pub(crate) fn if_found<T>(result: Result<T, Error>) -> Result<Option<T>, Error> {
    match result {
        Err(error) if error.is_not_found() => Ok(None),
        other => other.map(Some),
    }
}
