//! A log file that moves on to `NAME.1`, `NAME.2` and so on when it is full.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use millrace_core::{lock, state};

pub struct LogFile {
    path: PathBuf,
    most_bytes: u64,
    backups: u16,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// With its inode.
    open: Option<(File, u64)>,
    is_failing: bool,
}

impl LogFile {
    pub fn new(path: PathBuf, most_bytes: u64, backups: u16) -> Self {
        Self { path, most_bytes, backups, state: Mutex::default() }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// False if the entry must go elsewhere. The next one is tried here again.
    pub fn append(&self, entry: &str) -> bool {
        let mut state = lock(&self.state);
        let result = self.write(&mut state.open, entry);
        if let (Err(cause), false) = (&result, state.is_failing) {
            let path = self.path.display();
            let _ = writeln!(
                io::stderr(),
                "warning: cannot log to {path}, so the log goes here: {cause}"
            );
        }
        state.is_failing = result.is_err();
        result.is_ok()
    }

    fn write(&self, open: &mut Option<(File, u64)>, entry: &str) -> io::Result<()> {
        // Agents often share one log, and logrotate may move it, so the path is looked at each time.
        let mut found = fs::metadata(&self.path).ok();
        let is_full = |found: &mut fs::Metadata| {
            found.is_file() && found.len() > 0 && found.len() + entry.len() as u64 > self.most_bytes
        };
        if found.take_if(is_full).is_some() {
            self.rotate()?;
        }
        let current =
            open.take().filter(|(_, inode)| found.is_some_and(|found| found.ino() == *inode));
        let (file, _) = open.insert(current.map_or_else(|| self.open(), Ok)?);
        file.write_all(entry.as_bytes())
    }

    fn open(&self) -> io::Result<(File, u64)> {
        fs::create_dir_all(state::folder_of(&self.path))?;
        let file = OpenOptions::new().append(true).create(true).mode(0o640).open(&self.path)?;
        let inode = file.metadata()?.ino();
        Ok((file, inode))
    }

    fn rotate(&self) -> io::Result<()> {
        let backup = |number: u16| state::with_suffix(&self.path, &format!(".{number}"));
        let last =
            (1..self.backups).find(|number| !backup(*number).exists()).unwrap_or(self.backups);
        (1..last).rev().try_for_each(|number| fs::rename(backup(number), backup(number + 1)))?;
        match self.backups {
            0 => fs::remove_file(&self.path),
            _ => fs::rename(&self.path, backup(1)),
        }
    }
}
