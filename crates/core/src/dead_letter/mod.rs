//! Where events go that cannot be delivered, so that they neither stop the flow nor vanish.
//!
//! Writers append to one file under `flock`. A replay renames that file under the same lock before
//! it reads it, so it can run beside the agent.

mod letter;

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use letter::{Body, Letter, Stage, VERSION};

use crate::metrics::Count;
use crate::{At, Context, Error, Mode, Result, state};

pub const DEFAULT_CAP_BYTES: u64 = 1 << 30;
const CURRENT: &str = "current.ndjson";
const RETRY_PAUSE: Duration = Duration::from_secs(1);

pub struct Folder {
    path: PathBuf,
    cap_bytes: u64,
}

impl Folder {
    pub fn new(path: PathBuf, cap_bytes: u64) -> Self {
        Self { path, cap_bytes }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The files of letters, oldest first.
    pub fn files(&self) -> Result<Vec<PathBuf>> {
        let entries = match fs::read_dir(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            result => result.at("list", &self.path)?,
        };
        let paths = entries.flatten().map(|entry| entry.path());
        let mut files: Vec<_> =
            paths.filter(|path| path.extension().is_some_and(|end| end == "ndjson")).collect();
        files.sort();
        Ok(files)
    }

    /// Closes the current file to writers, who then begin a new one.
    pub fn seal(&self) -> Result<()> {
        let current = self.path.join(CURRENT);
        if !current.exists() {
            return Ok(());
        }
        let _locked = self.lock_current()?;
        let name = format!("{}-{}.ndjson", crate::now_millis(), uuid::Uuid::new_v4().simple());
        fs::rename(&current, self.path.join(name)).at("rename", &current)?;
        state::sync_folder(&self.path)
    }

    pub fn is_sealed(file: &Path) -> bool {
        !file.ends_with(CURRENT)
    }

    fn append(&self, letters: &[Letter]) -> Result<()> {
        let used: u64 =
            self.files()?.iter().filter_map(|file| Some(file.metadata().ok()?.len())).sum();
        if used >= self.cap_bytes {
            return Err(Error::failed(format_args!(
                "the dead letters in {} have reached their cap of {} bytes; replay or remove them, or raise -Dmillrace.deadLetters.maxBytes",
                self.path.display(),
                self.cap_bytes
            )));
        }
        let mut lines = Vec::new();
        for letter in letters {
            serde_json::to_writer(&mut lines, letter).at("write", &self.path)?;
            lines.push(b'\n');
        }
        self.append_lines(&lines)
    }

    /// Adds whole lines as they are, and syncs them.
    pub fn append_lines(&self, lines: &[u8]) -> Result<()> {
        state::create_folder(&self.path)?;
        let path = self.path.join(CURRENT);
        let (mut file, length) = self.lock_current()?;
        let mut last = [b'\n'];
        if length > 0 {
            file.read_exact_at(&mut last, length - 1).at("read", &path)?;
        }
        // A crash may have left half a line, which must not spoil the next one.
        let opening: &[u8] = if last == [b'\n'] { b"" } else { b"\n" };
        let written = file.write_all(&[opening, lines].concat()).and_then(|()| file.sync_data());
        if written.is_err() {
            let _ = file.set_len(length);
        }
        written.at("write", &path)?;
        if length == 0 { state::sync_folder(&self.path) } else { Ok(()) }
    }

    /// The current file and its length.
    fn lock_current(&self) -> Result<(File, u64)> {
        let path = self.path.join(CURRENT);
        loop {
            let file = state::private_file().append(true).open(&path).at("open", &path)?;
            let locked = file.lock().and_then(|()| file.metadata()).at("lock", &path)?;
            if path.metadata().is_ok_and(|named| named.ino() == locked.ino()) {
                return Ok((file, locked.len()));
            }
        }
    }
}

impl Context {
    /// Returns once the letters are synced, which counts as delivery. While they cannot be, it
    /// waits and says why. It fails only when the context is abandoned.
    pub async fn dead_letter(&self, mut letters: Vec<Letter>) -> Result<()> {
        for letter in &mut letters {
            letter.component = self.name.to_string();
        }
        let Some(first) = letters.first() else { return Ok(()) };
        let mut waited = false;
        let append = || (self.mode != Mode::Preview).then(|| self.dead_letters.append(&letters));
        while let Some(Err(error)) = append() {
            self.warn(format_args!("the flow waits: {error}"));
            self.metrics.set_outage(&error);
            waited = true;
            if self.abandon.run_until_cancelled(tokio::time::sleep(RETRY_PAUSE)).await.is_none() {
                return Err(error);
            }
        }
        if waited {
            self.metrics.clear_outage();
        }
        self.metrics.add(Count::DeadLetters, letters.len());
        let fate = match self.mode {
            Mode::Preview => "would become dead letters".to_owned(),
            _ => format!("went to the dead letters in {}", self.dead_letters.path.display()),
        };
        self.warn(format_args!(
            "{} event(s) {fate}; the first: {}: {}",
            letters.len(),
            first.reason,
            first.detail
        ));
        Ok(())
    }
}
