//! The channel, with both of its ends and with only one.

use serde_json::json;

use crate::agents::{Ends, FILES, TAIL, numbered, sorted, wait_for_all, with_channel};
use crate::cluster::Cluster;
use crate::peers::need_peers;

#[test]
fn events_pass_through_with_their_headers_and_gain_none() {
    need_peers!();
    let cluster = Cluster::any();
    let topic = cluster.topic(1);
    let mut agent = with_channel(&topic, &[TAIL, FILES], "");
    agent.feed(&["topic=elsewhere one", "key=k two", "three"]);
    agent.start();
    let expected = ["{topic=elsewhere} topic=elsewhere one", "{key=k} key=k two", "{} three"];
    assert_eq!(agent.wait_for_output(3), expected);
    let record = &topic.read_with_python(2)[1];
    assert_eq!(record["key"], "k");
    assert_eq!(record["value"], "\x02\x06key\x02k\0\x12key=k two");
    topic.wait_for_commit(3);
}

#[test]
fn plain_records_of_other_producers_are_events() {
    need_peers!();
    let cluster = Cluster::any();
    let topic = cluster.topic(1);
    topic.write_with_python("none", &json!([{ "key": "k", "value": "one" }, { "value": "two" }]));
    let mut agent = with_channel(&topic, &[FILES], "parseAsFlumeEvent = false");
    agent.start();
    assert_eq!(agent.wait_for_output(2), ["{key=k} one", "{} two"]);
}

#[test]
fn an_agent_without_a_sink_only_writes_and_leaves_every_partition_to_the_others() {
    need_peers!();
    let cluster = Cluster::any();
    let (topic, lines) = (cluster.topic(4), numbered(0..20_000));
    let mut front = with_channel(&topic, &[TAIL], "");
    let mut back = with_channel(&topic, &[FILES], "");
    front.feed(&lines);
    front.start();
    back.start();
    topic.wait_for_commit(lines.len());
    assert!(sorted(back.bodies()) == lines);
    front.stop();
    assert!(!front.log().contains("partition(s)") && !front.log().contains("no sink drains"));
}

#[test]
fn events_that_cannot_be_read_again_outlast_a_stop_during_an_outage() {
    need_peers!();
    let cluster = Cluster::mocked(1);
    let topic = cluster.topic(2);
    let command = "a1.sources = r1\na1.sources.r1.type = exec\na1.sources.r1.channels = c1
        a1.sources.r1.command = cat @DIR@/in.log\n";
    let mut agent = with_channel(&topic, &[command, FILES], "");
    let lines = numbered(0..1000);
    agent.feed(&lines);
    cluster.outage(|| {
        agent.start();
        agent.wait_for_log("cannot reach Kafka");
        agent.stop();
    });
    agent.scratch.write("in.log", "");
    agent.start();
    wait_for_all(&lines, || agent.bodies());
}
