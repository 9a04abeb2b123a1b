//! Many peers, slow peers and broken peers.

use std::io::Write;
use std::net::TcpStream;

use millrace_test_support::{Agent, wait_until};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::rig::{
    BINARY, HTTP, NETCAT, Rig, SYSLOG, TLS, ask, conf, connect, ports_of, post, read_all,
};

const CROWD: usize = 1000;

fn crowd(port: u16) -> Vec<TcpStream> {
    let limit = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit }).unwrap();
    (0..CROWD).map(|_| connect(port)).collect()
}

#[track_caller]
fn assert_small(agent: &Agent) {
    let status = std::fs::read_to_string(format!("/proc/{}/status", agent.pid())).unwrap();
    let peak = status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap();
    assert!(peak.parse::<usize>().unwrap() < 64 << 10, "the agent took {peak} KiB");
}

#[test]
fn a_thousand_connections_are_served_at_once_in_64_mib() {
    let text = "x".repeat(30_000);
    for (source, message, answer) in [
        (NETCAT, format!("{text}\n"), "OK"),
        (HTTP, post("/", &format!("[{{body: '{text}'}}]")), "HTTP/1.1 200 OK"),
    ] {
        let mut agent = Agent::new(
            BINARY,
            &conf(
                &format!("{source}\nidleTimeout = 0\na1.channels.c1.keep-alive = 60"),
                "type = null",
            ),
        );
        agent.start();
        let streams = crowd(ports_of(&agent)[0]);
        streams.iter().for_each(|mut stream| stream.write_all(message.as_bytes()).unwrap());
        assert!(streams.iter().all(|stream| ask(stream, "") == answer));
        assert_small(&agent);
    }
}

#[test]
fn a_thousand_senders_wait_for_a_full_channel_in_64_mib() {
    let rig = Rig::start_blocked(&[SYSLOG]);
    let lines = "<13>- h a\n".repeat(10_000);
    let streams = crowd(rig.ports[0]);
    for mut stream in &streams {
        stream.set_nonblocking(true).unwrap();
        assert!(stream.write(lines.as_bytes()).unwrap() > 0);
    }
    // The source has long read all that it will by the time the sink has tried this often.
    wait_until("five tries", || rig.mock.bulk_requests().len() >= 5);
    assert_small(&rig.agent);
}

#[test]
fn a_connection_past_the_limit_waits_its_turn() {
    let rig = Rig::start(&[NETCAT, "maxConnections = 1"]);
    let (first, mut second) = (rig.connect(), rig.connect());
    second.write_all(b"second\n").unwrap();
    rig.agent.wait_for_log("new connections wait");
    assert_eq!(ask(&first, "first\n"), "OK");
    assert_eq!(rig.bodies(1), ["first"]);
    drop(first);
    assert_eq!(ask(&second, ""), "OK");
}

#[test]
fn a_silent_connection_is_closed_if_the_conf_says_so() {
    let rig = Rig::start(&[SYSLOG, "idleTimeout = 500"]);
    let mut stream = rig.connect();
    stream.write_all(b"<13>- h half").unwrap();
    assert_eq!(read_all(&stream), "");
    assert_eq!(rig.events(1)[0]["flume.syslog.status"], "Incomplete");
}

#[test]
fn stalled_messages_that_spend_the_budget_block_nobody() {
    let rig = Rig::start(&[NETCAT, "maxBufferedBytes = 10000"]);
    let stalled = rig.connect();
    assert_eq!(ask(&stalled, &format!("a\n{}", "x".repeat(50_000))), "OK");
    assert_eq!(ask(&rig.connect(), "small\n"), "OK");
    assert_eq!(ask(&rig.connect(), &format!("{}\n", "y".repeat(500_000))), "OK");
    assert_eq!(rig.bodies(3)[2].len(), 500_000);
}

#[test]
fn messages_larger_than_the_budget_all_get_through() {
    let rig = Rig::start(&[NETCAT, "maxBufferedBytes = 10000"]);
    let line = format!("{}\n", "x".repeat(200_000));
    std::thread::scope(|scope| {
        for _ in 0..10 {
            scope.spawn(|| assert_eq!(rig.exchange(line.repeat(2)), "OK\nOK\n"));
        }
    });
}

#[test]
fn plain_text_to_a_tls_port_is_named_in_the_log() {
    let rig = Rig::start(&[SYSLOG, TLS]);
    rig.connect().write_all(b"<13>- h a\n").unwrap();
    rig.agent.wait_for_log("closed the connection from 127.0.0.1: the TLS handshake failed");
}
