//! The HTTP source, on the wire.

use serde_json::json;

use crate::rig::{HTTP, Rig, ask, post, read_all};

fn statuses(answers: &str) -> Vec<&str> {
    answers.split("HTTP/1.1 ").skip(1).map(|answer| &answer[..3]).collect()
}

#[test]
fn one_connection_outlives_the_requests_that_are_refused() {
    let rig = Rig::start(&[HTTP]);
    let requests = [
        &post("/", "[{body: a}]"),
        &post("/", "[{body: lost}, {"),
        "TRACE / HTTP/1.1\r\nHost: a\r\n\r\n",
        "DELETE / HTTP/1.1\r\nHost: a\r\n\r\n",
        "POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n5\r\n[{bod\r\n6\r\ny: b}]\r\n0\r\n\r\n",
    ];
    assert_eq!(statuses(&rig.exchange(requests.concat())), ["200", "400", "403", "405", "200"]);
    assert_eq!(rig.bodies(2), ["a", "b"]);
}

#[test]
fn a_full_channel_gives_503_and_keeps_nothing_of_that_request() {
    let mut rig = Rig::start_blocked(&[HTTP, "a1.channels.c1.keep-alive = 0"]);
    let answers = rig.exchange(post("/", "[{body: a}]") + &post("/", "[{body: refused}]"));
    assert_eq!(statuses(&answers), ["200", "503"]);
    rig.mock.heal();
    millrace_test_support::wait_until("room", || {
        statuses(&rig.exchange(post("/", "[{body: b}]"))) == ["200"]
    });
    rig.agent.stop();
    assert_eq!(rig.bodies(2), ["a", "b"]);
}

#[test]
fn a_body_that_is_too_large_is_refused_before_it_is_sent() {
    let rig = Rig::start(&[HTTP, "maxRequestBytes = 10"]);
    let announced = "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 99999999999\r\n\r\n";
    assert_eq!(ask(&rig.connect(), announced), "HTTP/1.1 413 Payload Too Large");
    let chunked =
        "POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\nb\r\n[{body: b}]\r\n";
    assert_eq!(ask(&rig.connect(), chunked), "HTTP/1.1 413 Payload Too Large");
    assert_eq!(statuses(&rig.exchange(post(&"/a".repeat(20_000), ""))), ["431"]);
}

#[test]
fn a_blob_that_breaks_off_is_no_event() {
    let mut rig = Rig::start(&[HTTP, "handler = org.apache.flume.source.http.BLOBHandler"]);
    rig.exchange(post("/", "whole body").strip_suffix(" body").unwrap());
    assert_eq!(statuses(&rig.exchange(post("/?a=1", "blob"))), ["200"]);
    rig.agent.stop();
    assert_eq!(rig.events(1), [json!({"body": "blob", "a": "1"})]);
}

#[test]
fn a_morphline_blob_is_cut_where_the_conf_says() {
    let handler =
        "handler = org.apache.flume.sink.solr.morphline.BlobHandler\nhandler.maxBlobLength = 4";
    let rig = Rig::start(&[HTTP, handler]);
    assert_eq!(statuses(&rig.exchange(post("/", "abcdefg"))), ["200"]);
    assert_eq!(rig.bodies(1), ["abcd"]);
}

#[test]
fn a_silent_client_is_let_go() {
    let rig = Rig::start(&[HTTP, "ServerConnector.idleTimeout = 300"]);
    assert_eq!(read_all(&rig.connect()), "");
    let unfinished = "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\n[";
    assert_eq!(ask(&rig.connect(), unfinished), "HTTP/1.1 408 Request Timeout");
}
