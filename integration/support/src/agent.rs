//! The real binary, at home in a scratch folder.

use std::fs::{self, OpenOptions};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::{Scratch, wait_until};

const LOG: &str = "agent.log";

/// Runs as `agent -n a1 -f flume.conf --state-dir state`. Dropping it kills the process, and shows
/// its log if the test has failed.
pub struct Agent {
    pub scratch: Scratch,
    /// Added to the command line at each start.
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
    binary: PathBuf,
    launcher: Option<[String; 2]>,
    process: Option<Child>,
}

impl Agent {
    /// Writes the conf, with `@DIR@` replaced by the scratch folder, and starts nothing.
    pub fn new(binary: impl Into<PathBuf>, conf: &str) -> Self {
        let scratch = Scratch::default();
        let agent = Self {
            scratch,
            args: Vec::new(),
            env: Vec::new(),
            binary: binary.into(),
            launcher: None,
            process: None,
        };
        agent.set_conf(conf);
        agent
    }

    pub fn set_conf(&self, conf: &str) {
        self.scratch
            .write("flume.conf", conf.replace("@DIR@", self.scratch.root().to_str().unwrap()));
    }

    /// A program and its first argument, which then become the binary.
    pub fn set_launcher(&mut self, words: [&str; 2]) {
        self.launcher = Some(words.map(str::to_owned));
    }

    /// The binary with no arguments, in the agent's surroundings.
    pub fn command(&self) -> Command {
        let mut command = Command::new(
            self.launcher.as_ref().map_or(self.binary.as_os_str(), |[program, _]| program.as_ref()),
        );
        command.args(self.launcher.iter().map(|[_, argument]| argument));
        command.current_dir(self.scratch.root()).stdin(Stdio::null());
        command
            .env("HOME", self.scratch.root())
            .env("TZ", "UTC")
            .env_remove("RUST_LOG")
            .envs(self.env.clone());
        command
    }

    pub fn start(&mut self) {
        assert!(self.process.is_none(), "the agent is running already");
        let log =
            OpenOptions::new().create(true).append(true).open(self.scratch.path(LOG)).unwrap();
        let mut command = self.command();
        command
            .args(["agent", "-n", "a1", "-f", "flume.conf", "--state-dir"])
            .arg(self.state_dir())
            .args(&self.args);
        self.process = Some(command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap());
    }

    pub fn pid(&self) -> u32 {
        self.process.as_ref().expect("the agent is running").id()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(self.process.as_ref().expect("the agent is running")), signal)
            .unwrap();
    }

    /// Sends SIGTERM, and expects a clean exit.
    #[track_caller]
    pub fn stop(&mut self) {
        self.signal(Signal::TERM);
        let status = self.wait_for_exit();
        assert!(status.success(), "the agent ended with {status}");
    }

    /// Sends SIGKILL.
    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            let _ = process.kill();
            let _ = process.wait();
        }
    }

    #[track_caller]
    pub fn restart(&mut self) {
        self.stop();
        self.start();
    }

    #[track_caller]
    pub fn wait_for_exit(&mut self) -> ExitStatus {
        let process = self.process.as_mut().expect("the agent is running");
        wait_until("the agent to exit", || process.try_wait().unwrap().is_some());
        self.process.take().unwrap().wait().unwrap()
    }

    /// The output of every run so far.
    pub fn log(&self) -> String {
        self.scratch.read(LOG)
    }

    #[track_caller]
    pub fn wait_for_log(&self, text: &str) {
        wait_until(&format!("{text:?} in the log"), || self.log().contains(text));
    }

    pub fn state_dir(&self) -> PathBuf {
        self.scratch.path("state")
    }

    pub fn dead_letters(&self) -> Vec<Value> {
        let mut files = self.scratch.files_under("state/dead-letters");
        files.retain(|path| path.extension().is_some_and(|end| end == "ndjson"));
        let bytes: Vec<u8> =
            files.iter().flat_map(|path| fs::read(path).unwrap_or_default()).collect();
        // The last line may still be on its way.
        let whole_lines =
            bytes.split_inclusive(|byte| *byte == b'\n').filter(|line| line.ends_with(b"\n"));
        whole_lines.map(|line| serde_json::from_slice(line).unwrap()).collect()
    }

    /// Waits for at least `count` of them.
    #[track_caller]
    pub fn wait_for_dead_letters(&self, count: usize) -> Vec<Value> {
        wait_until(&format!("{count} dead letters"), || self.dead_letters().len() >= count);
        self.dead_letters()
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            let log = self.log();
            let lines: Vec<&str> = log.lines().collect();
            eprintln!(
                "The end of the agent's log:\n{}",
                lines[lines.len().saturating_sub(40)..].join("\n")
            );
        }
    }
}
