//! The source: what its events hold, and where it starts.

use serde_json::json;

use crate::agents::{EARLIEST, Ends, numbered, reader, sorted, wait_for_all};
use crate::cluster::Cluster;
use crate::peers::need_peers;

/// `{a=1, b=2} body` with its headers in the order of their names.
fn tidy(line: &str) -> String {
    let (headers, body) = line[1..].split_once("} ").unwrap();
    format!("{} | {body}", sorted(headers.split(", ").map(str::to_owned).collect()).join(" "))
}

#[test]
fn an_event_says_where_its_record_was() {
    need_peers!();
    let cluster = Cluster::any();
    let (topic, now) = (cluster.topic(2), millrace_core::now_millis());
    let headers = json!([["from", "old"], ["from", "new"], ["other", "x"]]);
    let records = json!([
        { "partition": 1, "timestamp": now, "value": "plain" },
        { "partition": 1, "timestamp": now + 1, "key": "k\u{ff}", "value": "x".repeat(200), "headers": headers },
        { "partition": 1, "timestamp": now + 2, "key": "gone", "value": null },
    ]);
    topic.write_with_python("gzip", &records);
    let mut agent = reader(&topic, &format!("{EARLIEST}\ntopicHeader = t\nheader.sender = from"));
    agent.start();
    let lines: Vec<String> = agent.wait_for_output(3).iter().map(|line| tidy(line)).collect();
    let (name, long) = (&topic.name, "x".repeat(200));
    let expected = [
        format!("offset=0 partition=1 t={name} timestamp={now} | plain"),
        format!(
            "key=k\u{fffd} offset=1 partition=1 sender=new t={name} timestamp={} | {long}",
            now + 1
        ),
        format!("key=gone offset=2 partition=1 t={name} timestamp={} | ", now + 2),
    ];
    assert_eq!(lines, expected);
}

#[test]
fn every_compression_is_read_and_no_header_name_does_harm() {
    need_peers!();
    let cluster = Cluster::any();
    let (topic, lines) = (cluster.topic(1), numbered(0..4000));
    for (codec, part) in ["gzip", "snappy", "lz4", "zstd"].into_iter().zip(lines.chunks(1000)) {
        use std::os::unix::ffi::OsStrExt;
        let mut kcat = std::process::Command::new("kcat");
        kcat.args(["-P", "-b", &topic.brokers, "-t", &topic.name, "-z", codec, "-H"]);
        kcat.arg(std::ffi::OsStr::from_bytes(b"\xff\xfe=1"));
        crate::peers::run(&mut kcat, part.join("\n").as_bytes());
    }
    let mut agent = reader(&topic, &format!("{EARLIEST}\nheader.a = b"));
    agent.start();
    agent.wait_for_output(lines.len());
    assert!(agent.bodies() == lines);
}

#[test]
fn a_flume_event_keeps_its_headers_and_anything_else_is_a_dead_letter() {
    need_peers!();
    let cluster = Cluster::any();
    let (topic, now) = (cluster.topic(1), millrace_core::now_millis());
    let event = "\x06\x12timestamp\x027\x06key\x06old\x0atopic\x02t\0\x04hi";
    let values = ["plain text", event, "\0\0\0\0\x07framed", "\0\x06bye", "\x02"];
    let records = values.map(|value| json!({ "key": "new", "timestamp": now, "value": value }));
    topic.write_with_python("none", &json!(records));
    let mut agent = reader(&topic, &format!("{EARLIEST}\nuseFlumeEventFormat = true"));
    agent.start();
    topic.wait_for_commit(values.len());
    let lines: Vec<String> = agent.output().iter().map(|line| tidy(line)).collect();
    let second = format!("key=new offset=3 partition=0 timestamp={now} topic={} | bye", topic.name);
    assert_eq!(lines, ["key=new offset=1 partition=0 timestamp=7 topic=t | hi", &second]);
    let bodies: Vec<_> = agent.dead_letters().iter().map(|letter| letter["body"].clone()).collect();
    assert_eq!(bodies, [values[0], values[2], values[4]]);
}

#[test]
fn a_new_group_starts_at_the_end_and_a_kill_does_not_move_that_end() {
    need_peers!();
    let cluster = Cluster::any();
    let (topic, lines) = (cluster.topic(3), numbered(100..200));
    topic.write(&numbered(0..100));
    let mut agent = reader(&topic, "");
    agent.start();
    topic.wait_for_commit(100);
    agent.kill();
    topic.write(&lines);
    agent.start();
    wait_for_all(&lines, || agent.bodies());
}

#[test]
fn a_pattern_is_java_s_and_a_new_topic_is_read_from_its_beginning() {
    need_peers!();
    let cluster = Cluster::any();
    let group = cluster.topic(1);
    let topic = |suffix: &str| cluster.topic_called(&format!("{}.{suffix}", group.name), 1);
    let (old, longer, excluded) = (topic("1"), topic("1x"), topic("0"));
    let pattern = format!(r"\\Q{}.\\E[\\d&&[^0]]++", group.name);
    let keys = format!("kafka.topics.regex = {pattern}\nkafka.consumer.metadata.max.age.ms = 500");
    let mut agent = reader(&group, &keys);
    agent.start();
    agent.wait_for_log("reading 1 partition(s)");
    for unwanted in [&group, &longer, &excluded] {
        unwanted.write(&["unwanted".to_owned()]);
    }
    let lines = numbered(0..2);
    old.write(&lines[..1]);
    topic("22").write(&lines[1..]);
    wait_for_all(&lines, || agent.bodies());
}
