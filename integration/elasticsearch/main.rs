//! The Elasticsearch sink, through the real binary: on a mock for faults, and on a real server.

mod answers;
mod connections;
mod documents;
mod real_server;
mod security;

use millrace_test_support::{Agent, Document};

const BINARY: &str = env!("CARGO_BIN_EXE_millrace");

/// A line such as `name=value rest` sets the header `name`.
const CONF: &str = r"
a1.sources = r1
a1.channels = c1
a1.sinks = k1
a1.sources.r1.type = spooldir
a1.sources.r1.spoolDir = in
a1.sources.r1.channels = c1
a1.sources.r1.interceptors = i1
a1.sources.r1.interceptors.i1.type = regex_extractor
a1.sources.r1.interceptors.i1.regex = ^(?:to=(\\S*)|id=(\\S*)|extra=(\\S*))
a1.sources.r1.interceptors.i1.serializers = s1 s2 s3
a1.sources.r1.interceptors.i1.serializers.s1.name = to
a1.sources.r1.interceptors.i1.serializers.s2.name = id
a1.sources.r1.interceptors.i1.serializers.s3.name = extra
a1.channels.c1.type = memory
a1.sinks.k1.type = elasticsearch
a1.sinks.k1.channel = c1
a1.sinks.k1.serializer = dynamic
a1.sinks.k1.indexNameBuilder = simple
";

/// An agent that is ready to ship `text` to `hosts`. Each line of `keys` is a key of its sink.
fn prepare(hosts: &str, keys: &str, text: &str) -> Agent {
    let lines = keys.lines().map(str::trim).filter(|line| !line.is_empty());
    let keys: String = lines.map(|line| format!("a1.sinks.k1.{line}\n")).collect();
    let agent = Agent::new(BINARY, &format!("{CONF}a1.sinks.k1.hostNames = {hosts}\n{keys}"));
    agent.scratch.spool("in/a.log", text);
    agent
}

fn ship(hosts: &str, keys: &str, text: &str) -> Agent {
    let mut agent = prepare(hosts, keys, text);
    agent.start();
    agent
}

/// Waits until every event of the first file is delivered or is a dead letter.
#[track_caller]
fn wait_until_settled(agent: &Agent) {
    millrace_test_support::wait_until("the file to be completed", || is_settled(agent));
}

fn is_settled(agent: &Agent) -> bool {
    agent.scratch.path("in/a.log.COMPLETED").exists()
}

/// Lines that sort in their own order.
fn numbered(count: usize) -> String {
    (0..count).map(|number| format!("line {number:06}\n")).collect()
}

/// The bodies as sorted lines, to compare with the input.
fn bodies(documents: &[Document]) -> String {
    let mut lines: Vec<String> =
        documents.iter().map(|document| format!("{}\n", document.body())).collect();
    lines.sort();
    lines.concat()
}
