//! Works out what has happened to a file: renamed, deleted, truncated, copied or replaced.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io;
use std::os::unix::fs::{DirEntryExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::time::Instant;

use super::Found;
use super::follower::{Follower, Serial};
use super::identity::{self, HEAD_BYTES, Key, Stat};
use super::tracked::{Place, Tracked};
use crate::state::{entries, folder_of};

/// A rename may hide a file from one pass over its folder.
const SEARCH: Duration = Duration::from_secs(2);

/// What one scan has found out so far.
#[derive(Default)]
pub(super) struct Changes {
    /// False while a backlog of spooled files is worked off.
    pub is_listed: bool,
    /// Listed files that are not yet known.
    pub unknown: Vec<Found>,
    pub lost: Vec<(Serial, Loss)>,
    /// Files, as they were, whose names may have been rotated.
    pub rotated: Vec<Found>,
    /// Generations that left the pattern unseen.
    skipped: Vec<Found>,
    pub neighbours: Neighbours,
}

impl Changes {
    pub fn new(is_listed: bool, unknown: Vec<Found>) -> Self {
        Self { is_listed, unknown, ..Self::default() }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Loss {
    Vanished,
    Truncated,
    /// It can still be read, but only by this process.
    Deleted,
}

/// Everything in the folders that one scan has had to search, by inode.
#[derive(Default)]
pub(super) struct Neighbours(HashMap<PathBuf, HashMap<u64, PathBuf>>);

impl Neighbours {
    /// Rotation happens beside the target of a link.
    pub fn of(&mut self, path: &Path) -> &HashMap<u64, PathBuf> {
        let path = resolve(path);
        self.0.entry(path.parent().unwrap_or(&path).to_owned()).or_insert_with_key(|folder| {
            let entries = entries(folder_of(&path));
            entries.map(|entry| (entry.ino(), folder.join(entry.file_name()))).collect()
        })
    }
}

fn resolve(path: &Path) -> PathBuf {
    Some(path)
        .filter(|path| path.is_symlink())
        .and_then(|path| path.canonicalize().ok())
        .unwrap_or_else(|| path.to_owned())
}

impl Tracked {
    /// Device numbers change over a reboot, and Flume stores none.
    pub(super) fn learn_device(&mut self) {
        let (path, key) = (&self.found.path, &mut self.found.stat.key);
        let same = path.metadata().ok().filter(|metadata| metadata.ino() == key.inode);
        if let Some(metadata) = same.or_else(|| folder_of(&resolve(path)).metadata().ok()) {
            key.device = metadata.dev();
        }
    }

    /// For a file that is not in the listing, or when there is none.
    fn locate(&self, is_listed: bool, neighbours: &mut Neighbours) -> Option<(Found, Place)> {
        let key = self.found.stat.key;
        let at = |path: &Path| {
            let stat = Stat::at(path).filter(|stat| stat.key == key)?;
            Some(Found { path: path.to_owned(), stat, ..self.found.clone() })
        };
        match self.place {
            Place::Missing if self.stirred.elapsed() > SEARCH => return None,
            Place::Unlinked => {}
            place => match at(&self.found.path) {
                Some(found) if place == Place::Listed && !is_listed => return Some((found, place)),
                Some(found) => return Some((found, Place::Away)),
                None => {}
            },
        }
        let open = self.open_file().and_then(|file| file.metadata().ok());
        let is_deleted = open.as_ref().is_some_and(|metadata| metadata.nlink() == 0);
        let may_have_moved = !is_deleted && !self.found.is_spooled;
        if let Some(found) =
            may_have_moved.then(|| at(neighbours.of(&self.found.path).get(&key.inode)?)).flatten()
        {
            return Some((found, Place::Away));
        }
        let open = open?;
        let path = self.open_file().filter(|_| !is_deleted).and_then(|file| path_of(&file));
        let found = Found {
            stat: Stat::of(&open),
            path: path.unwrap_or(self.found.path.clone()),
            ..self.found.clone()
        };
        Some((found, if is_deleted { Place::Unlinked } else { Place::Away }))
    }
}

/// Finds an open file that was moved to another folder.
fn path_of(file: &File) -> Option<PathBuf> {
    std::fs::read_link(format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(file))).ok()
}

impl Follower<'_> {
    /// Brings one known file up to date.
    pub fn examine(&mut self, serial: Serial, sighting: Option<Found>, changes: &mut Changes) {
        let Some(tracked) =
            self.files.get_mut(&serial).filter(|tracked| tracked.place != Place::Ended)
        else {
            return;
        };
        let sighting = sighting.map(|found| (found, Place::Listed));
        let Some((found, place)) =
            sighting.or_else(|| tracked.locate(changes.is_listed, &mut changes.neighbours))
        else {
            if tracked.place != Place::Missing {
                tracked.move_to(Place::Missing);
                changes.lost.push((serial, Loss::Vanished));
                changes.rotated.push(tracked.found.clone());
            }
            return;
        };
        let has_moved = place != tracked.place || found.path != tracked.found.path;
        if !has_moved
            && found.stat == tracked.found.stat
            && tracked.expected.is_none()
            && !tracked.is_suspect
        {
            tracked.found.is_spooled = found.is_spooled;
            if self.rules.idle_timeout.is_some_and(|idle| tracked.stirred.elapsed() > idle) {
                tracked.close();
            }
            return;
        }

        let (old, was_listed) = (tracked.found.clone(), tracked.place == Place::Listed);
        let is_newly_deleted = place == Place::Unlinked && tracked.place != Place::Unlinked;
        let (was_empty, is_reborn) =
            (tracked.signature().head.is_empty(), tracked.is_reborn_as(&found.stat));
        let is_intact =
            match if is_reborn { Ok(false) } else { self.confirm(serial, &found, place) } {
                Ok(is_intact) => is_intact,
                Err(error) => return self.cannot_open(&found.path, &error),
            };
        if !is_intact {
            self.files.entry(serial).and_modify(|tracked| tracked.move_to(Place::Ended));
            changes.lost.push((serial, if is_reborn { Loss::Vanished } else { Loss::Truncated }));
            if place == Place::Listed {
                changes.unknown.push(found);
            } else if was_listed && !is_reborn && is_named_after(&found.path, &old.name) {
                changes.skipped.push(found);
            }
        } else if is_newly_deleted && self.files[&serial].has_backlog() {
            changes.lost.push((serial, Loss::Deleted));
        }
        if has_moved || !is_intact || was_empty {
            self.save_soon();
            changes.rotated.push(old);
        }
    }

    /// If the inode still holds the bytes that were seen in it, notes its new state.
    fn confirm(&mut self, serial: Serial, found: &Found, place: Place) -> io::Result<bool> {
        let Some(tracked) = self.files.get_mut(&serial) else { return Ok(false) };
        let file = match tracked.open_file() {
            Some(file) => file,
            None => identity::open_same(&found.path, found.stat.key)?.into(),
        };
        let signature = tracked.signature();
        if found.stat.size < signature.offset.max(tracked.found.stat.size)
            || !signature.matches(&file)?
        {
            return Ok(false);
        }
        if tracked.expected.is_some() {
            tracked.resume(&file, tracked.delivered, &self.rules.framing)?;
        } else if tracked.sample.head.len() < HEAD_BYTES {
            let head = identity::read_at(&file, 0, HEAD_BYTES)?;
            if !head.starts_with(&tracked.sample.head) {
                return Ok(false);
            }
            tracked.sample.head = head;
        }
        if signature.head.is_empty() {
            tracked.known_since = identity::now();
        }
        if found.stat.size > tracked.found.stat.size.max(tracked.sample.offset) {
            tracked.stirred = Instant::now();
        }
        (tracked.found, tracked.is_suspect) = (found.clone(), false);
        tracked.move_to(place);
        tracked.keep(&file);
        Ok(true)
    }

    /// Reads the rotated files that came and went between two looks, as during a stop.
    pub fn adopt_skipped_generations(&mut self, changes: Changes) {
        let Changes { mut rotated, mut skipped, mut neighbours, .. } = changes;
        rotated.retain(|found| !found.is_spooled);
        let Some(listed_at) = self.listed_at.filter(|at| *at > 0 && !rotated.is_empty()) else {
            return;
        };
        let mut taken: HashSet<Key> = self.keys().collect();
        skipped.retain(|found| taken.insert(found.stat.key));
        let originals: HashMap<PathBuf, &Found> =
            rotated.iter().map(|found| (resolve(&found.name), found)).collect();
        let folders: HashMap<&Path, &PathBuf> =
            originals.keys().map(|path| (folder_of(path), path)).collect();
        for path in folders.into_values() {
            skipped.extend(neighbours.of(path).values().filter_map(|path| {
                let original = without_number(path).find_map(|name| originals.get(&name))?;
                let stat =
                    Stat::at(path).filter(|stat| stat.created() >= listed_at && stat.size > 0)?;
                let is_new = self.inputs.group_of(path).is_none() && taken.insert(stat.key);
                is_new.then(|| Found { path: path.clone(), stat, ..(*original).clone() })
            }));
        }
        skipped.sort_by_key(|found| found.stat.modified);
        for found in skipped {
            let Some(serial) = self.admit(found) else { continue };
            if self.has_original(serial, |_| true) {
                self.files.remove(&serial);
            } else if let Some(tracked) = self.files.get_mut(&serial) {
                tracing::info!(
                    "{} was rotated before it was seen, and is read now",
                    tracked.found.path.display()
                );
                tracked.move_to(Place::Away);
            }
        }
    }

    pub fn keys(&self) -> impl Iterator<Item = Key> {
        let present = self
            .files
            .values()
            .filter(|tracked| !matches!(tracked.place, Place::Ended | Place::Missing));
        present.map(|tracked| tracked.found.stat.key)
    }
}

/// As `app.log.1`, `app.log.bak` and `app-20270105.log` are after `app.log`.
pub(super) fn is_named_after(path: &Path, original: &Path) -> bool {
    let original = resolve(original);
    let names = path.file_name().zip(original.file_stem());
    names.is_some_and(|(name, stem)| name.as_encoded_bytes().starts_with(stem.as_encoded_bytes()))
}

/// The paths that this one would be a numbered or dated rotation of.
fn without_number(path: &Path) -> impl Iterator<Item = PathBuf> {
    const SEPARATORS: [char; 3] = ['.', '-', '_'];
    let name = path
        .file_name()
        .and_then(|name| name.to_str())
        .filter(|name| name.ends_with(|last: char| last.is_ascii_digit()));
    let name = name.unwrap_or_default();
    let shortest = name
        .trim_end_matches(|last: char| last.is_ascii_digit() || SEPARATORS.contains(&last))
        .len();
    name.rmatch_indices(SEPARATORS)
        .take_while(move |(at, _)| *at >= shortest)
        .map(move |(at, _)| path.with_file_name(&name[..at]))
}
