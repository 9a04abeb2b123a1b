//! The follower's loop: look, read, send, settle, save.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{Fuse, FusedFuture, FutureExt};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until};

use super::identity::Nanos;
use super::reading::{Piece, Position, Urge};
use super::store::Store;
use super::tracked::{Place, Tracked};
use super::{Found, Inputs, Rules, Storage};
use crate::receipt::{Ledger, Outcome};
use crate::source::framer::Framer;
use crate::{Context, Mode, Outlet, Result};

const SAVE_INTERVAL: Duration = Duration::from_secs(1);
const WAIT_WORTH_A_WARNING: Duration = Duration::from_secs(30);
/// A stop does not wait for room, so it takes no more than this from a deleted file.
const MOST_BYTES_AFTER_STOP: usize = 64 << 20;
const MOST_COMPLAINTS_REMEMBERED: usize = 10_000;

/// Numbers files in the order in which they became known.
pub(super) type Serial = u64;

pub(super) struct Follower<'a> {
    pub inputs: &'a dyn Inputs,
    pub rules: &'a Rules,
    pub context: &'a Context,
    outlet: &'a Outlet,
    store: Option<Store>,
    ledger: Ledger<Position>,
    pub framer: Framer,
    pub buffer: Vec<u8>,

    pub files: BTreeMap<Serial, Tracked>,
    last_serial: Serial,
    /// Spooled files that wait for their turn, and when they were seen.
    pub arrivals: (VecDeque<Found>, Instant),
    /// Files with something to read or to flush.
    pub queue: VecDeque<Serial>,
    pub bytes_in_turn: usize,
    /// `None` until the very first listing.
    pub listed_at: Option<Nanos>,
    pub is_first_scan: bool,
    complained_of: HashSet<PathBuf>,
    /// How many more listings must meet no obstacle before the source counts as well again.
    pub probation: u8,

    pub bell: Arc<Notify>,
    pub has_rung: bool,
    pub polls_until: Option<Instant>,
    pub earliest_scan: Instant,
    pub next_scan: Instant,
    next_save: Option<Instant>,
}

impl<'a> Follower<'a> {
    pub fn restore(
        inputs: &'a dyn Inputs,
        rules: &'a Rules,
        storage: Storage,
        outlet: &'a Outlet,
    ) -> Result<Self> {
        let (context, now) = (&outlet.context, Instant::now());
        let (store, saved) = match context.mode {
            Mode::Preview => (None, None),
            _ => Store::open(storage, context).map(|(store, saved)| (Some(store), saved))?,
        };
        let mut follower = Self {
            inputs,
            rules,
            context,
            outlet,
            store,
            ledger: Ledger::default(),
            framer: Framer::new(rules.framing.clone()),
            buffer: Vec::new(),
            files: BTreeMap::new(),
            last_serial: 0,
            arrivals: (VecDeque::new(), now),
            queue: VecDeque::new(),
            bytes_in_turn: 0,
            listed_at: saved.as_ref().map(|saved| saved.listed_at),
            is_first_scan: true,
            complained_of: HashSet::new(),
            probation: 0,
            bell: Arc::default(),
            has_rung: true,
            polls_until: None,
            earliest_scan: now,
            next_scan: now,
            next_save: None,
        };
        for file in saved.into_iter().flat_map(|saved| saved.files) {
            if let Some(group) = inputs.group_of(Path::new(&*file.name)) {
                follower.track(Tracked::restore(file, group, &rules.framing));
            }
        }
        Ok(follower)
    }

    pub async fn run(mut self) -> Result<()> {
        let result = self.follow().await;
        let result = if result.is_ok() { self.wind_down().await } else { result };
        self.save();
        result
    }

