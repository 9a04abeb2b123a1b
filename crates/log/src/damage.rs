//! Reports of bytes that cannot be used, and the copies kept of them.
//!
//! Reporting never fails: on a full disk the copy is left out, and the report says why.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::Error;
use crate::fs::{File, Storage, folder_of};

/// The subfolder for copies, beside the damaged file. The log never deletes from it.
const FOLDER: &str = "damaged";

/// A stretch of a file that was passed over.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Damage {
    pub path: PathBuf,
    pub offset: u64,
    pub bytes: u64,
    /// The copy of those bytes; `None` if they are gone or could not be copied.
    pub kept_at: Option<PathBuf>,
    pub reason: String,
}

impl Damage {
    /// Reports bytes that no longer exist.
    pub(crate) fn missing(path: &Path, offset: u64, bytes: u64, reason: String) -> Self {
        Self { path: path.to_owned(), offset, bytes, kept_at: None, reason }
    }

    /// Reports bytes of `file`, and copies them aside.
    pub(crate) fn keep(
        storage: &Storage,
        file: &File,
        offset: u64,
        bytes: u64,
        reason: String,
    ) -> Self {
        let mut damage = Self::missing(&file.path, offset, bytes, reason);
        if bytes > 0 {
            match copy_aside(storage, file, offset, bytes) {
                Ok(copy) => damage.kept_at = Some(copy),
                Err(error) => damage.reason += &format!("; no copy was kept: {error}"),
            }
        }
        damage
    }
}

impl fmt::Display for Damage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (path, offset, bytes) = (self.path.display(), self.offset, self.bytes);
        write!(formatter, "{path}, {bytes} bytes at offset {offset}: ")?;
        formatter.write_str(&self.reason)?;
        match &self.kept_at {
            Some(copy) => write!(formatter, "; kept in {}", copy.display()),
            None => Ok(()),
        }
    }
}

fn copy_aside(storage: &Storage, file: &File, offset: u64, bytes: u64) -> Result<PathBuf, Error> {
    let dir = folder_of(&file.path).join(FOLDER);
    storage.create_dir(&dir)?;
    // Meeting the same damage after a restart finds the same copy, and adds none.
    let mut name = file.path.file_name().unwrap_or_default().to_owned();
    name.push(format!(".{offset}+{bytes}"));
    let path = dir.join(name);
    let existed = storage.open(&path)?.is_some();
    let copied = storage.create(&path).and_then(|copy| {
        file.copy(offset, bytes, &copy, 0)?;
        copy.sync()
    });
    if copied.is_err() && !existed {
        // Half a copy would only hold space that a full disk needs.
        let _ = storage.remove(&path);
    }
    copied.map(|()| path)
}
