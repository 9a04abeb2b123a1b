//! The files that a source's patterns match at one moment.

use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::fs::DirEntry;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::{Inputs, Stat};

#[derive(Clone)]
pub(crate) struct Found {
    pub path: PathBuf,
    /// What headers call it.
    pub name: PathBuf,
    pub group: usize,
    pub stat: Stat,
    /// Its writer is done with it, so it is completed once it is delivered.
    pub is_spooled: bool,
}

#[derive(Default)]
pub(crate) struct Listing {
    pub found: Vec<Found>,
    /// Names that are asked for one by one, and are not there.
    pub(super) absent: Vec<Found>,
    pub(super) complaints: Vec<(PathBuf, String)>,
    /// Why a folder that exists cannot be listed.
    pub(super) obstacle: Option<String>,
    /// Each with the start of the names that matter in it.
    pub(super) watched: Vec<(PathBuf, OsString)>,
}

impl Listing {
    pub(super) fn of(inputs: &dyn Inputs) -> Self {
        let mut listing = Self::default();
        inputs.list(&mut listing);
        listing
    }

    pub fn watch(&mut self, folder: &Path, name_prefix: &OsStr) {
        self.watched.push((folder.to_owned(), name_prefix.to_owned()));
    }

    /// Watches a folder, and returns what is in it.
    pub fn entries(&mut self, folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
        self.watch(folder, OsStr::new(""));
        let entries = folder.read_dir().inspect_err(|error| match error.kind() {
            ErrorKind::NotFound => self.complain_of_absence(folder),
            _ => {
                self.obstacle = Some(format!("{} cannot be listed: {error}", folder.display()));
                self.complain(folder, format_args!("cannot be listed: {error}"));
            }
        });
        entries.into_iter().flatten().flatten()
    }

    /// Leaves out what is not a regular file, with a complaint unless it is a folder or is gone.
    pub fn add(&mut self, path: PathBuf, group: usize) -> Option<&mut Found> {
        let mut metadata = path.symlink_metadata().ok()?;
        if metadata.is_symlink() {
            let target = path.metadata().inspect_err(|error| {
                self.complain(&path, format_args!("is a broken link: {error}"))
            });
            metadata = target.ok()?;
            // Its folder does not hear of writes to the target.
            self.watch(&path, OsStr::new(""));
        }
        match path.file_name().and_then(OsStr::to_str) {
            _ if metadata.is_dir() => {}
            _ if !metadata.is_file() => {
                self.complain(&path, "is not a regular file, and is skipped")
            }
            None => self.complain(&path, "is skipped because its name is not UTF-8; rename it"),
            Some(_) => {
                let stat = Stat::of(&metadata);
                self.found.push(Found { name: path.clone(), path, group, stat, is_spooled: false });
                return self.found.last_mut();
            }
        }
        None
    }

    /// It is logged once for each path. `problem` follows the path in a sentence.
    pub fn complain(&mut self, path: &Path, problem: impl Display) {
        self.complaints.push((path.to_owned(), problem.to_string()));
    }

    pub fn add_absent(&mut self, path: PathBuf, group: usize) {
        self.complain_of_absence(&path);
        self.absent.push(Found {
            name: path.clone(),
            path,
            group,
            stat: Stat::default(),
            is_spooled: false,
        });
    }

    fn complain_of_absence(&mut self, path: &Path) {
        self.complain(path, "does not exist; it will be read when it appears");
    }
}
