//! Brokers that fail, and come back.

use millrace_kafka::rdkafka::types::{RDKafkaApiKey, RDKafkaRespErr as Fault};

use crate::agents::{EARLIEST, Ends, numbered, reader, sorted, under, wait_for_all, writer};
use crate::cluster::Cluster;
use crate::peers::need_peers;

#[test]
fn the_sink_names_an_outage_and_loses_nothing_to_a_kill_during_it() {
    need_peers!();
    let cluster = Cluster::mocked(3);
    let (topic, lines) = (cluster.topic(6), numbered(0..6000));
    let mut agent = writer(&topic, "");
    agent.feed(&lines[..2000]);
    agent.start();
    topic.wait_for(2000, "%s");
    cluster.outage(|| {
        agent.feed(&lines[2000..]);
        agent.wait_for_log("cannot reach Kafka: 127.0.0.1");
        agent.kill();
        agent.start();
    });
    wait_for_all(&lines, || topic.read("%s"));
    assert!(agent.dead_letters().is_empty());
}

#[test]
fn errors_of_the_cluster_are_retried_and_make_no_dead_letter() {
    need_peers!();
    let cluster = Cluster::mocked(1);
    let (topic, lines) = (cluster.topic(2), numbered(0..5000));
    let faults = [
        Fault::RD_KAFKA_RESP_ERR_NOT_ENOUGH_REPLICAS,
        Fault::RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED,
        Fault::RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION,
        Fault::RD_KAFKA_RESP_ERR_UNKNOWN,
        Fault::RD_KAFKA_RESP_ERR__TRANSPORT,
        Fault::RD_KAFKA_RESP_ERR_KAFKA_STORAGE_ERROR,
    ];
    cluster.mock().request_errors(RDKafkaApiKey::Produce, &faults);
    let mut agent = writer(&topic, "");
    agent.feed(&lines);
    agent.start();
    wait_for_all(&lines, || topic.read("%s"));
    assert!(agent.dead_letters().is_empty());
}

#[test]
fn an_idempotent_producer_that_gives_up_is_replaced() {
    need_peers!();
    let cluster = Cluster::mocked(1);
    let (topic, lines) = (cluster.topic(1), numbered(0..3000));
    let fatal = [Fault::RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED];
    cluster.mock().request_errors(RDKafkaApiKey::InitProducerId, &fatal);
    let mut agent = writer(&topic, "kafka.producer.enable.idempotence = true");
    agent.feed(&lines);
    agent.start();
    assert_eq!(sorted(topic.wait_for(lines.len(), "%s")), lines);
}

#[test]
fn a_missing_topic_holds_the_sink_until_it_is_there() {
    need_peers!();
    let cluster = Cluster::mocked(1);
    let (topic, lines) = (cluster.topic(1), numbered(0..500));
    let set = |fault| cluster.mock().topic_error(&topic.name, fault).unwrap();
    set(Fault::RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART);
    let mut agent = writer(&topic, "");
    agent.feed(&lines);
    agent.start();
    agent.wait_for_log(&format!("Kafka does not take records for topic {}", topic.name));
    set(Fault::RD_KAFKA_RESP_ERR_NO_ERROR);
    assert_eq!(topic.wait_for(lines.len(), "%s"), lines);
}

#[test]
fn a_failover_group_moves_to_another_cluster() {
    need_peers!();
    let (first, second) = (Cluster::mocked(1), Cluster::mocked(1));
    let (topic, spare, lines) = (first.topic(1), second.topic(1), numbered(0..500));
    let mut agent = writer(&topic, "");
    let sink = format!(
        "type = kafka\nchannel = c1\nbrokerList = {}\ntopic = {}",
        spare.brokers, spare.name
    );
    let group = "sinks = k1 k2\nprocessor.type = failover
        processor.priority.k1 = 2\nprocessor.priority.k2 = 1";
    let more = under("sinks.k2", &sink) + &under("sinkgroups.g1", group);
    agent.scratch.append("flume.conf", more + "a1.sinks = k1 k2\na1.sinkgroups = g1\n");
    first.outage(|| {
        agent.feed(&lines);
        agent.start();
        assert_eq!(spare.wait_for(lines.len(), "%s"), lines);
    });
}

#[test]
fn the_source_waits_for_brokers_at_its_start_and_later() {
    need_peers!();
    let cluster = Cluster::mocked(3);
    let (topic, lines) = (cluster.topic(4), numbered(0..2000));
    topic.write(&lines[..1000]);
    let mut agent = reader(&topic, EARLIEST);
    cluster.outage(|| {
        agent.start();
        agent.wait_for_log("cannot reach Kafka: 127.0.0.1");
        agent.restart();
    });
    agent.wait_for_output(1000);
    cluster.outage(|| std::thread::sleep(std::time::Duration::from_secs(1)));
    topic.write(&lines[1000..]);
    wait_for_all(&lines, || agent.bodies());
    topic.wait_for_commit(lines.len());
    cluster.outage(|| agent.stop());
}

#[test]
fn a_commit_that_fails_is_made_again() {
    need_peers!();
    let cluster = Cluster::mocked(1);
    let topic = cluster.topic(1);
    let faults = [Fault::RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED; 3];
    cluster.mock().request_errors(RDKafkaApiKey::OffsetCommit, &faults);
    topic.write(&numbered(0..100));
    let mut agent = reader(&topic, EARLIEST);
    agent.start();
    topic.wait_for_commit(100);
    assert!(agent.log().contains("may be read again"));
}
