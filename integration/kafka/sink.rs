//! The sink: what its records hold, and where they go.

use serde_json::json;

use crate::agents::{Ends, numbered, sorted, writer};
use crate::cluster::Cluster;
use crate::gate::{Gate, Rules};
use crate::peers::need_peers;

/// What Kafka's `Utils.murmur2` gives on a JDK, for each prefix of `KEY` and 12 partitions.
const JAVA_PARTITIONS: &[usize] =
    &[9, 3, 1, 3, 2, 8, 7, 4, 11, 6, 2, 9, 11, 9, 2, 0, 8, 6, 4, 0, 7, 8, 8, 9, 5, 10, 0, 1, 2];
const KEY: &str = "user-42/größe/中文😀.0123456789";

#[test]
fn lines_arrive_once_and_in_order_with_each_compression() {
    need_peers!();
    let (cluster, lines) = (Cluster::any(), numbered(0..20_000));
    for codec in ["none", "gzip", "snappy", "lz4", "zstd"] {
        let topic = cluster.topic(1);
        let mut agent = writer(&topic, &format!("kafka.producer.compression.type = {codec}"));
        agent.feed(&lines);
        agent.start();
        topic.wait_for(lines.len(), "%s");
        agent.restart();
        agent.feed(&["last"]);
        let records = topic.wait_for(lines.len() + 1, "%s");
        assert!(records[..lines.len()] == lines && records[lines.len()..] == ["last"], "{codec}");
    }
}

#[test]
fn keys_land_on_the_partitions_that_java_picks() {
    need_peers!();
    let cluster = Cluster::any();
    let topic = cluster.topic(12);
    let keys: Vec<String> =
        (0..JAVA_PARTITIONS.len()).map(|length| KEY.chars().take(length).collect()).collect();
    let mut agent = writer(&topic, "");
    agent.feed(&keys.iter().map(|key| format!("key={key} body")).collect::<Vec<_>>());
    agent.start();
    let expected = keys.iter().zip(JAVA_PARTITIONS).map(|(key, place)| format!("{key} {place}"));
    assert_eq!(sorted(topic.wait_for(keys.len(), "%k %p")), sorted(expected.collect()));
}

#[test]
fn headers_set_the_partition_time_key_and_record_headers() {
    need_peers!();
    let cluster = Cluster::any();
    let topic = cluster.topic(3);
    let keys = "partitionIdHeader = partition\ndefaultPartitionId = 1
        timestampHeader = timestamp\nheader.key = sender\nheader.absent = never";
    let now = millrace_core::now_millis();
    let lines = [format!("time={now} plain"), format!("key=k partition=2 time={} full", now - 5)];
    let mut agent = writer(&topic, keys);
    agent.feed(&lines);
    agent.start();
    let expected = json!([
        { "partition": 1, "timestamp": now, "key": null, "value": lines[0], "headers": [] },
        { "partition": 2, "timestamp": now - 5, "key": "k", "value": lines[1], "headers": [["sender", "k"]] },
    ]);
    assert_eq!(topic.read_with_python(2), expected);
}

#[test]
fn the_flume_event_format_carries_the_headers() {
    need_peers!();
    let cluster = Cluster::any();
    let topic = cluster.topic(1);
    let mut agent = writer(&topic, "useFlumeEventFormat = true");
    agent.feed(&["key=k hi"]);
    agent.start();
    assert_eq!(topic.read_with_python(1)[0]["value"], "\x02\x06key\x02k\0\x10key=k hi");
}

#[test]
fn the_topic_comes_from_its_header_or_from_escapes_unless_that_is_turned_off() {
    need_peers!();
    let cluster = Cluster::any();
    let (fixed, named) = (cluster.topic(1), cluster.topic(1));
    let escaped = cluster.topic_called(&format!("{}.web.1970", fixed.name), 1);
    let lines = [format!("topic={} one", named.name), "key=web time=5 two".to_owned()];
    let keys =
        [format!("kafka.topic = {}.%{{key}}.%Y", fixed.name), "allowTopicOverride = false".into()];
    let _agents = keys.map(|keys| {
        let mut agent = writer(&fixed, &keys);
        agent.feed(&lines);
        agent.start();
        agent
    });
    assert_eq!(fixed.wait_for(2, "%s"), lines);
    assert_eq!(named.wait_for(1, "%s"), lines[..1]);
    assert_eq!(escaped.wait_for(1, "%s"), lines[1..]);
}

#[test]
fn an_event_that_cannot_be_a_record_is_a_dead_letter_and_the_rest_flow() {
    need_peers!();
    let cluster = Cluster::any();
    let topic = cluster.topic(1);
    let mut agent =
        writer(&topic, "partitionIdHeader = partition\nkafka.producer.max.request.size = 2000");
    let large = "x".repeat(3000);
    agent.feed(&["first", "topic=a/b bad", "topic= empty", "partition=-1 bad", &large, "last"]);
    agent.start();
    assert_eq!(topic.wait_for(2, "%s"), ["first", "last"]);
    let letters = agent.wait_for_dead_letters(4);
    let reasons: Vec<_> = letters.iter().map(|letter| &letter["reason"]).collect();
    assert_eq!(reasons, ["invalid_topic", "invalid_topic", "invalid_partition", "too_large"]);
    assert_eq!(letters[3]["body"], large);
}

#[test]
fn only_the_records_that_the_broker_refuses_by_themselves_are_dead_letters() {
    need_peers!();
    let cluster = Cluster::mocked(1);
    let topic = cluster.topic(1);
    let gate = Gate::open(&cluster, Rules { largest_request: Some(3000), ..Rules::default() });
    let mut agent = writer(&gate.before(&topic), "");
    let (good, large) = (numbered(0..900), "x".repeat(4000));
    for (part, bad) in good.chunks(300).zip(["POISON 1", &large, "POISON 2"]) {
        agent.feed(&part[..150]);
        agent.feed(&[bad]);
        agent.feed(&part[150..]);
    }
    agent.start();
    let letters = agent.wait_for_dead_letters(3);
    assert_eq!(sorted(topic.wait_for(good.len(), "%s")), good);
    let bodies = letters.iter().map(|letter| letter["body"].as_str().unwrap().to_owned());
    assert_eq!(sorted(bodies.collect()), ["POISON 1", "POISON 2", &large]);
}

#[test]
fn events_for_a_missing_partition_wait_aside_over_a_restart_while_others_flow() {
    need_peers!();
    let cluster = Cluster::any();
    let (topic, wider) = (cluster.topic(1), cluster.topic(8));
    let mut agent = writer(&topic, "partitionIdHeader = partition");
    agent.feed(&["partition=7 early"]);
    agent.feed(&numbered(0..3000));
    agent.start();
    assert_eq!(topic.wait_for(3000, "%s"), numbered(0..3000));
    agent.wait_for_log("partition 7");
    agent.stop();
    agent.set_conf(&agent.scratch.read("flume.conf").replace(&topic.name, &wider.name));
    agent.start();
    millrace_test_support::wait_until("the event that waited", || {
        wider.read("%p %s").contains(&"7 partition=7 early".to_owned())
    });
    assert!(agent.dead_letters().is_empty());
}
