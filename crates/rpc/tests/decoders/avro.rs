//! Avro's calls and replies, laid out as Java lays them out.

use millrace_avro::binary::{put_bytes, put_long};
use millrace_core::event::{Event, Events};
use millrace_rpc::avro::{Client, Server};
use millrace_rpc::call::{Call, Reply};
use millrace_rpc::frames::{Frames, Framing, TooLarge};

use crate::properties::{at_once, call_with, calls, deflate, inflate, listed, reply};

const FLUME_HASH: [u8; 16] = 0x86aadae2c45474c0fe93ffd0f2350a65_u128.to_be_bytes();
const OTHER_HASH: [u8; 16] = [7; 16];
/// Another build of the protocol, which has only `append`.
const OTHER_TEXT: &str = r#"{"protocol": "P", "messages": {"append": {
    "request": [{"name": "event", "type": {"type": "record", "name": "E", "fields": [
        {"name": "headers", "type": {"type": "map", "values": "string"}},
        {"name": "body", "type": "bytes"}]}}],
    "response": {"type": "enum", "name": "S", "symbols": ["OK", "FAILED"]}}}}"#;
const APPEND: &[u8] = b"\0\x0cappend\x02\x02k\x02v\0\x04hi";
const BOTH: &[u8] = &[0; 4];

pub fn frame(serial: u32, parts: &[impl AsRef<[u8]>]) -> Vec<u8> {
    let mut frame = [serial, parts.len() as u32].map(u32::to_be_bytes).concat();
    for part in parts.iter().map(AsRef::as_ref) {
        frame.extend((part.len() as u32).to_be_bytes().iter().chain(part));
    }
    frame
}

fn optional_text(text: Option<&str>) -> Vec<u8> {
    let mut out = vec![if text.is_some() { 2 } else { 0 }];
    text.inspect(|text| put_bytes(&mut out, text.as_bytes()));
    out
}

fn greeting(hash: [u8; 16], text: Option<&str>) -> Vec<u8> {
    [&hash[..], &optional_text(text), &hash, &[2, 0]].concat()
}

fn answer(verdict: u8, text: &str) -> Vec<u8> {
    [&[verdict * 2][..], &optional_text(Some(text)), &[2], &OTHER_HASH, &[0]].concat()
}

fn only_call(server: &mut Server, parts: &[&[u8]]) -> Call {
    calls(server, &frame(9, parts)).pop().unwrap()
}

fn refusal(call: &[u8]) -> String {
    match only_call(&mut Server::default(), &[&greeting(FLUME_HASH, None), call]) {
        Call::Refused { cause, .. } => cause.to_string(),
        _ => panic!("it was not refused"),
    }
}

fn reply_to_call(client: &mut Client, stream: &[u8]) -> Option<Reply> {
    call_with(client, &[Events::from_bodies(["a"])]);
    reply(client, stream)
}

#[test]
fn the_sink_takes_flumes_replies_in_three_parts() {
    let replies = [frame(1, &[BOTH, &[0], &[0, 0]]), frame(2, &[&[][..], &[0], &[0, 0]])];
    let inflated = inflate(&deflate(&[&replies[0], &replies[1]], 6)).unwrap();
    let (mut client, (first, second)) = (Client::default(), inflated.split_at(replies[0].len()));
    assert_eq!(reply_to_call(&mut client, first), Some(Reply::Accepted));
    assert_eq!(reply_to_call(&mut client, second), Some(Reply::Accepted));
}

