//! The segmented, checksummed log under the file channel. `docs/log-format.md` has the format.
//!
//! - The reader sees a record only once its commit has succeeded, and sees records in order.
//! - A record is read again after a restart unless its release has been saved.
//! - A [`RecordId`] never names two different records, whatever a crash takes away.
//! - Bytes that fail their checksum are reported and copied aside, and reading goes on.
//! - Opening, reading and releasing need no free space.
//!
//! The caller keeps other processes out of the folders.
//!
//! ```
//! use millrace_log::{Entry, Opened, Options, Record};
//!
//! # let folder = tempfile::tempdir()?;
//! let Opened { mut writer, mut reader, .. } = millrace_log::open(Options {
//!     data_dirs: vec![folder.path().join("data")],
//!     checkpoint_dir: folder.path().join("checkpoint"),
//!     segment_bytes: 64 << 20,
//!     minimum_free_bytes: 0,
//!     sync: true,
//! })?;
//! writer.commit(&[Record { events: 2, parts: &[b"one\n", b"two\n"] }])?;
//!
//! let mut payload = Vec::new();
//! while let Some(Entry::Record { end, .. }) = reader.next(&mut payload)? {
//!     assert_eq!(payload, b"one\ntwo\n");
//!     reader.release(end)?;
//! }
//! assert_eq!(writer.backlog().events, 0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bookmark;
mod damage;
mod error;
mod fs;
#[cfg(test)]
mod model;
mod position;
mod reader;
mod record;
mod recovery;
mod scan;
mod segment;
mod shared;
mod writer;

use std::path::{Path, PathBuf};

pub use damage::Damage;
pub use error::Error;
pub use position::{Backlog, Position, RecordId};
pub use reader::{Entry, Reader};
pub use record::{MAX_PAYLOAD_BYTES, Record};
pub use writer::Writer;

/// The version of the stored format that this build reads and writes.
pub const FORMAT_VERSION: u32 = 1;

/// Where a log lives and how it is written. Any of these but the folders may change between runs.
#[derive(Clone, Debug)]
pub struct Options {
    /// The folders that take turns to hold new segments.
    pub data_dirs: Vec<PathBuf>,
    /// The folder for the reader's and the writer's positions.
    pub checkpoint_dir: PathBuf,
    /// The size that a segment stays within, unless a single commit is larger.
    pub segment_bytes: u64,
    /// The space that commits leave free in a data folder.
    pub minimum_free_bytes: u64,
    /// Whether every commit waits for the disk. If not, call [`Writer::sync`] at intervals.
    pub sync: bool,
}

/// The two ends of an open log.
#[derive(Debug)]
pub struct Opened {
    pub writer: Writer,
    pub reader: Reader,
    /// What recovery found. Damage inside the backlog is reported by the reader, when it gets there.
    pub damage: Vec<Damage>,
}

/// Whether this folder has been the `checkpoint_dir` of a log.
pub fn has_checkpoint(folder: &Path) -> bool {
    folder.join(recovery::HEAD).exists()
}

/// Opens the log in the given folders, creating it or recovering it as needed.
pub fn open(options: Options) -> Result<Opened, Error> {
    recovery::open(std::sync::Arc::new(fs::Disk), options)
}
