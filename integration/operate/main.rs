//! Running an agent in production: monitoring, health, start scripts, logs and config filters.

mod filters;
mod health;
mod launcher;
mod logs;
mod monitoring;
mod page;

use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;

use millrace_test_support::{Agent, wait_until};
use serde_json::Value;

const MONITORING: [&str; 3] = [
    "-Dflume.monitoring.type=HTTP",
    "-Dflume.monitoring.bind=127.0.0.1",
    "-Dflume.monitoring.port=0",
];

/// Follows `app.log` into the sink at `url`. Keys in `more` replace its own.
fn agent(url: &str, more: &str) -> Agent {
    let conf = format!(
        "a1.sources = r1
         a1.channels = c1
         a1.sinks = k1
         a1.sources.r1.type = TAILDIR
         a1.sources.r1.filegroups = g
         a1.sources.r1.filegroups.g = @DIR@/app.log
         a1.sources.r1.channels = c1
         a1.channels.c1.type = memory
         a1.sinks.k1.type = elasticsearch
         a1.sinks.k1.hostNames = {url}
         a1.sinks.k1.channel = c1
         {more}"
    );
    let agent = Agent::new(env!("CARGO_BIN_EXE_millrace"), &conf);
    agent.scratch.write("app.log", "");
    agent
}

fn write_program(agent: &Agent, name: &str, text: &str) {
    agent.scratch.write(name, format!("#!/bin/sh\n{text}\n"));
    std::fs::set_permissions(agent.scratch.path(name), PermissionsExt::from_mode(0o755)).unwrap();
}

/// The exit status, and both outputs as one text.
fn run(agent: &Agent, words: &[&str]) -> (i32, String) {
    let output = agent.command().args(words).output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    )
}

struct Monitor {
    port: u16,
}

impl Monitor {
    fn start(agent: &mut Agent) -> Self {
        agent.args.extend(MONITORING.map(str::to_owned));
        agent.start();
        Self::of(agent)
    }

    fn of(agent: &Agent) -> Self {
        const BEFORE_PORT: &str = "listening on 127.0.0.1:";
        agent.wait_for_log(BEFORE_PORT);
        agent.wait_for_log("started source");
        let log = agent.log();
        Self {
            port: log.split_once(BEFORE_PORT).unwrap().1.lines().next().unwrap().parse().unwrap(),
        }
    }

    /// The status and the body.
    fn exchange(&self, request: &str) -> (u16, String) {
        let mut stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        stream.write_all(request.as_bytes()).unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        let (head, body) = answer.split_once("\r\n\r\n").unwrap();
        (head.split(' ').nth(1).unwrap().parse().unwrap(), body.to_owned())
    }

    fn get(&self, path: &str) -> (u16, String) {
        self.exchange(&format!("GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n"))
    }

    fn json(&self, path: &str) -> Value {
        serde_json::from_str(&self.get(path).1).unwrap()
    }

    #[track_caller]
    fn wait_for_state(&self, state: &str) {
        wait_until(&format!("the state {state}"), || self.json("/health")["state"] == state);
    }
}
