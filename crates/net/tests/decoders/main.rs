//! The decoders, on chosen input and on random input.

mod invariants;
mod netcat;
mod requests;
mod syslog;

use millrace_core::event::Event;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn seeded() -> Config {
    Config {
        cases: 1000,
        rng_seed: RngSeed::Fixed(41414),
        failure_persistence: None,
        ..Config::default()
    }
}

/// Random settings, then text that is mostly made of `pieces`.
fn soup(settings: usize, pieces: &'static [&'static str]) -> impl Strategy<Value = Vec<u8>> {
    let piece = prop_oneof![
        20 => prop::sample::select(pieces).prop_map(|piece| piece.as_bytes().to_vec()),
        1 => any::<u8>().prop_map(|byte| vec![byte]),
    ];
    (prop::collection::vec(any::<u8>(), settings), prop::collection::vec(piece, 0..24))
        .prop_map(|(settings, pieces)| [settings, pieces.concat()].concat())
}

/// Such as `a=1 b=2|body`.
fn show(event: &Event) -> String {
    let headers: Vec<String> =
        event.headers.iter().map(|(name, value)| format!("{name}={value}")).collect();
    format!("{}|{}", headers.join(" "), String::from_utf8_lossy(&event.body))
}
