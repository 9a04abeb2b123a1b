//! Random histories of commits, reads, faults and restarts, checked against a list of promises.
//!
//! The model remembers every record ever offered, and whether the log owes it, may show it or must
//! never show it. Records are numbered, and the payload follows from the number.

use std::collections::HashMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{FakeFs, open, options};
use crate::{Backlog, Entry, Opened, Options, Position, Record, RecordId};

#[derive(Clone, Debug)]
enum Step {
    /// The payload length of each record.
    Commit(Vec<u8>),
    Read(u8),
    /// How many of the entries read so far.
    Release(u8),
    SyncWriter,
    SyncReader,
    Reopen,
    Crash,
    FailSync(u32),
    Die(u32),
    Fill {
        room: u64,
        hidden: bool,
    },
    MakeRoom,
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        10 => prop::collection::vec(0..80u8, 1..4).prop_map(Step::Commit),
        5 => (1..6u8).prop_map(Step::Read),
        5 => (1..6u8).prop_map(Step::Release),
        1 => Just(Step::SyncWriter),
        1 => Just(Step::SyncReader),
        2 => Just(Step::Reopen),
        2 => Just(Step::Crash),
        2 => (0..5u32).prop_map(Step::FailSync),
        2 => (0..9u32).prop_map(Step::Die),
        1 => (0..200u64, any::<bool>()).prop_map(|(room, hidden)| Step::Fill { room, hidden }),
        1 => Just(Step::MakeRoom),
    ]
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Promise {
    /// Must be shown, whatever happens.
    Durable,
    /// Must be shown unless the power fails before the next sync.
    Unsynced,
    /// Must be shown unless the power ever fails, because its sync did.
    Doubtful,
    /// May be shown or not.
    Open,
    /// Its commit failed, so it must not be shown before a restart.
    Refused,
    /// Released, and so not to be shown again unless the power fails.
    Released,
    /// Durably released.
    Gone,
}

struct Offered {
    payload: Vec<u8>,
    events: u32,
    promise: Promise,
    id: Option<RecordId>,
}

struct World {
    fs: FakeFs,
    options: Options,
    log: Option<Opened>,
    offered: Vec<Offered>,
    /// The lowest number that the reader may show next.
    cursor: usize,
    unreleased: Vec<(usize, Position)>,
    owners: HashMap<u64, usize>,
    durable_events: u64,
    /// Whether the disk has lost acknowledged bytes that the log will have to report.
    may_be_damaged: bool,
}

impl World {
    fn log(&mut self) -> &mut Opened {
        self.log.as_mut().unwrap()
    }

    fn change_promises(&mut self, from: &[Promise], to: Promise) {
        for offered in &mut self.offered {
            if from.contains(&offered.promise) {
                offered.promise = to;
            }
        }
    }

    fn run(&mut self, step: &Step) {
        let failed_syncs = self.fs.machine().failed_syncs;
        match *step {
            Step::Commit(ref lengths) => self.commit(lengths),
            Step::Read(count) => (0..count).for_each(|_| _ = self.read()),
            Step::Release(count) => self.release(count.into()),
            Step::SyncWriter => {
                if self.log().writer.sync().is_ok() {
                    self.change_promises(&[Promise::Unsynced], Promise::Durable);
                }
            }
            Step::SyncReader => {
                if self.log().reader.sync().is_ok() {
                    self.change_promises(&[Promise::Released], Promise::Gone);
                }
            }
            Step::Reopen => self.restart(false),
            Step::Crash => self.restart(true),
            Step::FailSync(after) => self.fs.machine().syncs_until_failure = Some(after),
            Step::Die(after) => self.fs.machine().changes_until_death = Some(after),
            Step::Fill { room, hidden } => {
                let mut machine = self.fs.machine();
                machine.capacity = Some(machine.used_bytes() + room);
                machine.overstates_free_space = hidden;
            }
            Step::MakeRoom => self.fs.machine().capacity = None,
        }
        if self.fs.machine().failed_syncs > failed_syncs {
            self.change_promises(&[Promise::Unsynced], Promise::Doubtful);
            self.may_be_damaged |= !self.options.sync;
        }
        if self.fs.machine().changes_until_death == Some(0) {
            self.restart(self.offered.len().is_multiple_of(2));
        }
    }

    fn commit(&mut self, lengths: &[u8]) {
        let first = self.offered.len();
        for (number, &length) in (first..).zip(lengths) {
            let mut payload = number.to_le_bytes().to_vec();
            payload.resize(payload.len() + usize::from(length), number as u8);
            self.offered.push(Offered {
                payload,
                events: u32::from(length % 4),
                promise: Promise::Refused,
                id: None,
            });
        }
        let offered = &mut self.offered[first..];
        let halves = offered.iter().map(|offer| offer.payload.split_at(offer.payload.len() / 2));
        let halves: Vec<[&[u8]; 2]> = halves.map(Into::into).collect();
        let records: Vec<Record> = (offered.iter().zip(&halves))
            .map(|(offer, parts)| Record { events: offer.events, parts })
            .collect();
        let events: u64 = records.iter().map(|record| u64::from(record.events)).sum();
        let writer = &mut self.log.as_mut().unwrap().writer;
        let before = (writer.appended_events(), writer.backlog());
        if writer.commit(&records).is_err() {
            assert_eq!((writer.appended_events(), writer.backlog()), before);
            return;
        }
        assert_eq!(writer.appended_events(), before.0 + events);
        assert_eq!(writer.backlog().events, before.1.events + events);
        for offered in offered {
            offered.promise = match self.options.sync {
                true => Promise::Durable,
                false => Promise::Unsynced,
            };
        }
        if self.options.sync {
            self.durable_events = writer.appended_events();
        }
    }

