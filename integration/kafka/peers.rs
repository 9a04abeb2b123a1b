//! The other parties: `kcat`, and kafka-python, which shares no code with librdkafka.

use std::io::Write;
use std::process::{Command, Stdio};

use millrace_test_support::{has_programs, say_missing, wait_until};
use serde_json::Value;

use crate::cluster::Topic;

/// Debian's, which sees `python3-kafka`.
const PYTHON: &str = "/usr/bin/python3";
const PEER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../integration/kafka/peer.py");

/// Ends a test that lacks its peers.
macro_rules! need_peers {
    () => {
        if !$crate::peers::are_installed() {
            return;
        }
    };
}
pub(crate) use need_peers;

pub fn are_installed() -> bool {
    let has_module = "import importlib.util as u, sys; sys.exit(not u.find_spec('kafka'))";
    let found = Command::new(PYTHON).args(["-c", has_module]).status();
    if !found.is_ok_and(|status| status.success()) {
        say_missing("Debian's python3-kafka is not installed");
        return false;
    }
    has_programs(&["kcat"])
}

#[track_caller]
pub fn run(command: &mut Command, input: &[u8]) -> String {
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = piped.spawn().unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

impl Topic {
    pub fn kcat(&self, args: &[&str], input: &[u8]) -> String {
        run(Command::new("kcat").args(["-b", &self.brokers, "-t", &self.name]).args(args), input)
    }

    /// One record for each line, spread over the partitions.
    pub fn write(&self, lines: &[String]) {
        self.kcat(&["-P", "-X", "sticky.partitioning.linger.ms=0"], lines.join("\n").as_bytes());
    }

    /// One line for each record, in kcat's `format`.
    pub fn read(&self, format: &str) -> Vec<String> {
        let format = format!("{format}\\n");
        let text = self.kcat(&["-C", "-e", "-q", "-X", "fetch.wait.max.ms=10", "-f", &format], b"");
        text.lines().map(str::to_owned).collect()
    }

    /// Waits for at least `count` records.
    #[track_caller]
    pub fn wait_for(&self, count: usize, format: &str) -> Vec<String> {
        let mut records = Vec::new();
        wait_until(&format!("{count} records"), || {
            records = self.read(format);
            records.len() >= count
        });
        records
    }

    /// `peer.py` describes the records.
    pub fn write_with_python(&self, compression: &str, records: &Value) {
        self.python(&["write", compression], records.to_string().as_bytes());
    }

    pub fn read_with_python(&self, count: usize) -> Value {
        serde_json::from_str(&self.python(&["read", &count.to_string()], b"")).unwrap()
    }

    fn python(&self, args: &[&str], input: &[u8]) -> String {
        run(Command::new(PYTHON).args([PEER, &self.brokers, &self.name]).args(args), input)
    }
}
