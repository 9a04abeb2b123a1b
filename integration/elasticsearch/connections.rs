//! Hosts that fail, and servers of every version.

use std::time::Duration;

use millrace_test_support::{BulkMock, MockOptions, Reply, wait_until};
use serde_json::json;

use crate::{bodies, numbered, ship, wait_until_settled};

#[test]
fn each_version_is_sent_only_what_it_takes() {
    let with_ttl = json!({"_index": "flume", "_type": "t", "_ttl": "7200000"});
    let (with_type, bare) = (json!({"_index": "flume", "_type": "t"}), json!({"_index": "flume"}));
    let versions = [
        ("1.7.6", &with_ttl),
        ("2.4.6", &with_ttl),
        ("5.6.16", &with_type),
        ("6.8.23", &with_type),
        ("7.17.0", &bare),
        ("8.15.0", &bare),
        ("9.1.0", &bare),
        ("opensearch-1.3.20", &bare),
        ("opensearch-2.19.1", &bare),
        ("opensearch-3.5.0", &bare),
    ];
    for (version, action) in versions {
        let mock = BulkMock::with(MockOptions { version, ..Default::default() });
        let _agent = ship(&mock.url(), "indexType = t\nttl = 2h", "a\n");
        assert_eq!(&mock.wait_for_documents(1)[0].action, action, "{version}");
    }
}

#[test]
fn hosts_take_turns_and_each_is_asked_its_version() {
    let mocks = ["6.8.23", "8.15.0"]
        .map(|version| BulkMock::with(MockOptions { version, ..Default::default() }));
    let agent = ship(
        &format!("{}, {}", mocks[0].address(), mocks[1].address()),
        "batchSize = 7",
        &numbered(100),
    );
    wait_until_settled(&agent);
    assert_eq!(bodies(&[mocks[0].documents(), mocks[1].documents()].concat()), numbered(100));
    for mock in mocks {
        assert_eq!(
            mock.bulk_requests().iter().map(|request| request.documents.len()).max(),
            Some(7)
        );
    }
}

#[test]
fn a_server_that_never_answers_times_out_and_the_next_takes_over() {
    let (silent, broken, healthy) = (BulkMock::start(), BulkMock::start(), BulkMock::start());
    silent.on_bulk(|_| Reply::Silence);
    broken.on_request(|_| Reply::HangUp);
    let hosts = format!("{},{},{}", silent.url(), broken.url(), healthy.url());
    let agent = ship(&hosts, "requestTimeout = 1000", &numbered(500));
    wait_until_settled(&agent);
    assert_eq!(bodies(&healthy.documents()), numbered(500));
    assert!(agent.log().contains("no answer within 1000 ms"));
}

#[test]
fn the_batch_shrinks_when_the_server_hangs_up_in_mid_upload() {
    let mock = BulkMock::with(MockOptions { hangs_up_above_bytes: 3000, ..Default::default() });
    let agent = ship(&mock.url(), "", &numbered(300));
    wait_until_settled(&agent);
    assert_eq!(bodies(&mock.documents()), numbered(300));
}

#[test]
fn one_event_that_always_breaks_the_connection_does_not_stop_the_others() {
    let mock = BulkMock::with(MockOptions { hangs_up_above_bytes: 100_000, ..Default::default() });
    let agent =
        ship(&mock.url(), "holdTimeout = 1", &format!("{}\n{}", "x".repeat(200_000), numbered(10)));
    assert_eq!(bodies(&mock.wait_for_documents(10)), numbered(10));
    assert_eq!(agent.wait_for_dead_letters(1)[0]["reason"], "request_interrupted");
}

#[test]
fn four_requests_are_in_flight_unless_ids_come_from_a_header() {
    for (keys, lanes) in [("", 4), ("idHeader = id", 1), ("concurrentRequests = 2", 2)] {
        let mock = BulkMock::start();
        mock.on_bulk(|_| Reply::Silence);
        let _agent = ship(&mock.url(), &format!("batchSize = 10\n{keys}"), &numbered(100));
        wait_until("the requests", || mock.bulk_requests().len() >= lanes);
        std::thread::sleep(Duration::from_millis(200));
        assert_eq!(mock.bulk_requests().len(), lanes, "{keys}");
    }
}

#[test]
fn a_request_stays_within_4_mib_however_much_escaping_adds() {
    let mock = BulkMock::start();
    let _agent = ship(&mock.url(), "", &format!("{}\n", "\u{1}".repeat(20_000)).repeat(60));
    assert_eq!(mock.wait_for_documents(60).len(), 60);
    assert!(mock.bulk_requests().iter().all(|request| request.body_bytes <= 4 << 20));
}

#[test]
fn gzip_and_the_pipeline_reach_a_server_behind_a_path() {
    let mock = BulkMock::start();
    let _agent = ship(&format!("{}/es", mock.url()), "compression = gzip\npipeline = a&b", "a\n");
    assert_eq!(bodies(&mock.wait_for_documents(1)), "a\n");
    let request = &mock.bulk_requests()[0];
    assert_eq!(request.header("content-encoding"), Some("gzip"));
    assert!(
        request.target.starts_with("/es/_bulk?") && request.target.ends_with("&pipeline=a%26b"),
        "{request:?}"
    );
}
