//! An error about a file channel names the file and says what the operator can do. The parsers of
//! single files are given bytes, so their caller adds the path.

use std::io;
use std::path::{Path, PathBuf};

const DRAIN_WITH_FLUME: &str =
    "let Flume drain the channel, then move its checkpoint and data folders away";

/// Why Flume's state cannot be taken over.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("not a taildir position file: {cause}")]
    PositionFile { cause: serde_json::Error },
    #[error("not a spooldir tracker: {reason} at offset {offset}")]
    Tracker { offset: usize, reason: &'static str },
    #[error("cannot read {path}: {cause}; make Flume's files readable to this user")]
    Io { path: PathBuf, cause: io::Error },
    #[error("{path} is encrypted, which cannot be imported; {DRAIN_WITH_FLUME}")]
    Encrypted { path: PathBuf },
    #[error(
        "{path} has format version {version}, and only version 3 can be imported; \
         {DRAIN_WITH_FLUME}"
    )]
    UnknownVersion { path: PathBuf, version: i64 },
    #[error(
        "{path} is missing or corrupt, so the log beside it cannot be read; restore it, \
         or move that log and Flume's checkpoint files away to give up the log's events"
    )]
    LogMetadata { path: PathBuf },
    #[error(
        "{path} is corrupt at offset {offset}: {reason}; restore it, \
         or have `flume-ng tool fcintegritytool -l <dataDirs>` strike out the damaged events, \
         or move it and Flume's checkpoint files away to give up all of its events"
    )]
    CorruptLog { path: PathBuf, offset: u64, reason: &'static str },
    #[error(
        "the checkpoint in {checkpoint_dir} lists undelivered events in log-{id}, which is in no \
         data folder; set dataDirs as Flume had it, or move Flume's checkpoint files away to give \
         up those events"
    )]
    MissingLog { checkpoint_dir: PathBuf, id: u32 },
    #[error("{one} and {other} have the same number; list only this channel's folders in dataDirs")]
    DuplicateLog { one: PathBuf, other: PathBuf },
}

impl Error {
    pub(crate) fn io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { path: path.to_owned(), cause }
    }
}
