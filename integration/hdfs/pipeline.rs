//! An agent that copies the lines of `in.log` to each of some HDFS sinks.

use std::fmt::Write;

use millrace_test_support::{Agent, wait_until};

pub const TIMESTAMP: &str = "1461133980734";

/// Each of `sinks` is a sink's keys, with `;` between them. They are called `k0`, `k1` and so on,
/// and roll no file unless they say so.
pub fn agent(sinks: &[String]) -> Agent {
    let names = |kind| (0..sinks.len()).map(|n| format!("{kind}{n} ")).collect::<String>();
    let (channels, sink_names) = (names("c"), names("k"));
    let mut conf = format!(
        "a1.sources = r1
         a1.channels = {channels}
         a1.sinks = {sink_names}
         a1.sources.r1.channels = {channels}
         a1.sources.r1.type = taildir
         a1.sources.r1.positionFile = @DIR@/positions.json
         a1.sources.r1.filegroups = f1
         a1.sources.r1.filegroups.f1 = @DIR@/in.log
         a1.sources.r1.headers.f1.timestamp = {TIMESTAMP}\n"
    );
    for (n, keys) in sinks.iter().enumerate() {
        writeln!(conf, "a1.channels.c{n}.type = memory\na1.channels.c{n}.capacity = 10000")
            .unwrap();
        let common = format!(
            "type = hdfs; channel = c{n}; hdfs.rollInterval = 0; hdfs.rollSize = 0; hdfs.rollCount = 0"
        );
        for key in common.split(';').chain(keys.split(';')) {
            writeln!(conf, "a1.sinks.k{n}.{}", key.trim()).unwrap();
        }
    }
    let mut agent = Agent::new(env!("CARGO_BIN_EXE_millrace"), &conf);
    agent.scratch.write("in.log", "");
    // Keeps a Hadoop that is installed on this machine out of the tests.
    agent.scratch.write("hadoop/core-site.xml", "<configuration/>");
    agent.env.push(("HADOOP_CONF_DIR".to_owned(), "hadoop".to_owned()));
    agent
}

/// Adds lines, and waits until every sink has confirmed them.
#[track_caller]
pub fn send(agent: &Agent, lines: &str) {
    agent.scratch.append("in.log", lines);
    wait_for_delivery(agent);
}

#[track_caller]
pub fn wait_for_delivery(agent: &Agent) {
    wait_until("the sinks to confirm every line", || is_delivered(agent));
}

pub fn is_delivered(agent: &Agent) -> bool {
    let length = agent.scratch.path("in.log").metadata().unwrap().len();
    let positions =
        serde_json::from_str::<serde_json::Value>(&agent.scratch.read("positions.json"));
    positions.is_ok_and(|positions| positions[0]["pos"] == length)
}

/// Lines that differ from each other, and compress about as logs do.
pub fn lines(numbers: std::ops::Range<usize>) -> String {
    numbers
        .map(|n| format!("{n} žluť {:x} {}\n", n.wrapping_mul(0x9e37_79b9), "-".repeat(n % 300)))
        .collect()
}
