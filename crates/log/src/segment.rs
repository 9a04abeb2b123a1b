//! Segment files and their names.
//!
//! A segment holds nothing but records. Its name says whose it is and where it starts, so opening
//! the log reads no old segment, and no damaged byte can cost more than its own record. A segment
//! ends where the next one starts; bytes beyond that are left by a failed commit and mean nothing.

use std::path::{Path, PathBuf};

use crate::fs::Storage;
use crate::{Error, FORMAT_VERSION, Position};

const PREFIX: &str = "segment-";

#[derive(Clone, Debug)]
pub(crate) struct Segment {
    pub path: PathBuf,
    pub log_id: u64,
    pub start: Position,
}

impl Segment {
    pub fn new(dir: &Path, log_id: u64, start: Position) -> Self {
        let Position { segment, address, events } = start;
        let name =
            format!("{PREFIX}{segment:010}-{log_id:016x}-{address}-{events}.v{FORMAT_VERSION}");
        Self { path: dir.join(name), log_id, start }
    }

    pub fn number(&self) -> u64 {
        self.start.segment
    }

    /// Where in the file the given address lies.
    pub fn offset_of(&self, address: u64) -> u64 {
        address - self.start.address
    }

    fn parse(path: &Path) -> Result<Option<Self>, Error> {
        match split_version(path) {
            Some((fields, FORMAT_VERSION)) => Ok(Self::from_fields(path, fields)),
            Some((_, version)) => Err(Error::UnknownVersion { path: path.to_owned(), version }),
            None => Ok(None),
        }
    }

    fn from_fields(path: &Path, fields: &str) -> Option<Self> {
        let mut fields = fields.split('-');
        let segment = count(fields.next()?)?;
        let log_id = u64::from_str_radix(fields.next()?, 16).ok()?;
        let start =
            Position { segment, address: count(fields.next()?)?, events: count(fields.next()?)? };
        fields.next().is_none().then(|| Self { path: path.to_owned(), log_id, start })
    }
}

/// All segments in the folders, oldest first.
pub(crate) fn list(storage: &Storage, dirs: &[PathBuf]) -> Result<Vec<Segment>, Error> {
    let mut segments = Vec::new();
    for dir in dirs {
        for path in storage.list(dir)? {
            segments.extend(Segment::parse(&path)?);
        }
    }
    segments.sort_by_key(Segment::number);
    // A conf may name a folder twice.
    segments.dedup_by(|a, b| a.path == b.path);
    for (a, b) in segments.iter().zip(segments.iter().skip(1)) {
        let paths = || (a.path.clone(), b.path.clone());
        if a.log_id != b.log_id {
            let (one, other) = paths();
            return Err(Error::MixedLogs { one, other });
        }
        if a.number() == b.number() {
            let (one, other) = paths();
            return Err(Error::DuplicateSegment { one, other });
        }
    }
    Ok(segments)
}

fn split_version(path: &Path) -> Option<(&str, u32)> {
    let name = path.file_name()?.to_str()?;
    let (fields, version) = name.strip_prefix(PREFIX)?.rsplit_once(".v")?;
    Some((fields, version.parse().ok()?))
}

/// Half the range of a `u64` is left unused, so that adding to a count cannot overflow.
fn count(text: &str) -> Option<u64> {
    text.parse::<i64>().ok()?.try_into().ok()
}