#[test]
fn the_sink_takes_nothing_but_ok_for_success() {
    let first_reply = |parts: &[&[u8]]| reply_to_call(&mut Client::default(), &frame(1, parts));
    for (rest, words) in
        [(&b"\0\0\x02"[..], "FAILED"), (b"\0\0\x04", "2"), (b"\0\x01\0\x04no", "no")]
    {
        let refused = first_reply(&[BOTH, rest]);
        assert!(matches!(refused, Some(Reply::Refused(cause)) if cause.contains(words)));
    }
    assert_eq!(first_reply(&[BOTH]), None);
    let reordered = OTHER_TEXT.replace(r#""OK", "FAILED""#, r#""FAILED", "OK""#);
    assert_eq!(first_reply(&[&answer(1, &reordered), &[0; 3]]), None);
    assert_eq!(reply_to_call(&mut Client::default(), &frame(2, &[BOTH, &[0; 3]])), None);
}

#[test]
fn the_sink_describes_its_protocol_once_to_a_server_that_asks() {
    let mut client = Client::default();
    assert_eq!(reply_to_call(&mut client, &frame(1, &[answer(2, OTHER_TEXT)])), Some(Reply::Again));
    let again = call_with(&mut client, &[]);
    assert!(String::from_utf8_lossy(&again).contains("AvroSourceProtocol"));
    assert_eq!(reply(&mut client, &frame(2, &[answer(2, OTHER_TEXT)])), None);
    let known = frame(3, &[&answer(1, OTHER_TEXT)[..], &[0; 3]]);
    assert_eq!(reply_to_call(&mut client, &known), Some(Reply::Accepted));
}

#[test]
fn a_client_of_another_version_is_asked_for_its_protocol() {
    let mut server = Server::default();
    let Call::Greeting { reply } = only_call(&mut server, &[&greeting(OTHER_HASH, None), APPEND])
    else {
        panic!("its events were taken");
    };
    assert_eq!((&reply[..4], reply[12]), (&[0, 0, 0, 9][..], 4));
    let described = greeting(OTHER_HASH, Some(OTHER_TEXT));
    for parts in [&[&described[..], APPEND][..], &[APPEND]] {
        let Call::Append { events, .. } = only_call(&mut server, parts) else { panic!("refused") };
        let expected = Event { headers: vec![("k".into(), "v".into())], body: b"hi".into() };
        assert_eq!(listed(&events), [expected]);
    }
}

#[test]
fn a_client_with_another_layout_is_refused() {
    let described = greeting(OTHER_HASH, Some(&OTHER_TEXT.replace("bytes", "long")));
    assert!(matches!(
        only_call(&mut Server::default(), &[&described, APPEND]),
        Call::Refused { .. }
    ));
}

#[test]
fn a_ping_gets_the_handshake_alone() {
    let ping = only_call(&mut Server::default(), &[&greeting(FLUME_HASH, None), &[0, 0]]);
    assert!(matches!(ping, Call::Greeting { reply } if reply == frame(9, &[BOTH])));
}

#[test]
fn blocks_may_carry_their_size_and_headers_need_not_be_utf8() {
    let batch = b"\0\x16appendBatch\x01\x10\x01\x06\x02\xff\0\0\x02a\x02\0\x02b\0";
    let call = only_call(&mut Server::default(), &[&greeting(FLUME_HASH, None), batch]);
    let Call::Append { events, .. } = call else { panic!("refused") };
    assert_eq!((events[0].header(0, "\u{fffd}"), events[0].body(1)), (Some(""), &b"b"[..]));
}

#[test]
fn a_call_that_would_decode_to_far_more_than_its_size_is_refused() {
    let batch = |count: i64, event: &dyn Fn(i64, &mut Vec<u8>)| {
        let mut call = b"\0\x16appendBatch".to_vec();
        put_long(&mut call, count);
        (0..count.min(200_000)).for_each(|number| event(number, &mut call));
        call
    };
    let new_name = |number: i64, out: &mut Vec<u8>| {
        out.push(2);
        put_bytes(out, number.to_string().as_bytes());
        out.extend([0; 3]);
    };
    assert!(refusal(&batch(100_000, &new_name)).contains("header names"));
    assert!(refusal(&batch(i64::MAX, &|_, _| {})).contains("ends in the middle"));
    let many_headers = |_, out: &mut Vec<u8>| {
        put_long(out, 70_000);
        out.extend([0; 140_002]);
    };
    assert!(refusal(&batch(1, &many_headers)).contains("65,536 headers"));
}

#[test]
fn a_frame_is_refused_on_its_lengths_alone() {
    for words in [[1, u32::MAX, 0], [1, 1, 1000]] {
        let mut frames = Frames::new(Framing::Netty, 1000);
        at_once(frames.fill(&mut words.map(u32::to_be_bytes).as_flattened())).unwrap();
        assert_eq!(frames.is_ready(), Err(TooLarge));
    }
}