    async fn follow(&mut self) -> Result<()> {
        let (context, outlet, bell) = (self.context, self.outlet, Arc::clone(&self.bell));
        let mut sending = std::pin::pin!(Fuse::terminated());
        let mut queuing = std::pin::pin!(Fuse::terminated());
        let mut turn = None;
        let mut stop = std::pin::pin!(context.stop.cancelled());
        let mut last_settled = Instant::now();
        loop {
            let now = Instant::now();
            if now >= self.next_scan && (self.is_first_scan || context.mode != Mode::Preview) {
                self.scan();
            }
            if self.next_save.is_some_and(|moment| now >= moment) {
                self.save();
            }
            if sending.is_terminated() && !self.ledger.is_full() {
                let has_work = !self.queue.is_empty() || !self.arrivals.0.is_empty();
                if has_work && turn.is_none() && queuing.is_terminated() {
                    queuing.set(outlet.turn().fuse());
                    turn = queuing.as_mut().now_or_never();
                }
                let piece = turn.take().and_then(|turn| Some((self.next_piece()?, turn)));
                match piece {
                    Some((piece, turn)) => {
                        sending.set(piece.send(outlet).inspect(|_| drop(turn)).fuse())
                    }
                    None if context.mode == Mode::Preview && queuing.is_terminated() => {
                        return Ok(());
                    }
                    // A source that is idle, or waits for its turn, keeps no buffers.
                    None => {
                        self.buffer = Vec::new();
                        self.framer.release_memory();
                    }
                }
            } else if self.ledger.is_full() && last_settled.elapsed() > WAIT_WORTH_A_WARNING {
                self.outlet.warn_of_unsettled();
                last_settled = now;
            }
            let next_chore =
                self.next_save.map_or(self.next_scan, |moment| moment.min(self.next_scan));
            tokio::select! {
                biased;
                () = &mut stop => break,
                () = bell.notified(), if !self.has_rung => {
                    self.has_rung = true;
                    self.scan_by(now);
                }
                position = self.ledger.next() => {
                    self.settle(position?);
                    last_settled = now;
                }
                granted = &mut queuing, if !queuing.is_terminated() => turn = Some(granted),
                sent = &mut sending, if !sending.is_terminated() => self.enter(sent?),
                () = sleep_until(next_chore), if context.mode != Mode::Preview => {}
            }
        }
        if !sending.is_terminated() {
            self.enter(sending.await?);
        }
        Ok(())
    }

    /// Ships what would otherwise be held back or lost, and waits for the receipts.
    async fn wind_down(&mut self) -> Result<()> {
        for serial in self.files.keys().copied().collect::<Vec<_>>() {
            let is_last_chance =
                matches!(self.files[&serial].place, Place::Unlinked | Place::Ended);
            let mut bytes = 0;
            while let Some(piece) =
                self.piece_of(serial, if is_last_chance { Urge::Drain } else { Urge::Stop })
            {
                bytes += piece.bytes;
                self.enter(piece.send(self.outlet).await?);
                if bytes > MOST_BYTES_AFTER_STOP {
                    self.context.warn(format_args!(
                        "{} was deleted before it could be read to its end",
                        self.files[&serial].found.name.display()
                    ));
                    break;
                }
            }
        }
        self.ledger.mark_last_copies(|position| {
            let place = self.files.get(&position.serial).map(|tracked| tracked.place);
            !matches!(place, Some(Place::Listed | Place::Away))
        });
        while !self.ledger.is_empty() {
            let Some(position) = self.context.abandon.run_until_cancelled(self.ledger.next()).await
            else {
                break;
            };
            self.settle(position?);
        }
        while let Some(position) = self.ledger.try_next()? {
            self.settle(position);
        }
        self.complete_spooled(true);
        Ok(())
    }

    fn enter(&mut self, (outcome, bytes, position): (Outcome, usize, Position)) {
        self.ledger.push(outcome, bytes, position);
    }

    fn settle(&mut self, Position { serial, offset }: Position) {
        let Some(tracked) = self.files.get_mut(&serial) else { return };
        (tracked.delivered, tracked.unsettled) = (offset, tracked.unsettled - 1);
        if let Some(moment) = super::scan::completion(tracked) {
            self.scan_by(moment);
        }
        self.save_soon();
    }

    pub fn track(&mut self, tracked: Tracked) -> Serial {
        self.complained_of.remove(&tracked.found.path);
        self.last_serial += 1;
        self.files.insert(self.last_serial, tracked);
        self.last_serial
    }

    pub fn scan_by(&mut self, moment: Instant) {
        self.next_scan = self.next_scan.min(moment.max(self.earliest_scan));
    }

    pub fn save_soon(&mut self) {
        self.next_save.get_or_insert_with(|| Instant::now() + SAVE_INTERVAL);
    }

    /// A full disk must not stop the flow, since reading may be what frees it.
    pub fn save(&mut self) {
        self.next_save = None;
        let (Some(store), Some(listed_at)) = (&mut self.store, self.listed_at) else { return };
        if let Err(error) =
            store.save(listed_at, self.files.values().filter_map(Tracked::saved).collect())
        {
            self.context.warn(format_args!(
                "positions are not saved, so a restart would repeat events: {error}"
            ));
            self.save_soon();
        }
    }

    /// Health checks report it for as long as it is met again.
    pub fn note_obstacle(&mut self, obstacle: impl Display) {
        self.context.metrics.set_outage(obstacle);
        // Spooled files are opened after the listing that found them.
        self.probation = 2;
    }

    pub fn complain(&mut self, path: &Path, problem: impl Display) {
        if self.complained_of.len() < MOST_COMPLAINTS_REMEMBERED
            && self.complained_of.insert(path.to_owned())
        {
            self.context.warn(format_args!("{} {problem}", path.display()));
        }
    }
}

impl Piece {
    async fn send(self, outlet: &Outlet) -> Result<(Outcome, usize, Position)> {
        Ok((self.framed.send(outlet, self.replay).await?, self.bytes, self.position))
    }
}
