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
use super::identity::{self, HEAD_BYTES, Key, Nanos, SECOND, Sample, Stat};
use super::tracked::{Place, Tracked};
use crate::Mode;
use crate::state::folder_of;

/// A rename may hide a file from one pass over its folder.
const SEARCH: Duration = Duration::from_secs(2);
/// How long after a copy is written its original may be truncated, besides the time to sync it.
const COPY_HOLD: Nanos = 3 * SECOND;
const SYNC_NANOS_PER_BYTE: u64 = 10;
const MOST_ORIGINALS_TRIED: usize = 16;

/// Everything in the folders that one scan has had to search, by inode.
#[derive(Default)]
pub(super) struct Neighbours(HashMap<PathBuf, HashMap<u64, PathBuf>>);

impl Neighbours {
    /// Rotation happens beside the target of a link.
    fn of(&mut self, path: &Path) -> &HashMap<u64, PathBuf> {
        self.0.entry(folder_of(&resolve(path)).to_owned()).or_insert_with_key(|folder| {
            let entries = folder.read_dir().into_iter().flatten().flatten();
            entries.map(|entry| (entry.ino(), entry.path())).collect()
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
    /// Brings one known file up to date. If its name may have been rotated, it returns the file.
    pub fn examine(
        &mut self,
        serial: Serial,
        sighting: Option<Found>,
        is_listed: bool,
        unknown: &mut Vec<Found>,
        neighbours: &mut Neighbours,
    ) -> Option<Found> {
        let tracked =
            self.files.get_mut(&serial).filter(|tracked| tracked.place != Place::Ended)?;
        let located = sighting
            .map(|found| (found, Place::Listed))
            .or_else(|| tracked.locate(is_listed, neighbours));
        let is_restored = tracked.expected.is_some();
        if let Some((found, place)) = &located {
            let is_same = (*place, found.stat) == (tracked.place, tracked.found.stat)
                && found.path == tracked.found.path;
            if is_same && !is_restored && !tracked.is_suspect {
                tracked.found.is_spooled = found.is_spooled;
                if *place == Place::Listed
                    && self.rules.idle_timeout.is_some_and(|idle| tracked.stirred.elapsed() > idle)
                {
                    tracked.close();
                }
                return None;
            }
        }
        let (old, old_place, was_empty) =
            (tracked.found.clone(), tracked.place, tracked.signature().head.is_empty());
        let rotated = (!old.is_spooled).then(|| old.clone());
        let Some((found, place)) = located else {
            if old_place == Place::Missing {
                return None;
            }
            tracked.move_to(Place::Missing);
            self.go_on_in_copy(serial, &mut Vec::new(), false, neighbours);
            return rotated;
        };

        let is_reborn = tracked.is_reborn_as(&found.stat);
        let checked = if is_reborn { Ok(false) } else { self.confirm(serial, &found, place) };
        match checked {
            Ok(true) => {
                let has_moved = place != old_place || found.path != old.path;
                if has_moved {
                    self.save_soon();
                }
                rotated.filter(|_| has_moved || was_empty)
            }
            Ok(false) => {
                self.files.get_mut(&serial)?.move_to(Place::Ended);
                if !self.go_on_in_copy(serial, unknown, !is_reborn, neighbours)
                    && old.stat.size > self.files[&serial].sample.offset
                {
                    self.context.warn(format_args!("{} was truncated or replaced before its end was read, and there is no copy of it", old.path.display()));
                }
                if place == Place::Listed {
                    unknown.push(found);
                }
                self.save_soon();
                rotated
            }
            Err(error) => {
                match error.kind() {
                    io::ErrorKind::NotFound | io::ErrorKind::UnexpectedEof => {
                        self.scan_by(Instant::now())
                    }
                    _ => self.complain(
                        &found.path,
                        format_args!("cannot be read, and is skipped until it can: {error}"),
                    ),
                }
                None
            }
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

    /// Lets a file whose bytes are gone go on in the newest copy of them. A file in the pattern
    /// counts as a copy only if the original was truncated.
    fn go_on_in_copy(
        &mut self,
        serial: Serial,
        unknown: &mut Vec<Found>,
        was_truncated: bool,
        neighbours: &mut Neighbours,
    ) -> bool {
        let original = &self.files[&serial];
        if original.found.is_spooled || original.signature().head.is_empty() {
            return false;
        }
        let listed: Vec<&Found> = unknown
            .iter()
            .chain(
                self.files.values().filter(|other| other.is_untouched()).map(|other| &other.found),
            )
            .collect();
        let taken: HashSet<Key> =
            self.keys().chain(unknown.iter().map(|found| found.stat.key)).collect();
        let unlisted = neighbours
            .of(&original.found.path)
            .values()
            .filter(|path| is_named_after(path, &original.found.name));
        let unlisted =
            unlisted.filter(|path| self.inputs.group_of(path).is_none()).filter_map(|path| {
                let stat = Stat::at(path).filter(|stat| !taken.contains(&stat.key))?;
                Some((Found { path: path.clone(), stat, ..original.found.clone() }, Place::Away))
            });
        let candidates = listed
            .into_iter()
            .filter(|_| was_truncated)
            .map(|found| (found.clone(), Place::Listed))
            .chain(unlisted);
        let copies = candidates.filter_map(|(found, place)| {
            let (is_whole, file) = likeness(original, &found).ok()??;
            Some((is_whole, found, place, file))
        });
        let Some((_, found, place, file)) =
            copies.max_by_key(|(is_whole, found, ..)| (*is_whole, found.stat.written()))
        else {
            return false;
        };

        let Some(tracked) = self.files.get_mut(&serial) else { return false };
        let offset =
            if tracked.expected.is_some() { tracked.delivered } else { tracked.sample.offset };
        let Ok(sample) = Sample::take(&file, offset.min(found.stat.size)) else { return false };
        (tracked.is_cut, tracked.is_suspect, tracked.sample) =
            (sample.offset < offset, false, sample);
        if tracked.expected.take().is_some() {
            tracked.restart_stream(&self.rules.framing);
        }
        tracing::info!(
            "{} goes on in its copy {}",
            tracked.found.path.display(),
            found.path.display()
        );
        let key = found.stat.key;
        tracked.found = found;
        tracked.move_to(place);
        tracked.keep(&file.into());
        unknown.retain(|other| other.stat.key != key);
        let as_new_file = self
            .files
            .iter_mut()
            .filter(|(other, tracked)| **other != serial && tracked.found.stat.key == key);
        as_new_file.for_each(|(_, tracked)| tracked.move_to(Place::Ended));
        true
    }

    /// Reads the rotated files that came and went between two looks, as during a stop.
    pub fn adopt_skipped_generations(&mut self, rotated: &[Found], neighbours: &mut Neighbours) {
        let Some(listed_at) = self.listed_at.filter(|at| *at > 0 && !rotated.is_empty()) else {
            return;
        };
        let mut taken: HashSet<Key> = self.keys().collect();
        let originals: HashMap<PathBuf, &Found> =
            rotated.iter().map(|found| (resolve(&found.name), found)).collect();
        let folders: HashMap<&Path, &PathBuf> =
            originals.keys().map(|path| (folder_of(path), path)).collect();
        let mut skipped = Vec::new();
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

    /// A new file that so far repeats an older one waits, to see whether that gets truncated.
    pub fn may_be_a_copy(&self, serial: Serial) -> bool {
        let tracked = &self.files[&serial];
        let Stat { size, changed, .. } = tracked.found.stat;
        let hold = COPY_HOLD.saturating_add_unsigned(size.saturating_mul(SYNC_NANOS_PER_BYTE));
        let is_new = tracked.is_untouched()
            && size > 0
            && !tracked.found.is_spooled
            && self.context.mode != Mode::Preview;
        let is_fresh =
            || changed.min(tracked.known_since).abs_diff(identity::now()) < hold.unsigned_abs();
        is_new
            && is_fresh()
            && self.has_original(serial, |(other_serial, other)| {
                other.place == Place::Listed
                    && (other.known_since, **other_serial) < (tracked.known_since, serial)
            })
    }

    /// Whether all of this file is the start of another, or may have been until just now.
    fn has_original(
        &self,
        serial: Serial,
        is_eligible: impl Fn(&(&Serial, &Tracked)) -> bool,
    ) -> bool {
        let copy = &self.files[&serial];
        let is_alike = |(other_serial, other): &(&Serial, &Tracked)| {
            let (ours, theirs) = (&copy.sample.head, &other.sample.head);
            let has_same_start =
                !theirs.is_empty() && (theirs.starts_with(ours) || ours.starts_with(theirs));
            has_same_start && **other_serial != serial && other.is_reachable()
        };
        let repeats = |(_, other): (&Serial, &Tracked)| -> io::Result<bool> {
            let (whole, original) =
                (Sample::take(&*copy.file()?, copy.found.stat.size)?, other.file()?);
            Ok(whole.signature().matches(&original)? || !other.signature().matches(&original)?)
        };
        let alike = self.files.iter().rev().filter(is_alike).filter(is_eligible);
        alike.take(MOST_ORIGINALS_TRIED).any(|other| repeats(other).unwrap_or(false))
    }

    fn keys(&self) -> impl Iterator<Item = Key> {
        let present = self
            .files
            .values()
            .filter(|tracked| !matches!(tracked.place, Place::Ended | Place::Missing));
        present.map(|tracked| tracked.found.stat.key)
    }
}

/// For a copy: whether it reaches as far as the original was read. One that was made before the
/// last reads does not, and can be told only by its start, its name and its age.
fn likeness(original: &Tracked, candidate: &Found) -> io::Result<Option<(bool, File)>> {
    let signature = original.signature();
    let is_recent = candidate.stat.written() >= original.known_since.saturating_sub(COPY_HOLD);
    if !is_recent
        || candidate.stat.size == 0
        || candidate.stat.key == original.found.stat.key
            && candidate.stat.born == original.found.stat.born
    {
        return Ok(None);
    }
    let file = identity::open_same(&candidate.path, candidate.stat.key)?;
    if candidate.stat.size >= signature.offset && signature.matches(&file)? {
        return Ok(Some((true, file)));
    }
    let head = identity::read_at(&file, 0, HEAD_BYTES)?;
    let is_shorter = candidate.stat.size < signature.offset.max(original.sample.head.len() as u64);
    let has_same_start =
        original.sample.head.starts_with(&head) || signature.head.is_at(&file, 0)?;
    let is_copy = is_shorter
        && has_same_start
        && head.iter().any(|byte| *byte != 0)
        && is_named_after(&candidate.path, &original.found.name);
    Ok(is_copy.then_some((false, file)))
}

/// As `app.log.1`, `app.log.bak` and `app-20270105.log` are after `app.log`.
fn is_named_after(path: &Path, original: &Path) -> bool {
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
