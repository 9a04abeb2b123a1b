//! `--dirname`: a spool folder, read until it holds nothing new.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use millrace_core::{At, Result};

use super::lines::Sender;

const COMPLETED: &str = ".COMPLETED";

/// A file is renamed only once all of it has been accepted.
pub(super) async fn send(folder: &Path, sender: &mut Sender) -> Result<()> {
    loop {
        let files = waiting_files(folder)?;
        if files.is_empty() {
            return Ok(());
        }
        for path in files {
            sender.send(File::open(&path).at("open", &path)?, &path).await?;
            fs::rename(&path, completed_name(&path)).at("rename", &path)?;
        }
    }
}

/// Oldest first, and then by name.
fn waiting_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).at("list", folder)? {
        let entry = entry.at("list", folder)?;
        let (name, path) = (entry.file_name(), entry.path());
        let name = name.as_encoded_bytes();
        if !name.starts_with(b".") && !name.ends_with(COMPLETED.as_bytes()) && path.is_file() {
            files.push((path.metadata().and_then(|file| file.modified()).at("read", &path)?, path));
        }
    }
    files.sort();
    Ok(files.into_iter().map(|(_, path)| path).collect())
}

/// A name that was used before gets a number, so that no file is replaced.
fn completed_name(path: &Path) -> PathBuf {
    let with_suffix = |suffix: &str| {
        let mut name = path.as_os_str().to_owned();
        name.push(suffix);
        PathBuf::from(name)
    };
    let (mut name, mut number) = (with_suffix(COMPLETED), 0);
    while name.symlink_metadata().is_ok() {
        number += 1;
        name = with_suffix(&format!(".{number}{COMPLETED}"));
    }
    name
}
