//! Files that outlive the process: private to the user, locked, and replaced atomically.

use std::fs::{self, DirBuilder, DirEntry, File, OpenOptions};
use std::io::{ErrorKind, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::fs::Access;

use crate::sys::{self, Locking};
use crate::{At, Error, Result};

const STOPPING: &str = " (stopping)";
/// A process that was just killed holds its locks for a moment longer.
const WAIT_FOR_RUNNING_HOLDER: Duration = Duration::from_secs(1);
/// Start scripts signal the old agent and start the new one without waiting for the drain.
const WAIT_FOR_STOPPING_HOLDER: Duration = Duration::from_secs(15);

pub fn create_folder(path: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path).at("create the folder", path)
}

/// Options that create a file which only this user can read.
pub fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.read(true).write(true).create(true).mode(0o600);
    options
}

/// After a crash the file holds either all of `bytes` or what it held before.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    let temporary = with_suffix(path, ".millrace-new");
    let mut file = private_file().truncate(true).open(&temporary).at("create", &temporary)?;
    file.write_all(bytes).and_then(|()| file.sync_data()).at("write", &temporary)?;
    fs::rename(&temporary, path).at("replace", path)?;
    sync_folder(folder_of(path))
}

/// `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some).at("read", path),
    }
}

/// What is in a folder, or nothing if it cannot be listed.
pub fn entries(folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    folder.read_dir().into_iter().flatten().flatten()
}

/// Whether files could be created in this folder, once it is created itself. It changes nothing.
pub fn check_writable(folder: &Path) -> Result<()> {
    let existing = folder.ancestors().find(|folder| folder.exists()).unwrap_or(Path::new("."));
    rustix::fs::access(existing, Access::WRITE_OK | Access::EXEC_OK).at("write in", existing)
}

pub fn sync_folder(path: &Path) -> Result<()> {
    File::open(path).and_then(|folder| folder.sync_all()).at("sync the folder", path)
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

pub fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// A name from a conf as one harmless part of a path. Different names stay different.
pub fn file_name(name: &str) -> String {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_';
    name.bytes()
        .map(|byte| if plain(byte) { char::from(byte).to_string() } else { format!("%{byte:02X}") })
        .collect()
}

/// Keeps a second agent, or a Flume, away from some state until it is dropped.
pub struct Lock(File);

impl Lock {
    /// Creates the file and its folder if need be. A conflict is fatal, and names the holder.
    pub fn acquire(path: &Path) -> Result<Self> {
        create_folder(folder_of(path))?;
        let file = private_file().open(path).at("open the lock file", path)?;
        let started = Instant::now();
        while let Locking::Held(pid) = sys::try_lock(file.as_fd()).at("lock", path)? {
            let holder = match pid {
                Some(pid) => format!("process {pid} ({})", program_of(pid)),
                None => fs::read_to_string(path)
                    .ok()
                    .filter(|text| !text.is_empty())
                    .unwrap_or("another process".to_owned()),
            };
            let patience = if holder.ends_with(STOPPING) {
                WAIT_FOR_STOPPING_HOLDER
            } else {
                WAIT_FOR_RUNNING_HOLDER
            };
            if started.elapsed() > patience {
                return Err(Error::Fatal(format!(
                    "{} is locked by {holder}; stop that agent first, or give each agent and component folders of its own",
                    path.display()
                )));
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        let lock = Self(file);
        lock.sign("");
        Ok(lock)
    }

    /// Tells an agent that is starting that this lock is worth waiting for.
    pub fn announce_stop(&self) {
        self.sign(STOPPING);
    }

    fn sign(&self, remark: &str) {
        let text = format!("Millrace process {}{remark}", std::process::id());
        // The signature is a courtesy, and a full disk must not stop an agent from draining it.
        let _ = self
            .0
            .write_all_at(text.as_bytes(), 0)
            .and_then(|()| self.0.set_len(text.len() as u64));
    }
}

fn program_of(pid: i32) -> String {
    fs::read_to_string(format!("/proc/{pid}/comm"))
        .map_or("unknown".to_owned(), |name| name.trim().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_lock_is_refused_and_names_the_first() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("state/lock");
        let first = Lock::acquire(&path).unwrap();
        let Err(Error::Fatal(message)) = Lock::acquire(&path) else { panic!("locked twice") };
        assert!(message.contains(&format!("Millrace process {}", std::process::id())), "{message}");
        drop(first);
        assert!(Lock::acquire(&path).is_ok());
    }

    #[test]
    fn a_name_cannot_leave_its_folder() {
        assert_eq!(file_name("../a b"), "%2E%2E%2Fa%20b");
    }
}
