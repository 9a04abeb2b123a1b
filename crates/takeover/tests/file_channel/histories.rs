//! Random runs of Flume, killed at a random moment, with and without damage afterwards.

use std::collections::BTreeSet;
use std::fs;

use fastrand::Rng;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{Flume, import};

/// Two sources and `sinks` sinks. Bodies are numbers.
fn run(rng: &mut Rng, steps: usize, sinks: usize) -> Flume {
    let dirs = rng.usize(1..4);
    let mut flume = Flume::start(dirs, 1_000);
    let mut ids = 1..;
    let mut transactions: Vec<u64> = ids.by_ref().take(2 + sinks).collect();
    for step in 0..steps {
        let actor = rng.usize(..transactions.len());
        let transaction = transactions[actor];
        match rng.u8(..40) {
            0 => {
                flume.restart();
                transactions.fill_with(|| ids.next().unwrap());
            }
            1..3 => flume.roll(rng.usize(..dirs)),
            3..5 => flume.checkpoint(),
            ending @ 5..18 => {
                match ending {
                    ..8 => flume.rollback(transaction),
                    _ => flume.commit(transaction),
                }
                transactions[actor] = ids.next().unwrap();
            }
            _ if actor < 2 => flume.put(transaction, &step.to_string()),
            _ => flume.take(transaction),
        }
    }
    flume.kill();
    flume
}

fn sorted(mut bodies: Vec<String>) -> Vec<String> {
    bodies.sort();
    bodies
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_backlog_is_exactly_what_is_undelivered(seed: u64, steps in 0..300usize, sinks in 0..3usize) {
        let flume = run(&mut Rng::with_seed(seed), steps, sinks);
        let (imported, expected) = (import(&flume, None), flume.undelivered());
        prop_assert_eq!(&import(&flume, None), &imported);
        if sinks == 0 {
            prop_assert_eq!(&imported, &expected);
        }
        prop_assert_eq!(sorted(imported), sorted(expected.clone()));

        // A deleted log may have held takes, so a full replay can repeat events.
        fs::remove_dir_all(flume.path("cp")).unwrap();
        let replayed = BTreeSet::from_iter(import(&flume, None));
        prop_assert!(replayed.is_superset(&BTreeSet::from_iter(expected)));
    }

    #[test]
    fn mutated_files_give_an_error_or_events_that_were_put(seed: u64, steps in 0..100usize) {
        let mut rng = Rng::with_seed(seed);
        let flume = run(&mut rng, steps, 1);
        let dirs = flume.data_dirs().into_iter().chain([flume.path("cp")]);
        let entries = dirs.flat_map(|dir| fs::read_dir(dir).unwrap());
        let files: BTreeSet<_> = entries.map(|entry| entry.unwrap().path()).collect();
        for _ in 0..8 {
            let path = rng.choice(&files).unwrap();
            let mut bytes = fs::read(path).unwrap();
            let start = rng.usize(..=bytes.len());
            let end = (start + rng.usize(1..9)).min(bytes.len());
            match rng.u8(..4) {
                0 => bytes.truncate(start),
                1 => bytes[start..end].fill(0xff),
                _ => rng.fill(&mut bytes[start..end]),
            }
            fs::write(path, bytes).unwrap();
            match flume.open(None) {
                Ok(backlog) => for event in backlog.into_iter().flatten() {
                    let body = String::from_utf8(event.unwrap().body).unwrap();
                    prop_assert!(body.parse::<usize>().unwrap() < steps);
                },
                Err(error) => {
                    prop_assert!(error.to_string().contains(flume.path("").to_str().unwrap()));
                    flume.kill();
                }
            }
        }
    }
}
