//! Sources, channels and commands, through the real binary. A mock stands in for the server, so
//! that it can be taken down at will.

mod channels;
mod commands;
mod confs;
mod dead_letters;
mod examples;
mod exec;
mod following;
mod formats;
mod reload;
mod rotation;
mod spooling;

use std::ops::{Deref, DerefMut, Range};
use std::process::Output;

use millrace_test_support::{Agent, BulkMock, Reply, wait_until};

const BINARY: &str = env!("CARGO_BIN_EXE_millrace");
const TAILDIR: &str = "r1.type = TAILDIR\nr1.filegroups = f\nr1.filegroups.f = @DIR@/in/.*log\nr1.positionFile = pos.json\n";
const TAIL: &str = "r1.type = exec\nr1.command = tail -n +1 -F in/a.log\n";
const SPOOLDIR: &str = "r1.type = spooldir\nr1.spoolDir = in\n";
const FILE_CHANNEL: &str = "c1.type = file\nc1.checkpointDir = checkpoint\nc1.dataDirs = data\nc1.minimumRequiredSpace = 1\n";

/// An agent with source `r1`, channel `c1` and sink `k1`, and its server.
struct Pipeline {
    agent: Agent,
    server: BulkMock,
}

impl Pipeline {
    /// Each line of `keys` starts with the name of a component.
    fn new(keys: &str) -> Self {
        let pipeline = Self { agent: Agent::new(BINARY, ""), server: BulkMock::start() };
        pipeline.configure(keys);
        pipeline.scratch.create_folder("in");
        pipeline
    }

    fn configure(&self, keys: &str) {
        let defaults = format!(
            "a1.sources = r1\na1.channels = c1\na1.sinks = k1\nr1.channels = c1\nc1.type = memory
            k1.channel = c1\nk1.type = elasticsearch\nk1.serializer = dynamic\nk1.hostNames = {}\n",
            self.server.url()
        );
        let full = |line: &str| match line.trim_start() {
            line if line.starts_with('r') => format!("a1.sources.{line}\n"),
            line if line.starts_with('c') => format!("a1.channels.{line}\n"),
            line if line.starts_with('k') => format!("a1.sinks.{line}\n"),
            line => format!("{line}\n"),
        };
        self.set_conf(&defaults.lines().chain(keys.lines()).map(full).collect::<String>());
    }

    fn bodies(&self) -> Vec<String> {
        self.server.documents().iter().map(|document| document.body().to_owned()).collect()
    }

    #[track_caller]
    fn wait_for(&self, body: &str) {
        wait_until(&format!("the event {body:?}"), || {
            self.bodies().iter().any(|other| other == body)
        });
    }

    /// Waits for these events, stops the agent, and expects no others. Order does not matter.
    #[track_caller]
    fn finish_with(&mut self, expected: impl IntoIterator<Item = impl ToString>) {
        let mut expected: Vec<String> = expected.into_iter().map(|body| body.to_string()).collect();
        self.server.wait_for_documents(expected.len());
        self.stop();
        let mut seen = self.bodies();
        seen.sort();
        expected.sort();
        assert_eq!(seen, expected);
    }

    /// All that a `file_roll` sink has written to `out`.
    fn rolled_text(&self) -> String {
        self.scratch.files_under("out").into_iter().flat_map(std::fs::read_to_string).collect()
    }

    fn take_server_down(&self) {
        self.server.on_bulk(|_| Reply::Raw(503, String::new()));
    }

    #[track_caller]
    fn wait_for_refusal(&self) {
        let before = self.server.bulk_requests().len();
        wait_until("a request", || self.server.bulk_requests().len() > before);
    }

    fn rename(&self, from: &str, to: &str) {
        std::fs::rename(self.scratch.path(from), self.scratch.path(to)).unwrap();
    }

    #[track_caller]
    fn wait_for_file(&self, name: &str) {
        wait_until(name, || self.scratch.path(name).exists());
    }

    /// Runs the binary to its end. `words` is split at spaces.
    fn run(&self, words: &str) -> Ran {
        Ran::from(self.command().args(words.split(' ')).output().unwrap())
    }

    fn peak_memory_mib(&self) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.pid())).unwrap();
        let kib = |name: &str| {
            status
                .split(name)
                .nth(1)
                .unwrap()
                .split_whitespace()
                .next()
                .unwrap()
                .parse::<u64>()
                .unwrap()
        };
        // A debug build maps much more code than a release.
        (kib("VmHWM:") - kib("RssFile:")) >> 10
    }
}

impl Deref for Pipeline {
    type Target = Agent;

    fn deref(&self) -> &Agent {
        &self.agent
    }
}

impl DerefMut for Pipeline {
    fn deref_mut(&mut self) -> &mut Agent {
        &mut self.agent
    }
}

#[derive(Debug)]
struct Ran {
    code: Option<i32>,
    out: String,
    err: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), out: text(&output.stdout), err: text(&output.stderr) }
    }
}

impl Ran {
    fn json_lines(&self) -> Vec<serde_json::Value> {
        assert_eq!(self.code, Some(0), "{}", self.err);
        self.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

fn lines(numbers: Range<usize>) -> String {
    numbers.map(|number| format!("{number}\n")).collect()
}
