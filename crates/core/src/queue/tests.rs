use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::FutureExt;

use super::*;
use crate::event::Events;
use crate::receipt::{Ledger, Receipt};

fn numbers(claim: &Claim) -> Vec<usize> {
    claim.rows().map(|row| claim.events().body_text(row).parse().unwrap()).collect()
}

#[tokio::test(start_paused = true)]
async fn whatever_takers_do_each_event_is_confirmed_once_and_settles_only_then() {
    for seed in 0..200 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let queue = Queue::new(Load::UNLIMITED, rng.usize(1..20), Arc::default());
        let (taker, mut ledger) =
            (Taker::new(Arc::clone(&queue), Arc::default()), Ledger::default());
        let (mut put, mut settled, mut confirmed, mut claims) = (0, 0, BTreeSet::new(), Vec::new());
        for step in 0.. {
            if step < 100 && rng.u8(..4) == 0 {
                let (count, (receipt, outcome)) = (rng.usize(1..10), Receipt::new());
                let events =
                    Events::from_bodies((put..put + count).map(|number| number.to_string()));
                queue.put(Batch::new(Arc::new(events), Some(receipt), Replay::Possible));
                put += count;
                ledger.push(outcome, 1, put);
            }
            let most = Load { events: rng.usize(1..15), bytes: rng.usize(1..2000) };
            claims.extend(
                taker.take(Appetite { most, only_full: false }).now_or_never().unwrap_or_default(),
            );
            if !claims.is_empty() {
                let mut claim: Claim = claims.swap_remove(rng.usize(..claims.len()));
                match rng.u8(..5) {
                    0 => drop(claim),
                    1 => drop(claim.park(Duration::ZERO)),
                    2 => claims.extend([claim.split_front(rng.usize(..5)), claim]),
                    _ => {
                        assert!(
                            numbers(&claim).into_iter().all(|number| confirmed.insert(number)),
                            "seed {seed}"
                        );
                        claim.confirm();
                    }
                }
            }
            while let Some(end) = ledger.try_next().unwrap() {
                settled = end;
            }
            assert_eq!(confirmed.range(..settled).count(), settled, "seed {seed}");
            assert_eq!(queue.status().events(), put - confirmed.len(), "seed {seed}");
            if step >= 100 && settled == put {
                break;
            }
        }
    }
}
