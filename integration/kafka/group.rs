//! Offsets and rebalances.

use std::time::Duration;

use crate::agents::{EARLIEST, Ends, numbered, reader, sorted, wait_for_all};
use crate::cluster::Cluster;
use crate::peers::need_peers;

#[test]
fn a_clean_restart_repeats_nothing() {
    need_peers!();
    let cluster = Cluster::any();
    let (topic, lines) = (cluster.topic(4), numbered(0..40_000));
    topic.write(&lines);
    let mut agent = reader(&topic, EARLIEST);
    agent.start();
    agent.wait_for_output(1);
    agent.restart();
    topic.wait_for_commit(lines.len());
    assert!(sorted(agent.bodies()) == lines);
}

#[test]
fn nothing_is_committed_while_the_sink_fails_so_a_kill_loses_nothing() {
    need_peers!();
    let cluster = Cluster::any();
    let (topic, lines) = (cluster.topic(2), numbered(0..500));
    topic.write(&lines);
    let mut agent = reader(&topic, EARLIEST);
    agent.block_output();
    agent.start();
    agent.wait_for_log("reading 2 partition(s)");
    std::thread::sleep(Duration::from_secs(2));
    agent.kill();
    assert_eq!(topic.committed(), None);
    agent.unblock_output();
    agent.start();
    wait_for_all(&lines, || agent.bodies());
}

#[test]
fn records_that_expire_unread_are_warned_of_and_the_rest_are_read() {
    need_peers!();
    let cluster = Cluster::mocked(1);
    let topic = cluster.topic(1);
    let mut agent = reader(&topic, "");
    agent.start();
    topic.wait_for_commit(0);
    agent.stop();
    // The mock keeps 5 MiB of a partition.
    let lines: Vec<String> = numbered(0..80).iter().map(|line| line.repeat(10_000)).collect();
    topic.write(&lines);
    agent.start();
    topic.wait_for_commit(lines.len());
    assert!(agent.bodies() == topic.read("%s"));
    agent.wait_for_log("may have expired unread");
}

#[test]
fn a_channel_that_stays_full_costs_neither_the_membership_nor_a_repeat() {
    need_peers!();
    let cluster = Cluster::any();
    let (topic, lines) = (cluster.topic(6), numbered(0..30_000));
    topic.write(&lines);
    let mut agent =
        reader(&topic, &format!("{EARLIEST}\nkafka.consumer.max.poll.interval.ms = 10000"));
    agent.block_output();
    agent.start();
    agent.wait_for_log("reading 6 partition(s)");
    std::thread::sleep(Duration::from_secs(13));
    agent.unblock_output();
    topic.wait_for_commit(lines.len());
    assert!(sorted(agent.bodies()) == lines);
    assert_eq!(agent.log().matches("reading 6").count(), 1);
}

fn a_stuck_agent_hands_over_what_it_has_not_delivered(assignor: &str) {
    need_peers!();
    let cluster = Cluster::any();
    let (topic, lines) = (cluster.topic(4), numbered(0..20_000));
    topic.write(&lines[..10_000]);
    let keys = format!(
        "{EARLIEST}\nkafka.consumer.partition.assignment.strategy = org.apache.kafka.clients.consumer.{assignor}"
    );
    let (mut stuck, mut healthy) = (reader(&topic, &keys), reader(&topic, &keys));
    stuck.block_output();
    stuck.start();
    stuck.wait_for_log("reading 4 partition(s)");
    healthy.start();
    healthy.wait_for_log("reading 2 partition(s)");
    healthy.wait_for_output(1);
    topic.write(&lines[10_000..]);
    stuck.kill();
    wait_for_all(&lines, || healthy.bodies());
}

#[test]
fn an_eager_rebalance_loses_nothing() {
    a_stuck_agent_hands_over_what_it_has_not_delivered("RangeAssignor");
}

#[test]
fn a_cooperative_rebalance_loses_nothing() {
    a_stuck_agent_hands_over_what_it_has_not_delivered("CooperativeStickyAssignor");
}

#[test]
fn an_agent_that_was_stuck_through_a_rebalance_reads_on_afterwards() {
    need_peers!();
    let cluster = Cluster::any();
    let (topic, lines) = (cluster.topic(4), numbered(0..20_000));
    topic.write(&lines);
    let (mut stuck, mut passing) = (reader(&topic, EARLIEST), reader(&topic, EARLIEST));
    stuck.block_output();
    passing.block_output();
    stuck.start();
    stuck.wait_for_log("reading 4 partition(s)");
    passing.start();
    stuck.wait_for_log("reading 2 partition(s)");
    passing.stop();
    stuck.unblock_output();
    wait_for_all(&lines, || stuck.bodies());
    topic.wait_for_commit(lines.len());
}
