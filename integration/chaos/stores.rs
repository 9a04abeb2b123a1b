//! The pipeline of `conf-examples/kafka-hdfs.conf`: taildir -> Kafka -> two collectors -> HDFS.
//!
//! Each round kills the edge, and some also kill a collector or stop a server. The edge takes turns
//! with a Kafka channel and a Kafka sink; one collector has the channel and the other a source.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use fastrand::Rng;
use millrace_kafka::rdkafka::mocking::MockCluster;
use millrace_test_support::{Agent, Hdfs, PATIENCE};

use crate::{TAILDIR, account, setting, writer};

const EXAMPLE: &str = include_str!("../../conf-examples/kafka-hdfs.conf");

const EDGE_WITH_SINK: &str = "
a1.channels.c1.type = memory
a1.sinks = k1
a1.sinks.k1.type = org.apache.flume.sink.kafka.KafkaSink
a1.sinks.k1.channel = c1
a1.sinks.k1.kafka.bootstrap.servers = ${sys:kafka}
a1.sinks.k1.kafka.topic = logs
a1.sinks.k1.useFlumeEventFormat = true
";

const COLLECTOR_WITH_SOURCE: &str = "
a1.channels.c1.type = memory
a1.channels.c1.capacity = 10000
a1.channels.c1.transactionCapacity = 1000
a1.sources = r1
a1.sources.r1.type = org.apache.flume.source.kafka.KafkaSource
a1.sources.r1.channels = c1
a1.sources.r1.kafka.bootstrap.servers = ${sys:kafka}
a1.sources.r1.kafka.topics = logs
a1.sources.r1.kafka.consumer.group.id = logs-to-hdfs
a1.sources.r1.kafka.consumer.auto.offset.reset = earliest
a1.sources.r1.useFlumeEventFormat = true
";

/// One agent of the example as `a1`. `more` overrides its keys.
fn conf(name: &str, more: &str) -> String {
    let keys = EXAMPLE.lines().filter_map(|line| line.strip_prefix(name));
    keys.map(|key| format!("a1{key}\n")).collect::<String>() + more
}

fn agent(conf: &str, brokers: &str, hdfs: &Hdfs) -> Agent {
    let mut agent = Agent::new(env!("CARGO_BIN_EXE_millrace"), conf);
    agent.args = vec![
        "-Dlog=in/a.log.*".to_owned(),
        format!("-Dkafka={brokers}"),
        format!("-Dhdfs={}", hdfs.path()),
    ];
    agent.scratch.create_folder("in");
    agent.scratch.write("hadoop/core-site.xml", "<configuration/>");
    agent.env.push(("HADOOP_CONF_DIR".to_owned(), "hadoop".to_owned()));
    agent.start();
    agent
}

/// `reader` is the component that joins the group. The group is quick to miss a member. The mock can
/// drop one without answering its request to join, which then lasts for `max.poll.interval.ms`.
fn collector_conf(reader: &str, more: &str) -> String {
    let brisk = format!(
        "a1.{reader}.kafka.consumer.session.timeout.ms = 3000
         a1.{reader}.kafka.consumer.heartbeat.interval.ms = 300
         a1.{reader}.kafka.consumer.max.poll.interval.ms = 10000
         a1.sinks.k1.hdfs.rollInterval = 3\n"
    );
    conf("collector", &(brisk + more))
}

/// A collector that is killed before it has partitions proves little. The mock can take a minute
/// to give it any, though, and that is no failure.
fn wait_until_reading(collector: &Agent, log_length_at_start: usize) {
    let deadline = Instant::now() + PATIENCE / 3;
    while Instant::now() < deadline
        && !collector.log()[log_length_at_start..].contains("partition(s)")
    {
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Tells the writer to end when it is dropped, so that a failure does not wait for it.
struct Ending<'a>(&'a AtomicBool);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

#[test]
fn taildir_through_kafka_to_hdfs_loses_nothing() {
    let Some(hdfs) = Hdfs::connect_alone() else { return };
    let kafka = MockCluster::new(3).unwrap();
    // The mock keeps only 5 MiB of each.
    kafka.create_topic("logs", 12, 3).unwrap();
    let (brokers, mut rng) = (kafka.bootstrap_servers(), Rng::with_seed(setting("CHAOS_SEED", 1)));
    let edge_confs = [conf("edge", ""), conf("edge", EDGE_WITH_SINK)];
    let mut edge = agent(&edge_confs[0], &brokers, &hdfs);
    let mut collectors = [("channels.c1", ""), ("sources.r1", COLLECTOR_WITH_SOURCE)]
        .map(|(reader, more)| (agent(&collector_conf(reader, more), &brokers, &hdfs), 0));

    let (folder, is_over, writer_rng) =
        (edge.scratch.path("in"), AtomicBool::new(false), rng.fork());
    let (mut collector_kills, mut kafka_stops, mut hdfs_stops) = (0, 0, 0);
    let mut pause = |longest| std::thread::sleep(Duration::from_millis(rng.u64(..longest)));
    let written = std::thread::scope(|scope| {
        let writing = scope
            .spawn(|| writer::write(&folder, TAILDIR.style, TAILDIR.shape, writer_rng, &is_over));
        let ending = Ending(&is_over);
        for round in 0..setting("CHAOS_KILLS", 6) as usize {
            if round % 3 == 0 {
                let (collector, log_length) = &mut collectors[collector_kills % 2];
                wait_until_reading(collector, *log_length);
                pause(1500);
                collector.kill();
                *log_length = collector.log().len();
                collector.start();
                collector_kills += 1;
            }
            let (stops_kafka, stops_hdfs) = (round % 20 == 4, round % 40 == 2);
            if stops_kafka {
                kafka.broker_down(-1).unwrap();
                kafka_stops += 1;
            }
            if stops_hdfs {
                collectors.iter().for_each(|(agent, start)| wait_until_reading(agent, *start));
                pause(1500);
                hdfs.run(&["stop"]);
                hdfs_stops += 1;
            }
            pause(1500);
            edge.kill();
            edge.set_conf(&edge_confs[(round + 1) % 2]);
            edge.start();
            if stops_kafka {
                pause(4000);
                kafka.broker_up(-1).unwrap();
            }
            if stops_hdfs {
                hdfs.run(&["start"]);
            }
        }
        drop(ending);
        writing.join().unwrap()
    });

    let bodies = settled_lines(&hdfs, written);
    edge.stop();
    collectors.iter_mut().for_each(|(collector, _)| collector.stop());
    let label = format!(
        "Kafka and HDFS ({collector_kills} collectors killed, Kafka stopped {kafka_stops} times, HDFS {hdfs_stops})"
    );
    account(&label, &TAILDIR, written, &bodies);
}

/// Waits until no file is open and all lines have come, or nothing has changed for a long time.
fn settled_lines(hdfs: &Hdfs, written: usize) -> Vec<String> {
    let (mut files, mut changed) = (Vec::new(), Instant::now());
    let mut lines = Vec::new();
    let mut is_read = false;
    while changed.elapsed() < 2 * PATIENCE {
        std::thread::sleep(Duration::from_secs(2));
        let now = hdfs.files();
        if now != files {
            (files, changed, is_read) = (now, Instant::now(), false);
        } else if !is_read && !files.iter().any(|file| Hdfs::is_unfinished(file)) {
            lines = hdfs.text("*/*.gz").lines().map(str::to_owned).collect();
            if lines.iter().collect::<HashSet<_>>().len() >= written {
                break;
            }
            is_read = true;
        }
    }
    assert!(!files.iter().any(|file| Hdfs::is_unfinished(file)), "{files:#?}");
    lines
}
