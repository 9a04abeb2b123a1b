//! Agents with a file at one end and Kafka at the other.

use std::collections::BTreeSet;
use std::ops::Range;

use millrace_test_support::{Agent, wait_until};

use crate::cluster::Topic;

pub const BINARY: &str = env!("CARGO_BIN_EXE_millrace");

/// Tails `in.log`. A line may begin with `topic=… key=… partition=… time=… `, which become headers.
pub const TAIL: &str = r"
a1.sources = r1
a1.sources.r1.type = TAILDIR
a1.sources.r1.channels = c1
a1.sources.r1.positionFile = @DIR@/position.json
a1.sources.r1.filegroups = f1
a1.sources.r1.filegroups.f1 = @DIR@/in.log
a1.sources.r1.interceptors = i1
a1.sources.r1.interceptors.i1.type = regex_extractor
a1.sources.r1.interceptors.i1.regex = ^(?:topic=(\\S*) )?(?:key=(\\S*) )?(?:partition=(\\S*) )?(?:time=(\\S*) )?
a1.sources.r1.interceptors.i1.serializers = s1 s2 s3 s4
a1.sources.r1.interceptors.i1.serializers.s1.name = topic
a1.sources.r1.interceptors.i1.serializers.s2.name = key
a1.sources.r1.interceptors.i1.serializers.s3.name = partition
a1.sources.r1.interceptors.i1.serializers.s4.name = timestamp
";

/// Writes `{headers} body` lines under `out`.
pub const FILES: &str = "
a1.sinks = k1
a1.sinks.k1.type = file_roll
a1.sinks.k1.channel = c1
a1.sinks.k1.sink.directory = @DIR@/out
a1.sinks.k1.sink.rollInterval = 0
a1.sinks.k1.sink.serializer = header_and_text
";

const MEMORY: &str =
    "a1.channels = c1\na1.channels.c1.type = memory\na1.channels.c1.capacity = 1000\n";

/// As quick to rebalance as a broker allows. The last also ends a join that the mock never answers.
const BRISK: &str = "kafka.consumer.session.timeout.ms = 6000
    kafka.consumer.heartbeat.interval.ms = 500
    kafka.consumer.max.poll.interval.ms = 20000";
pub const EARLIEST: &str = "kafka.consumer.auto.offset.reset = earliest";

pub fn under(prefix: &str, keys: &str) -> String {
    let lines = keys.lines().map(str::trim).filter(|line| !line.is_empty());
    lines.map(|line| format!("a1.{prefix}.{line}\n")).collect()
}

/// `in.log` to a Kafka sink. Later `keys` override earlier ones.
pub fn writer(topic: &Topic, keys: &str) -> Agent {
    let Topic { brokers, name, .. } = topic;
    let sink = format!(
        "type = org.apache.flume.sink.kafka.KafkaSink\nchannel = c1
        kafka.bootstrap.servers = {brokers}\nkafka.topic = {name}\n{keys}"
    );
    Agent::new(BINARY, &format!("{TAIL}{MEMORY}a1.sinks = k1\n{}", under("sinks.k1", &sink)))
}

/// A Kafka source to `out`, in the group that is named after the topic.
pub fn reader(topic: &Topic, keys: &str) -> Agent {
    let Topic { brokers, name, .. } = topic;
    let source = format!(
        "type = org.apache.flume.source.kafka.KafkaSource\nchannels = c1
        kafka.bootstrap.servers = {brokers}\nkafka.topics = {name}
        kafka.consumer.group.id = {name}\n{BRISK}\n{keys}"
    );
    let agent = Agent::new(
        BINARY,
        &format!("{FILES}{MEMORY}a1.sources = r1\n{}", under("sources.r1", &source)),
    );
    agent.scratch.create_folder("out");
    agent
}

/// A Kafka channel between `ends`, which are [`TAIL`], [`FILES`] or both.
pub fn with_channel(topic: &Topic, ends: &[&str], keys: &str) -> Agent {
    let Topic { brokers, name, .. } = topic;
    let channel = format!(
        "type = org.apache.flume.channel.kafka.KafkaChannel
        kafka.bootstrap.servers = {brokers}\nkafka.topic = {name}
        kafka.consumer.group.id = {name}\n{BRISK}\n{keys}"
    );
    let conf = format!("{}a1.channels = c1\n{}", ends.concat(), under("channels.c1", &channel));
    let agent = Agent::new(BINARY, &conf);
    agent.scratch.create_folder("out");
    agent
}

pub fn numbered(numbers: Range<usize>) -> Vec<String> {
    numbers.map(|number| format!("line-{number:07}")).collect()
}

pub fn sorted(mut lines: Vec<String>) -> Vec<String> {
    lines.sort();
    lines
}

pub trait Ends {
    fn feed(&self, lines: &[impl AsRef<str>]);
    /// Whole lines, with their headers.
    fn output(&self) -> Vec<String>;
    /// A file where the sink's folder should be keeps the sink failing.
    fn block_output(&self);
    fn unblock_output(&self);

    fn bodies(&self) -> Vec<String> {
        let body = |line: &String| line.split_once("} ").unwrap().1.to_owned();
        self.output().iter().map(body).collect()
    }

    #[track_caller]
    fn wait_for_output(&self, count: usize) -> Vec<String> {
        wait_until(&format!("{count} lines of output"), || self.output().len() >= count);
        self.output()
    }
}

impl Ends for Agent {
    fn feed(&self, lines: &[impl AsRef<str>]) {
        let text: String = lines.iter().flat_map(|line| [line.as_ref(), "\n"]).collect();
        self.scratch.append("in.log", text);
    }

    fn output(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for path in self.scratch.files_under("out") {
            let bytes = std::fs::read(path).unwrap();
            let text = String::from_utf8_lossy(&bytes);
            let whole = text.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n'));
            lines.extend(whole.map(str::to_owned));
        }
        lines
    }

    fn block_output(&self) {
        std::fs::remove_dir(self.scratch.path("out")).unwrap();
        self.scratch.write("out", "");
    }

    fn unblock_output(&self) {
        std::fs::remove_file(self.scratch.path("out")).unwrap();
        self.scratch.create_folder("out");
    }
}

/// Waits until `found` gives each of `lines` at least once, and nothing else.
#[track_caller]
pub fn wait_for_all(lines: &[String], mut found: impl FnMut() -> Vec<String>) {
    let (expected, mut seen): (BTreeSet<String>, _) =
        (lines.iter().cloned().collect(), BTreeSet::new());
    wait_until(&format!("all {} lines", lines.len()), || {
        std::thread::sleep(std::time::Duration::from_millis(50));
        seen = found().into_iter().collect();
        seen.is_superset(&expected)
    });
    assert_eq!(seen.difference(&expected).next(), None);
}
