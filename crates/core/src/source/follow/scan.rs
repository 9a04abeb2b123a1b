//! Compares what is on disk with what is known, and decides what to read, complete or forget.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::Duration;

use tokio::time::Instant;

use super::follower::{Follower, Serial};
use super::identity::{self, Key, Nanos, Stat};
use super::rotation::Changes;
use super::tracked::{Place, STILL, Tracked};
use super::watch::{self, Watching};
use super::{Found, Listing, Start, packed};
use crate::Mode;
use crate::metrics::Count;

const SHORTEST_GAP: Duration = Duration::from_millis(25);
const POLL: Duration = Duration::from_millis(200);
const POLL_WHEN_WATCHED: Duration = Duration::from_secs(2);
/// Network file systems accept a watch, and then stay silent.
const DISTRUST: Duration = Duration::from_secs(600);
/// A file that has left the pattern stays known for this long, so that it is not taken for new.
const MEMORY: Duration = Duration::from_secs(300);
/// File times come from a clock that lags by up to a tick.
const CLOCK_LAG: Nanos = 20_000_000;
const ARRIVALS_AT_ONCE: usize = 1024;
const MOST_SPOOLED_FILES_OPEN: usize = 4096;

impl Follower<'_> {
    pub fn scan(&mut self) {
        let (started, listed_at) = (Instant::now(), identity::now() - CLOCK_LAG);
        let was_announced = std::mem::take(&mut self.has_rung);
        self.next_scan = started + MEMORY;
        // Listing again before a backlog is worked off would make its cost quadratic.
        let mut listing = self.arrivals.0.is_empty().then(|| Listing::of(self.inputs));
        let is_watched = listing.as_mut().is_none_or(|listing| self.heed(listing));
        let is_listed = listing.is_some();
        let Listing { found, absent, .. } = listing.unwrap_or_default();
        let (mut sightings, unknown) = self.sort_out(found);

        let (mut changes, mut has_grown) = (Changes::new(is_listed, unknown), false);
        for serial in self.files.keys().copied().collect::<Vec<_>>() {
            let before = self.files[&serial].found.stat.size.max(self.files[&serial].sample.offset);
            self.examine(serial, sightings.remove(&serial), &mut changes);
            has_grown |= self.files[&serial].found.stat.size > before;
        }
        self.look_for_copies(&mut changes);
        let (known, mut unknown) = (self.files.len(), std::mem::take(&mut changes.unknown));
        // A name may have been used and rotated since it was last seen to be free.
        changes.rotated.extend(unknown.iter().filter(|found| !found.is_spooled).cloned());
        changes.rotated.extend(absent.into_iter().filter(|_| was_announced));
        self.inputs.sort(&mut unknown);
        for found in unknown {
            match found.is_spooled {
                true => self.arrivals.0.push_back(found),
                false => drop(self.admit(found)),
            }
        }
        self.adopt_skipped_generations(changes);
        if is_listed {
            (self.listed_at, self.arrivals.1) = (Some(listed_at), started);
        }
        let cost = started.elapsed();
        if std::mem::take(&mut self.is_first_scan) || self.files.len() > known {
            self.save();
        }

        if is_listed && self.probation > 0 && !self.files.values().any(|file| file.is_stuck) {
            self.probation -= 1;
            if self.probation == 0 {
                self.context.metrics.clear_outage();
            }
        }
        if has_grown && !was_announced {
            self.polls_until = Some(started + DISTRUST);
        }
        self.earliest_scan = Instant::now() + SHORTEST_GAP.max(cost * 8);
        self.next_scan = self.next_scan.max(self.earliest_scan);
        self.complete_spooled(false);
        self.plan_work();
        let must_poll = !is_watched || self.polls_until.is_some_and(|moment| started < moment);
        self.scan_by(started + if must_poll { POLL } else { POLL_WHEN_WATCHED.max(cost * 500) });
    }

    /// Logs the complaints and sets the watches. False if changes may come unannounced.
    fn heed(&mut self, listing: &mut Listing) -> bool {
        for (path, problem) in listing.complaints.drain(..) {
            self.complain(&path, problem);
        }
        if let Some(obstacle) = listing.obstacle.take() {
            self.note_obstacle(obstacle);
        }
        let mut is_watched = true;
        for (path, name_prefix) in
            listing.watched.iter().filter(|_| self.context.mode != Mode::Preview)
        {
            match watch::watch(path, name_prefix, &self.bell) {
                Watching::Newly => self.bell.notify_one(),
                Watching::Already => {}
                Watching::Impossible => is_watched = false,
            }
        }
        is_watched
    }

    /// Divides a listing into the known files and the others. A file with two names counts once.
    fn sort_out(&mut self, listed: Vec<Found>) -> (HashMap<Serial, Found>, Vec<Found>) {
        let mut known: HashMap<Key, Serial> = HashMap::with_capacity(self.files.len());
        for (serial, tracked) in
            self.files.iter_mut().filter(|(_, tracked)| tracked.place != Place::Ended)
        {
            if tracked.expected.is_some() {
                tracked.learn_device();
            }
            known.insert(tracked.found.stat.key, *serial);
        }
        let (mut sightings, mut unknown, mut seen) = (HashMap::new(), Vec::new(), HashSet::new());
        for found in listed {
            match known.get(&found.stat.key) {
                Some(serial) if !sightings.contains_key(serial) => {
                    drop(sightings.insert(*serial, found))
                }
                Some(serial) => {
                    let path = &self.files[serial].found.path;
                    if found.path == *path && sightings[serial].path != *path {
                        sightings.insert(*serial, found);
                    }
                }
                None if seen.insert(found.stat.key) => unknown.push(found),
                None => {}
            }
        }
        (sightings, unknown)
    }

    pub fn admit(&mut self, mut found: Found) -> Option<Serial> {
        let is_left_over = match self.listed_at {
            None => true,
            Some(listed_at) => {
                self.is_first_scan
                    && self.rules.start_applies_again
                    && found.stat.created() < listed_at
            }
        };
        let start = if is_left_over { self.rules.start } else { Start::BEGINNING };
        let path = found.path.clone();
        let tracked = identity::open_same(&path, found.stat.key).and_then(|file| {
            // With its listed size, a truncation since then would be noticed a second time.
            found.stat = Stat::of(&file.metadata()?);
            let offset = start.offset_in(&file, found.stat.size)?;
            Tracked::new(found, file, offset, &self.rules.framing)
        });
        tracked
            .inspect_err(|error| self.cannot_open(&path, error))
            .ok()
            .map(|tracked| self.track(tracked))
    }

    pub fn cannot_open(&mut self, path: &Path, error: &io::Error) {
        match error.kind() {
            // It has changed since it was listed.
            ErrorKind::NotFound | ErrorKind::UnexpectedEof => self.scan_by(Instant::now()),
            _ => {
                let problem = format!("cannot be read, and is skipped until it can: {error}");
                self.note_obstacle(format_args!("{} {problem}", path.display()));
                self.complain(path, problem);
            }
        }
    }

    /// Gives the next spooled files their ids and their turns. False if there are none, or no room.
    pub fn admit_arrivals(&mut self) -> bool {
        let is_full = self.context.mode == Mode::Live
            && self.files.len() >= MOST_SPOOLED_FILES_OPEN
            && self
                .files
                .values()
                .filter(|tracked| tracked.place == Place::Listed && !tracked.is_stuck)
                .count()
                >= MOST_SPOOLED_FILES_OPEN;
        if self.arrivals.0.is_empty() || is_full {
            return false;
        }
        for _ in 0..ARRIVALS_AT_ONCE {
            let Some(found) = self.arrivals.0.pop_front() else { break };
            let Some(serial) = self.admit(found) else { continue };
            self.files.entry(serial).and_modify(|tracked| {
                (tracked.stirred, tracked.is_queued) = (self.arrivals.1, true)
            });
            self.queue.push_back(serial);
        }
        self.save();
        true
    }

    /// A stop also completes the files that were written long ago and have only just arrived.
    pub fn complete_spooled(&mut self, is_stopping: bool) {
        if self.context.mode != Mode::Live {
            return;
        }
        let (now, known, mut failure) = (Instant::now(), self.files.len(), None);
        self.files.retain(|_, tracked| {
            let is_due = completion(tracked)
                .is_some_and(|moment| moment <= now || (is_stopping && tracked.is_old()));
            let is_unchanged = |stat: Stat| {
                stat.key == tracked.found.stat.key && stat.size == tracked.sample.offset
            };
            if !is_due || !Stat::at(&tracked.found.path).is_some_and(is_unchanged) {
                return true;
            }
            let Err(error) = self.inputs.complete(&tracked.found.path) else { return false };
            self.context
                .warn(format_args!("{error}; the file is delivered, and will not be read again"));
            (tracked.stirred, tracked.is_stuck) = (now + STILL * 30, true);
            failure = Some(error);
            true
        });
        failure.into_iter().for_each(|error| self.note_obstacle(error));
        if self.files.len() < known {
            self.save_soon();
        }
    }

    fn plan_work(&mut self) {
        let (now, known) = (Instant::now(), self.files.len());
        for (_, tracked) in self.files.extract_if(.., |_, tracked| is_forgettable(tracked, now)) {
            packed::discard(&tracked.found.path, self.context);
        }
        if self.files.len() < known {
            self.save_soon();
        }
        let mut lag: u64 = self.arrivals.0.iter().map(|found| found.stat.size).sum();
        let (mut ready, mut moments) = (Vec::new(), Vec::new());
        let lookalikes = OnceCell::new();
        for (serial, tracked) in &self.files {
            lag += if tracked.is_reachable() {
                tracked.found.stat.size.saturating_sub(tracked.delivered)
            } else {
                0
            };
            let flush = tracked.next_flush(self.rules);
            if tracked.is_queued {
                continue;
            } else if self.may_be_a_copy(*serial, &lookalikes) || tracked.awaits_its_end(self.rules)
            {
                moments.push(now + POLL);
            } else if tracked.has_unread() || flush.is_some_and(|moment| moment <= now) {
                ready.push((tracked.place == Place::Listed, tracked.found.stat.modified, *serial));
            } else {
                let closing = (tracked.place == Place::Unlinked).then(|| tracked.stirred + STILL);
                let completing = completion(tracked).filter(|_| self.context.mode == Mode::Live);
                moments.extend(flush.or(completing).or(closing.filter(|moment| *moment > now)));
            }
        }
        self.context.metrics.set(Count::LagBytes, lag);
        moments.into_iter().for_each(|moment| self.scan_by(moment));
        ready.sort_unstable();
        // What has left the pattern is older than the rest, and may soon be deleted.
        let mut urgent = self
            .queue
            .iter()
            .take_while(|serial| {
                self.files.get(serial).is_some_and(|tracked| tracked.place != Place::Listed)
            })
            .count();
        for (is_listed, _, serial) in ready {
            self.files.entry(serial).and_modify(|tracked| tracked.is_queued = true);
            self.queue.insert(if is_listed { self.queue.len() } else { urgent }, serial);
            urgent += usize::from(!is_listed);
        }
    }
}

/// When a spooled file that is wholly delivered may be completed.
pub(super) fn completion(tracked: &Tracked) -> Option<Instant> {
    let is_spooled =
        tracked.found.is_spooled && tracked.place == Place::Listed && tracked.is_reachable();
    (is_spooled && is_delivered(tracked)).then(|| tracked.stirred + STILL)
}

fn is_delivered(tracked: &Tracked) -> bool {
    !tracked.has_backlog() && !tracked.holds_text() && !tracked.is_cut
}

fn is_forgettable(tracked: &Tracked, now: Instant) -> bool {
    let patience = match tracked.place {
        Place::Listed => return false,
        Place::Ended => Duration::ZERO,
        Place::Unlinked => STILL,
        Place::Away | Place::Missing => MEMORY,
    };
    let is_dormant = || {
        tracked.place == Place::Missing
            && crate::state::folder_of(&tracked.found.path).read_dir().is_err()
    };
    now >= tracked.stirred + patience && is_delivered(tracked) && !is_dormant()
}
