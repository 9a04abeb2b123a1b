//! Thrift's calls and replies, laid out as Java lays them out.

use millrace_rpc::call::{Call, Reply};
use millrace_rpc::thrift::{Client, Protocol, Server};

use crate::properties::{call_with, calls, reply};

fn frame(parts: &[&[u8]]) -> Vec<u8> {
    let payload = parts.concat();
    [&(payload.len() as u32).to_be_bytes()[..], &payload].concat()
}

fn first_reply(protocol: Protocol, parts: &[&[u8]]) -> Option<Reply> {
    let mut client = Client::new(protocol);
    call_with(&mut client, &[]);
    reply(&mut client, &frame(parts))
}

fn body_or_refusal(parts: &[&[u8]]) -> String {
    match calls(&mut Server, &frame(parts)).pop().unwrap() {
        Call::Append { events, .. } => events[0].body_text(0).into_owned(),
        Call::Refused { cause, .. } => cause.to_string(),
        Call::Greeting { .. } => unreachable!(),
    }
}

#[test]
fn the_sink_takes_flumes_replies_and_nothing_but_ok_for_success() {
    let compact = |rest| first_reply(Protocol::Compact, &[b"\x82\x41\x01\x0bappendBatch", rest]);
    let head = b"\x80\x01\0\x02\0\0\0\x0bappendBatch\0\0\0\x01\x08\0\0";
    let binary = |status: i32| first_reply(Protocol::Binary, &[head, &status.to_be_bytes(), &[0]]);
    assert_eq!([compact(&[5, 0, 0, 0]), binary(0)], [const { Some(Reply::Accepted) }; 2]);
    let exception = first_reply(Protocol::Compact, &[b"\x82\x61\x01\0\x18\x02no\x15\x0c\0"]);
    for refused in [compact(&[5, 0, 2, 0]), binary(1), binary(2), binary(3), exception] {
        assert!(matches!(refused, Some(Reply::Refused(_))), "{refused:?}");
    }
    assert_eq!(compact(&[0]), None);
    assert_eq!(first_reply(Protocol::Compact, &[b"\x82\x41\x02\x0bappendBatch\x05\0\0\0"]), None);
}

#[test]
fn unknown_fields_are_skipped_and_the_old_binary_head_is_read() {
    let unknown = b"\x31\x19\x21\x01\x02\x1c\x16\x80\x01\0\x1b\x01\x83\x01k\x07";
    assert_eq!(
        body_or_refusal(&[b"\x82\x21\x01\x06append\x1c", unknown, b"\x08\x04\x02hi\0\0"]),
        "hi"
    );
    let event = b"\x0c\0\x01\x0b\0\x02\0\0\0\x02hi\0\0";
    assert_eq!(body_or_refusal(&[b"\0\0\0\x06append\x01\0\0\0\x01", event]), "hi");
}

#[test]
fn a_bad_call_is_refused_with_its_cause() {
    let append = |rest: &[u8]| body_or_refusal(&[b"\x82\x21\x01\x06append", rest]);
    assert!(append(&[0x1c; 100_000]).contains("nested"));
    assert!(append(b"\x1c\0\0").contains("lacks its body"));
    assert!(append(b"\0").contains("lacks its events"));
    assert!(append(b"\x29\xf1\xff\xff\xff\xff\x07").contains("ends in the middle"));
    assert!(body_or_refusal(&[b"\x82\x21\x01\x03Log\0"]).contains("other than `append`"));
}
