//! Walks the sorted hashes of both sides, one key at a time.
//!
//! Within a key, equal documents cancel out. What is left on both sides pairs up and differs. What
//! is then still left is a repeat if the other side has its equal, and else missing or extra.

use std::io;

use crate::pairing;
use crate::progress::Progress;
use crate::report::Report;
use crate::store::{Entry, Store};

/// What is kept of one key's leftovers, on each side, to find which fields differ. The rest is counted.
const MOST_KEPT_BYTES: u64 = if cfg!(test) { 64 << 10 } else { 8 << 20 };

/// Equal documents of one side.
#[derive(Clone, Copy)]
pub struct Copies {
    pub first: Entry,
    pub count: u64,
}

#[derive(Default)]
struct Pile {
    kept: Vec<Copies>,
    kept_bytes: u64,
    /// Kept or not.
    count: u64,
}

impl Pile {
    fn add(&mut self, copies: Copies) {
        self.count += copies.count;
        if self.kept_bytes < MOST_KEPT_BYTES {
            self.kept_bytes += u64::from(copies.first.length);
            self.kept.push(copies);
        }
    }
}

#[derive(Default)]
struct Leftovers {
    /// The other side has nothing equal to these.
    alone: Pile,
    /// The other side has these too, but fewer times.
    surplus: Pile,
}

pub fn run(mut stores: [Store; 2], report: &mut Report, progress: &Progress) -> io::Result<()> {
    while let Some(Entry { key, .. }) = next(&stores) {
        let mut leftovers = [Leftovers::default(), Leftovers::default()];
        while let Some(entry) = next(&stores).filter(|entry| entry.key == key) {
            let found = [take(&mut stores[0], entry)?, take(&mut stores[1], entry)?];
            let [a, b] = &found;
            progress.compared(a.all + b.all);
            report.same += a.all.min(b.all).min(a.inside.max(b.inside));
            for (left, (own, other)) in leftovers.iter_mut().zip([(a, b), (b, a)]) {
                if let Some(first) = own.first.filter(|_| own.inside > other.all) {
                    let pile = if other.all == 0 { &mut left.alone } else { &mut left.surplus };
                    pile.add(Copies { first, count: own.inside - other.all });
                }
            }
        }
        settle(leftovers, &stores, report)?;
    }
    Ok(())
}

fn next(stores: &[Store; 2]) -> Option<Entry> {
    stores.iter().filter_map(Store::peek).min()
}

#[derive(Default)]
struct Found {
    first: Option<Entry>,
    inside: u64,
    /// With those near the time range.
    all: u64,
}

fn take(store: &mut Store, like: Entry) -> io::Result<Found> {
    let mut found = Found::default();
    let is_equal = |entry: &Entry| (entry.key, entry.content) == (like.key, like.content);
    while let Some(entry) = store.peek().filter(is_equal) {
        found.first.get_or_insert(entry);
        found.inside += u64::from(!entry.is_near);
        found.all += 1;
        store.skip()?;
    }
    Ok(found)
}

fn settle(
    [mut a, mut b]: [Leftovers; 2],
    stores: &[Store; 2],
    report: &mut Report,
) -> io::Result<()> {
    // Two surpluses never pair: each side has then repeated a document of its own.
    pair([&mut a.alone, &mut b.alone], stores, report)?;
    pair([&mut a.alone, &mut b.surplus], stores, report)?;
    pair([&mut a.surplus, &mut b.alone], stores, report)?;
    let findings = [
        (&a.alone, &stores[0], &mut report.missing),
        (&b.alone, &stores[1], &mut report.extra),
        (&a.surplus, &stores[0], &mut report.repeated_in_a),
        (&b.surplus, &stores[1], &mut report.repeated_in_b),
    ];
    for (pile, store, finding) in findings {
        finding.count += pile.count;
        let room = (report.most_samples - finding.samples.len()).min(pile.count as usize);
        for copies in pile.kept.iter().take(room) {
            finding.add_sample(store.load(&copies.first)?, copies.count.min(pile.count));
        }
    }
    Ok(())
}

fn pair([a, b]: [&mut Pile; 2], stores: &[Store; 2], report: &mut Report) -> io::Result<()> {
    let pairs = a.count.min(b.count);
    if pairs == 0 {
        return Ok(());
    }
    (a.count, b.count) = (a.count - pairs, b.count - pairs);
    report.different.count += pairs;
    let mut examined = 0;
    for (in_a, in_b, count) in pairing::pair([&mut a.kept, &mut b.kept], stores)? {
        let count = count.min(pairs - examined);
        if count > 0 {
            report.add_pair(&stores[0].load(&in_a)?, &stores[1].load(&in_b)?, count);
            examined += count;
        }
    }
    report.different.unexamined += pairs - examined;
    Ok(())
}
