//! Seeded runs of the properties, on sound streams and on damaged ones.

use millrace_core::event::{Event, Events, Rows};
use millrace_rpc::call::{Requester, Responder};
use millrace_rpc::frames::Framing;
use millrace_rpc::thrift::Protocol;
use millrace_rpc::{avro, thrift};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use crate::properties::*;

type Damage = Vec<(Index, u8)>;

fn batches() -> impl Strategy<Value = Vec<Events>> {
    let event = (vec(("[ab中]{0,2}", ".{0,9}"), 0..18), vec(any::<u8>(), 0..200));
    vec(event, 0..20).prop_map(|events| {
        let mut rows = Rows::default();
        events.into_iter().for_each(|(headers, body)| rows.push_event(&Event { headers, body }));
        rows.finish()
    })
}

fn damage() -> impl Strategy<Value = Damage> {
    vec(any::<(Index, u8)>(), 1..5)
}

fn damaged(mut stream: Vec<u8>, damage: &Damage) -> Vec<u8> {
    let length = stream.len();
    damage.iter().for_each(|(place, byte)| stream[place.index(length)] = *byte);
    stream
}

fn check<R: Responder, C: Requester>(client: impl Fn() -> C, sent: &[Events], damage: &Damage) {
    events_survive::<R, C>(&client, sent);
    let call = call_with(&mut client(), sent);
    if let [millrace_rpc::call::Call::Append { if_safe, .. }] = &calls(&mut R::default(), &call)[..]
    {
        any_stream_is_handled::<R, C>(&client, &damaged(if_safe.clone(), damage));
    }
    any_stream_is_handled::<R, C>(&client, &damaged(call, damage));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 100,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn avro_carries_any_events_and_survives_any_damage(sent in batches(), damage in damage()) {
        check::<avro::Server, _>(avro::Client::default, &sent, &damage);
    }

    #[test]
    fn thrift_carries_any_events_and_survives_any_damage(sent in batches(), damage in damage()) {
        for protocol in [Protocol::Compact, Protocol::Binary] {
            check::<thrift::Server, _>(|| thrift::Client::new(protocol), &sent, &damage);
        }
    }

    #[test]
    fn parts_are_joined_at_any_read_size(
        frames in vec((any::<u32>(), vec(vec(any::<u8>(), 0..1500), 0..5)), 0..5),
        read_size in 1..5000_usize,
    ) {
        let stream: Vec<u8> =
            frames.iter().flat_map(|(serial, parts)| crate::avro::frame(*serial, parts)).collect();
        let joined: Vec<_> = frames.iter().map(|(serial, parts)| (*serial, parts.concat())).collect();
        prop_assert_eq!(split(Framing::Netty, &stream, read_size), joined);
    }

    #[test]
    fn zlib_carries_any_bytes_and_survives_any_damage(
        piece in vec(any::<u8>(), 0..300),
        repeats in 1..700_usize,
        damage in damage(),
    ) {
        any_bytes_pass_through_zlib(&piece.repeat(repeats));
        any_bytes_pass_through_zlib(&damaged(deflate(&[&piece, &piece], 6), &damage));
    }
}
