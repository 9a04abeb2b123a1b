//! A spool folder: which of its files wait, and how one is marked as completed.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use super::{Current, Ending, Order, Spool};
use crate::event::Existing;
use crate::source::follow::{Found, Inputs, Listing, Stat};
use crate::source::framer::Framed;
use crate::source::patterns::NamePattern;
use crate::{At, Result, state};

const NANOS_PER_MILLI: i64 = 1_000_000;
const MILLIS_PER_HOUR: i64 = 3_600_000;
/// How far the clock of a file's writer may be ahead of ours.
const HOURS_BETWEEN_ZONES: i64 = 26;

pub(super) struct Folder<'a> {
    spool: &'a Spool,
    include: NamePattern,
    ignore: NamePattern,
    /// A shadow run also reads what Flume has completed since this time.
    shadow_since: Option<i64>,
}

impl<'a> Folder<'a> {
    pub fn new(spool: &'a Spool, shadow_since: Option<i64>) -> Self {
        Self {
            spool,
            include: NamePattern::new(&spool.include),
            ignore: NamePattern::new(&spool.ignore),
            shadow_since,
        }
    }

    fn is_hidden(&self, name: &OsStr) -> bool {
        name.as_encoded_bytes().starts_with(b".") || self.ignore.matches(name)
    }

    fn is_wanted(&self, name: &OsStr) -> bool {
        let is_youngest =
            self.spool.current.as_ref().is_some_and(|current| *name == *current.youngest);
        let is_completed = name.as_encoded_bytes().ends_with(self.spool.suffix.as_bytes());
        !is_completed && !self.is_hidden(name) && (is_youngest || self.include.matches(name))
    }

    fn relative<'p>(&self, path: &'p Path) -> &'p Path {
        path.strip_prefix(&self.spool.folder).unwrap_or(path)
    }

    fn marker_of(&self, path: &Path) -> PathBuf {
        state::with_suffix(&self.spool.tracker_dir.join(self.relative(path)), &self.spool.suffix)
    }

    /// Whether `mark` says that a file was completed before it could matter.
    fn is_done(&self, mark: &Path) -> bool {
        let changed = mark.symlink_metadata().map(|metadata| Stat::of(&metadata).changed);
        changed.is_ok_and(|changed| self.shadow_since.is_none_or(|since| changed < since))
    }

    fn add(&self, path: PathBuf, name: &OsStr, listing: &mut Listing) {
        let before_renaming = self
            .shadow_since
            .and(name.to_str())
            .and_then(|name| name.strip_suffix(&self.spool.suffix));
        let name = before_renaming.map_or(name, OsStr::new);
        let is_done = || match before_renaming {
            Some(_) => self.is_done(&path),
            None => self.spool.ending == Ending::Marker && self.is_done(&self.marker_of(&path)),
        };
        if !self.is_wanted(name) || is_done() {
            return;
        }
        if let Some(found) = listing.add(path, 0) {
            found.name.set_file_name(name);
            found.is_spooled = true;
        }
    }
}

impl Inputs for Folder<'_> {
    fn list(&self, listing: &mut Listing) {
        let (mut folders, mut visited) = (vec![self.spool.folder.clone()], HashSet::new());
        let key_of = |folder: &Path| folder.metadata().ok().map(|metadata| Stat::of(&metadata).key);
        visited.extend([key_of(&self.spool.folder), key_of(&self.spool.tracker_dir)]);
        while let Some(folder) = folders.pop() {
            for entry in listing.entries(&folder) {
                let (name, is_folder) =
                    (entry.file_name(), entry.file_type().is_ok_and(|kind| kind.is_dir()));
                if !is_folder {
                    self.add(entry.path(), &name, listing);
                } else if self.spool.is_recursive
                    && !self.is_hidden(&name)
                    && visited.insert(key_of(&entry.path()))
                {
                    folders.push(entry.path());
                }
            }
        }
        if let Some(current) = &self.spool.current {
            current.mark(&mut listing.found);
        }
    }

    fn group_of(&self, path: &Path) -> Option<usize> {
        (path.starts_with(&self.spool.folder) && self.is_wanted(path.file_name()?)).then_some(0)
    }

    fn sort(&self, found: &mut [Found]) {
        let age = |found: &Found| found.stat.modified / NANOS_PER_MILLI;
        let by_name = |a: &Found, b: &Found| a.name.file_name().cmp(&b.name.file_name());
        match self.spool.order {
            Order::Oldest => found.sort_by(|a, b| age(a).cmp(&age(b)).then_with(|| by_name(a, b))),
            Order::Youngest => {
                found.sort_by(|a, b| age(b).cmp(&age(a)).then_with(|| by_name(a, b)))
            }
            Order::Random => fastrand::shuffle(found),
        }
    }

    fn label(&self, _group: usize, path: &Path, framed: &mut Framed) {
        if let Some(header) = &self.spool.file_header {
            let absolute = self.spool.absolute_folder.join(self.relative(path));
            framed.set_header(header, &absolute.to_string_lossy(), Existing::Replace);
        }
        if let Some((header, name)) = self.spool.basename_header.as_ref().zip(path.file_name()) {
            framed.set_header(header, &name.to_string_lossy(), Existing::Replace);
        }
    }

    fn complete(&self, path: &Path) -> Result<()> {
        match self.spool.ending {
            Ending::Delete => fs::remove_file(path).at("delete", path),
            Ending::Marker => {
                let marker = self.marker_of(path);
                state::create_folder(state::folder_of(&marker))?;
                state::private_file().open(&marker).map(drop).at("create", &marker)
            }
            Ending::Rename => {
                let mut target = state::with_suffix(path, &self.spool.suffix);
                while target.symlink_metadata().is_ok() {
                    target = state::with_suffix(
                        path,
                        &format!(".{}{}", crate::now_millis(), self.spool.suffix),
                    );
                }
                fs::rename(path, target).at("rename", path)
            }
        }
    }
}

impl Current {
    /// The dates that a file which is still written may have in its name, in lower case.
    fn live_dates(&self) -> Vec<String> {
        let now = crate::now_millis();
        let in_hours = |hours: i64| {
            let mut date = String::new();
            self.date.format(now + hours * MILLIS_PER_HOUR, &self.zone, &mut date);
            date.to_lowercase()
        };
        // A pattern as short as `HH` has no way to tell the future from the past.
        let past: Vec<_> = (-HOURS_BETWEEN_ZONES..0).map(in_hours).collect();
        let coming = (1..=HOURS_BETWEEN_ZONES).map(in_hours).filter(|date| !past.contains(date));
        let mut dates: Vec<_> = std::iter::once(in_hours(0)).chain(coming).collect();
        dates.dedup();
        dates
    }

    /// A file is finished when it is not today's and a newer one exists.
    fn mark(&self, files: &mut [Found]) {
        let dates = self.live_dates();
        let newest = files.iter().map(|found| (found.stat.modified, found.name.clone())).max();
        for found in files.iter_mut() {
            let name = found.name.file_name().unwrap_or_default().to_string_lossy();
            let lower = name.to_lowercase();
            found.is_spooled =
                name != self.youngest && !dates.iter().any(|date| lower.contains(date));
        }
        if files.iter().all(|found| found.is_spooled) {
            let last = files
                .iter_mut()
                .find(|found| newest.as_ref().is_some_and(|(_, name)| *name == found.name));
            last.into_iter().for_each(|found| found.is_spooled = false);
        }
    }
}
