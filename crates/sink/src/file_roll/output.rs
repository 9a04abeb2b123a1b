//! One file that only ever ends with a whole event.

use std::fs::{File, OpenOptions};
use std::io::ErrorKind;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use millrace_core::{At, Result, now_millis, state};

use super::names::Names;

pub(super) struct Output {
    file: File,
    path: PathBuf,
    synced_bytes: u64,
}

impl Output {
    /// Takes the next name that no file has.
    pub fn create(folder: &Path, names: &mut Names) -> Result<Self> {
        loop {
            let path = folder.join(names.next(now_millis()));
            let file = match OpenOptions::new().write(true).create_new(true).open(&path) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => continue,
                result => result.at("create", &path)?,
            };
            state::sync_folder(state::folder_of(&path))?;
            return Ok(Self { file, path, synced_bytes: 0 });
        }
    }

    pub fn is_empty(&self) -> bool {
        self.synced_bytes == 0
    }

    /// Adds all of `bytes` and syncs them, or leaves the file as it was.
    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        let written =
            self.file.write_all_at(bytes, self.synced_bytes).and_then(|()| self.file.sync_data());
        match written {
            Ok(()) => self.synced_bytes += bytes.len() as u64,
            // If this fails too, the retry writes the same events over the same place.
            Err(_) => drop(self.file.set_len(self.synced_bytes)),
        }
        written.at("write", &self.path)
    }
}
