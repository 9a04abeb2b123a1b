//! What must hold for any bytes at all. The seeded tests and the fuzz targets both call these.

use std::io::Cursor;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use millrace_core::event::{Event, Events};
use millrace_rpc::call::{Call, Reply, Requester, Responder};
use millrace_rpc::frames::{Frame, Frames, Framing};
use millrace_rpc::zlib::Zlib;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

const LIMIT: usize = 1 << 20;

/// For work on bytes in memory, which never waits.
pub fn at_once<T>(work: impl Future<Output = T>) -> T {
    match pin!(work).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(result) => result,
        Poll::Pending => panic!("it waits"),
    }
}

/// The serial number and payload of each frame before the first that is cut short or too large.
pub fn split(framing: Framing, stream: &[u8], read_size: usize) -> Vec<(u32, Vec<u8>)> {
    let (mut frames, mut found) = (Frames::new(framing, LIMIT), Vec::new());
    for mut piece in stream.chunks(read_size) {
        while at_once(frames.fill(&mut piece)).unwrap() {
            loop {
                match frames.is_ready() {
                    Ok(true) => found.extend(frames.take(|it| (it.serial, it.payload.to_vec()))),
                    Ok(false) => break,
                    Err(_) => return found,
                }
            }
        }
    }
    found
}

pub fn calls<R: Responder>(server: &mut R, stream: &[u8]) -> Vec<Call> {
    let frames = split(R::FRAMING, stream, usize::MAX);
    frames.iter().map(|(serial, payload)| server.read(Frame { serial: *serial, payload })).collect()
}

pub fn reply(client: &mut dyn Requester, stream: &[u8]) -> Option<Reply> {
    let (serial, payload) = split(client.framing(), stream, usize::MAX).pop()?;
    client.read_reply(Frame { serial, payload: &payload }).ok()
}

pub fn call_with(client: &mut dyn Requester, batches: &[Events]) -> Vec<u8> {
    let (mut encoded, mut call) = (Vec::new(), Vec::new());
    for events in batches {
        (0..events.len()).for_each(|row| client.write_event(events, row, &mut encoded));
    }
    client.write_call(batches.iter().map(Events::len).sum(), &encoded, &mut call);
    call
}

/// With their headers sorted.
pub fn listed(batches: &[Events]) -> Vec<Event> {
    let each = batches.iter().flat_map(|events| (0..events.len()).map(|row| events.event(row)));
    let mut events: Vec<Event> = each.collect();
    events.iter_mut().for_each(|event| event.headers.sort());
    events
}

/// Events survive a hop, and the sender can tell the two answers apart.
pub fn events_survive<R: Responder, C: Requester>(client: impl Fn() -> C, sent: &[Events]) {
    let (mut lucky, mut unlucky) = (client(), client());
    let call = call_with(&mut lucky, sent);
    call_with(&mut unlucky, sent);
    let [Call::Append { events, if_safe, if_not }] = &calls(&mut R::default(), &call)[..] else {
        panic!("the call was not understood");
    };
    assert_eq!(listed(events), listed(sent));
    assert_eq!(reply(&mut lucky, if_safe), Some(Reply::Accepted));
    assert!(matches!(reply(&mut unlucky, if_not), Some(Reply::Refused(_))));
}

/// Neither end panics, the size of reads makes no difference, and what decodes can be sent on.
pub fn any_stream_is_handled<R: Responder, C: Requester>(client: impl Fn() -> C, stream: &[u8]) {
    let frames = split(R::FRAMING, stream, usize::MAX);
    assert_eq!(split(R::FRAMING, stream, 1 + stream.len() % 23), frames);
    let (mut server, mut sender) = (R::default(), client());
    // Few streams frame correctly, so the whole is tried as a payload too.
    let payloads = frames.iter().map(|(_, payload)| &payload[..]);
    for (serial, payload) in (1..).zip(payloads.chain([stream])) {
        call_with(&mut sender, &[]);
        let _ = sender.read_reply(Frame { serial, payload });
        if let Call::Append { events, .. } = server.read(Frame { serial, payload }) {
            events_survive::<R, C>(&client, &events);
        }
    }
}

pub fn deflate(pieces: &[&[u8]], level: u32) -> Vec<u8> {
    let mut deflated = Cursor::new(Vec::new());
    let mut stream = Zlib::new(&mut deflated, level);
    for piece in pieces {
        at_once(stream.write_all(piece)).and_then(|()| at_once(stream.flush())).unwrap();
    }
    deflated.into_inner()
}

pub fn inflate(deflated: &[u8]) -> Option<Vec<u8>> {
    let mut inflated = Vec::new();
    at_once(Zlib::new(deflated, 0).take(LIMIT as u64).read_to_end(&mut inflated)).ok()?;
    Some(inflated)
}

/// Inflating them does not panic, and deflating them can be undone.
pub fn any_bytes_pass_through_zlib(bytes: &[u8]) {
    inflate(bytes);
    let (first, second) = bytes.split_at(bytes.len() / 3);
    assert_eq!(inflate(&deflate(&[first, second], bytes.len() as u32 % 10)).unwrap(), bytes);
}