    /// Reads one entry, and returns the events in it.
    fn read(&mut self) -> Option<u64> {
        let mut payload = Vec::new();
        match self.log().reader.next(&mut payload).unwrap() {
            Some(Entry::Record { events, start, end }) => {
                let number = usize::from_le_bytes(*payload.first_chunk().unwrap());
                self.pass_over(number);
                let offered = &mut self.offered[number];
                assert_eq!((&payload, events), (&offered.payload, offered.events));
                match offered.promise {
                    Promise::Refused | Promise::Released | Promise::Gone => {
                        panic!("record {number} is shown but {:?}", offered.promise)
                    }
                    _ => assert_eq!(*offered.id.get_or_insert(start), start),
                }
                for id in start.first_event..start.first_event + u64::from(events) {
                    assert_eq!(*self.owners.entry(id).or_insert(number), number, "id reused");
                }
                self.cursor = number + 1;
                self.unreleased.push((self.cursor, end));
                Some(events.into())
            }
            Some(Entry::Damage { damage, end }) => {
                assert!(self.may_be_damaged, "{damage}");
                self.unreleased.push((self.cursor, end));
                Some(0)
            }
            None => {
                self.pass_over(self.offered.len());
                None
            }
        }
    }

    fn pass_over(&self, until: usize) {
        assert!(until >= self.cursor, "record {until} is out of order");
        for (number, offered) in self.offered[..until].iter().enumerate().skip(self.cursor) {
            let owed = [Promise::Durable, Promise::Unsynced, Promise::Doubtful];
            assert!(!owed.contains(&offered.promise), "record {number} is lost");
        }
    }

    fn release(&mut self, count: usize) {
        let count = count.min(self.unreleased.len());
        let Some((until, end)) = self.unreleased.drain(..count).next_back() else {
            return;
        };
        let saved = self.log().reader.release(end).is_ok();
        for offered in &mut self.offered[..until] {
            offered.promise = match offered.promise {
                kept @ (Promise::Gone | Promise::Released | Promise::Refused) => kept,
                _ if saved => Promise::Released,
                _ => Promise::Open,
            };
        }
    }

    fn restart(&mut self, power_fails: bool) {
        self.log = None;
        self.fs.machine().changes_until_death = None;
        self.change_promises(&[Promise::Refused], Promise::Open);
        if power_fails {
            self.fs.machine().lose_power();
            let unsafe_promises = [Promise::Unsynced, Promise::Doubtful, Promise::Released];
            self.change_promises(&unsafe_promises, Promise::Open);
        }
        // At most one fsync is due to fail.
        let log = open(&self.fs, &self.options).or_else(|_| open(&self.fs, &self.options));
        let log = log.unwrap();
        for damage in &log.damage {
            let torn = damage.reason.contains("not completed");
            assert!(torn, "{damage}");
        }
        assert!(log.writer.appended_events() >= self.durable_events);
        if self.options.sync {
            self.durable_events = log.writer.appended_events();
        }
        self.log = Some(log);
        self.cursor = 0;
        self.unreleased.clear();
    }

    /// With the faults lifted, the log takes a commit, delivers what it owes and ends up empty.
    fn finish(&mut self) {
        self.fs.machine().syncs_until_failure = None;
        self.run(&Step::MakeRoom);
        self.restart(false);
        self.commit(&[1]);
        assert_ne!(self.offered.last().unwrap().promise, Promise::Refused);
        let backlog = self.log().reader.backlog();
        let events: u64 = std::iter::from_fn(|| self.read()).sum();
        assert!(events == backlog.events || self.may_be_damaged);
        self.release(usize::MAX);
        assert_eq!(self.log().writer.backlog(), Backlog::default());
        let machine = self.fs.machine();
        let is_segment = |path: &&std::path::PathBuf| path.extension().is_some_and(|e| e == "v1");
        assert!(machine.paths().filter(is_segment).count() <= 1);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_log_keeps_its_promises(
        seed: u64,
        sync: bool,
        segment_bytes in 1..600u64,
        steps in prop::collection::vec(step(), 1..300),
    ) {
        let fs = FakeFs::new(seed);
        let options = options(segment_bytes, sync);
        let mut world = World {
            log: Some(open(&fs, &options).unwrap()),
            fs,
            options,
            offered: Vec::new(),
            cursor: 0,
            unreleased: Vec::new(),
            owners: HashMap::new(),
            durable_events: 0,
            may_be_damaged: false,
        };
        steps.iter().for_each(|step| world.run(step));
        world.finish();
    }
}
