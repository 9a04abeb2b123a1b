//! Copies of files: the one that a truncation leaves, and one that may be about to become that.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::fs::File;
use std::io;

use super::follower::{Follower, Serial};
use super::identity::{self, HEAD_BYTES, Key, Nanos, SECOND, Sample, Stat};
use super::rotation::{Changes, Loss, Neighbours, is_named_after};
use super::tracked::{Place, Tracked};
use super::{Found, packed};
use crate::Mode;

/// How long after a copy is written its original may be truncated, besides the time to sync it.
const COPY_HOLD: Nanos = 3 * SECOND;
const SYNC_NANOS_PER_BYTE: u64 = 10;
const MOST_ORIGINALS_TRIED: usize = 16;

/// Where a file can go on.
struct Successor {
    found: Found,
    place: Place,
    file: File,
}

impl Follower<'_> {
    /// Call it once all files are examined, since any of them may be the copy.
    pub fn look_for_copies(&mut self, changes: &mut Changes) {
        // A copy that was gone when it was opened has been packed since the first of these listings.
        let (mut earlier, mut later) = (Neighbours::default(), Neighbours::default());
        for (serial, loss) in std::mem::take(&mut changes.lost) {
            let original = &self.files[&serial];
            let copy = match loss {
                _ if original.found.is_spooled || original.signature().head.is_empty() => None,
                Loss::Deleted => self.packed_copy(original, &mut later),
                _ => self
                    .plain_copy(original, loss == Loss::Truncated, &changes.unknown, &mut earlier)
                    .or_else(|| self.packed_copy(original, &mut later)),
            };
            if !copy.is_some_and(|copy| self.go_on_in(serial, copy, &mut changes.unknown)) {
                self.report_loss(&self.files[&serial]);
            }
        }
    }

    fn report_loss(&self, tracked: &Tracked) {
        let path = tracked.found.path.display();
        let unread = tracked.found.stat.size.saturating_sub(tracked.sample.offset);
        if tracked.place == Place::Ended && unread > 0 {
            self.context.warn(format_args!(
                "{path} was truncated or replaced with {unread} bytes unread, and no copy of it was found"
            ));
        } else if self.is_first_scan && !tracked.found.is_spooled {
            let offset = tracked.delivered;
            tracing::info!(
                "{path} went away during the stop; nothing after its byte {offset} is shipped"
            );
        }
    }

    /// The newest copy. A file in the pattern counts as one only if the original was truncated.
    fn plain_copy(
        &self,
        original: &Tracked,
        was_truncated: bool,
        unknown: &[Found],
        neighbours: &mut Neighbours,
    ) -> Option<Successor> {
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
        let unlisted = unlisted.filter_map(|path| {
            let stat = Stat::at(path).filter(|stat| !taken.contains(&stat.key))?;
            let found = Found { path: path.clone(), stat, ..original.found.clone() };
            let Some(group) = self.inputs.group_of(path) else { return Some((found, Place::Away)) };
            // Both the copy and the truncation may have come after this scan's listing.
            was_truncated.then(|| (Found { name: path.clone(), group, ..found }, Place::Listed))
        });
        let candidates = listed
            .into_iter()
            .filter(|_| was_truncated)
            .map(|found| (found.clone(), Place::Listed))
            .chain(unlisted);
        let copies = candidates.filter_map(|(found, place)| {
            let (is_whole, file) = likeness(original, &found).ok()??;
            Some((is_whole, Successor { found, place, file }))
        });
        let best = copies.max_by_key(|(is_whole, copy)| (*is_whole, copy.found.stat.written()));
        best.map(|(_, copy)| copy)
    }

    fn go_on_in(&mut self, serial: Serial, copy: Successor, unknown: &mut Vec<Found>) -> bool {
        let Successor { found, place, file } = copy;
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
        tracked.close();
        tracked.keep(&file.into());
        unknown.retain(|other| other.stat.key != key);
        let as_new_file = self
            .files
            .iter_mut()
            .filter(|(other, tracked)| **other != serial && tracked.found.stat.key == key);
        as_new_file.for_each(|(_, tracked)| tracked.move_to(Place::Ended));
        self.save_soon();
        true
    }

    fn packed_copy(&self, original: &Tracked, neighbours: &mut Neighbours) -> Option<Successor> {
        let paths = neighbours.of(&original.found.path).values();
        let paths = paths
            .filter(|path| packed::is_packed(path) && is_named_after(path, &original.found.name));
        let mut recent: Vec<_> = paths
            .filter_map(|path| {
                Some((Stat::at(path).filter(|stat| is_recent(original, stat))?.written(), path))
            })
            .collect();
        recent.sort_unstable();
        recent.into_iter().rev().find_map(|(_, path)| {
            let unpacked = packed::unpack(original, path, self.context);
            let found = unpacked.inspect_err(|error| self.context.warn(error)).ok()??;
            // An open file gives way only to an archive of all of it.
            let lacks_some =
                original.place == Place::Unlinked && found.stat.size != original.found.stat.size;
            let Some((_, file)) = likeness(original, &found).ok().flatten().filter(|_| !lacks_some)
            else {
                packed::discard(&found.path, self.context);
                return None;
            };
            Some(Successor { found, place: Place::Away, file })
        })
    }

    /// A new file that so far repeats an older one waits, to see whether that gets truncated.
    pub fn may_be_a_copy(&self, serial: Serial, lookalikes: &OnceCell<HashSet<Serial>>) -> bool {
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
            && lookalikes.get_or_init(|| self.lookalikes()).contains(&serial)
            && self.has_original(serial, |(other_serial, other)| {
                other.place == Place::Listed
                    && (other.known_since, **other_serial) < (tracked.known_since, serial)
            })
    }

    /// The files that start like another. Finding them once spares each new file a pass over all.
    fn lookalikes(&self) -> HashSet<Serial> {
        let heads = self.files.iter().map(|(serial, tracked)| (&tracked.sample.head, *serial));
        let mut heads: Vec<_> = heads.collect();
        heads.sort_unstable();
        let (mut prefixes, mut found) = (Vec::new(), HashSet::new());
        for (head, serial) in heads.into_iter().filter(|(head, _)| !head.is_empty()) {
            while prefixes
                .pop_if(|(prefix, _): &mut (&[u8], _)| !head.starts_with(prefix))
                .is_some()
            {}
            found.extend(prefixes.last().into_iter().flat_map(|(_, other)| [*other, serial]));
            prefixes.push((head, serial));
        }
        found
    }

    /// Whether all of this file is the start of another, or may have been until just now.
    pub fn has_original(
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
}

fn is_recent(original: &Tracked, candidate: &Stat) -> bool {
    candidate.written() >= original.known_since.saturating_sub(COPY_HOLD)
}

/// For a copy: whether it reaches as far as the original was read. One that was made before the
/// last reads does not, and can be told only by its start, its name and its age.
fn likeness(original: &Tracked, candidate: &Found) -> io::Result<Option<(bool, File)>> {
    let signature = original.signature();
    if !is_recent(original, &candidate.stat)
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
