//! What a sink does when its source misbehaves, and with several hosts.

use std::io::Write;
use std::net::{TcpListener, TcpStream};

use millrace_rpc::avro::Server;
use millrace_rpc::call::{Call, Responder};
use millrace_rpc::frames::Frame;
use millrace_test_support::{Agent, PATIENCE, wait_until};

use crate::rig::{Collector, free_address, numbered, read_frame, sender};

/// A source whose test chooses each answer.
struct Puppet {
    socket: TcpStream,
    server: Server,
}

struct Heard {
    bodies: Vec<String>,
    ok: Vec<u8>,
    failed: Vec<u8>,
}

impl Puppet {
    fn accept(listener: &TcpListener) -> Self {
        let mut accepted = None;
        wait_until("a connection", || {
            accepted = listener.accept().ok();
            accepted.is_some()
        });
        let (socket, _) = accepted.unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        Self { socket, server: Server::default() }
    }

    fn hear(&mut self) -> Heard {
        let (serial, payload) = read_frame(&mut self.socket).unwrap();
        let call = self.server.read(Frame { serial, payload: &payload });
        let Call::Append { events, if_safe, if_not } = call else { panic!("it is not an append") };
        let rows = events.iter().flat_map(|batch| (0..batch.len()).map(|row| batch.body_text(row)));
        Heard { bodies: rows.map(String::from).collect(), ok: if_safe, failed: if_not }
    }

    fn accept_call(&mut self) -> Vec<String> {
        let heard = self.hear();
        self.socket.write_all(&heard.ok).unwrap();
        heard.bodies
    }
}

fn start(command: &str, sink: &str) -> (TcpListener, Agent) {
    let listener = TcpListener::bind(free_address()).unwrap();
    listener.set_nonblocking(true).unwrap();
    let mut agent = sender(command, listener.local_addr().unwrap(), sink);
    agent.scratch.write("in", "1\n");
    agent.start();
    (listener, agent)
}

#[test]
fn a_call_is_repeated_until_it_is_answered_ok() {
    for words in ["answered FAILED", "hung up", "request-timeout", "makes no sense"] {
        let millis = if words == "request-timeout" { 2000 } else { 60_000 };
        let (listener, agent) =
            start("seq 3", &format!("batch-size = 2; request-timeout = {millis}"));
        let mut first = Puppet::accept(&listener);
        let heard = first.hear();
        assert_eq!(heard.bodies, ["1", "2"]);
        match words {
            "answered FAILED" => first.socket.write_all(&heard.failed).unwrap(),
            "hung up" => drop(first),
            "request-timeout" => {}
            _ => first.socket.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap(),
        }
        let mut second = Puppet::accept(&listener);
        assert_eq!([second.accept_call(), second.accept_call()].concat(), ["1", "2", "3"]);
        agent.wait_for_log(words);
    }
}

#[test]
fn a_connection_that_is_closed_or_old_is_replaced_without_a_failure() {
    for is_closed in [true, false] {
        let sink = if is_closed { "" } else { "reset-connection-interval = 1" };
        let (listener, agent) = start("tail -n +1 -F in", sink);
        let mut first = Some(Puppet::accept(&listener));
        assert_eq!(first.as_mut().unwrap().accept_call(), ["1"]);
        first.take_if(|_| is_closed);
        std::thread::sleep(std::time::Duration::from_millis(1100));
        agent.scratch.append("in", "2\n");
        assert_eq!(Puppet::accept(&listener).accept_call(), ["2"]);
        assert!(!agent.log().contains("will try again"));
    }
}

#[test]
fn large_events_go_in_several_calls() {
    let (listener, _agent) = start("seq -f %0900000g 12", "");
    let mut puppet = Puppet::accept(&listener);
    let mut numbers: Vec<u32> = Vec::new();
    while numbers.len() < 12 {
        let bodies = puppet.accept_call();
        assert!(bodies.len() <= 5);
        numbers.extend(bodies.iter().map(|body| body.parse::<u32>().unwrap()));
    }
    assert!(numbers.into_iter().eq(1..=12));
}

#[test]
fn the_sink_waits_for_a_source_that_starts_late() {
    let mut collector = Collector::new("", "", "");
    let mut agent = sender("seq 300", collector.address, "");
    agent.start();
    agent.wait_for_log("cannot connect to");
    collector.start();
    assert_eq!(collector.wait_for_lines(300), numbered(300));
}

#[test]
fn several_hosts_fail_over_or_share_the_calls() {
    for (client, share) in [("default_failover", 0..=0), ("default_loadbalance", 400..=600)] {
        let [first, second] = ["", ""].map(Collector::started);
        let hosts = format!(
            "hosts = h1 h2 h3; hosts.h2 = {}; hosts.h3 = {}",
            first.address, second.address
        );
        let sink = format!("client.type = {client}; batch-size = 10; {hosts}");
        let mut agent = sender("seq 1000", free_address(), &sink);
        agent.start();
        wait_until("all lines", || first.lines().len() + second.lines().len() == 1000);
        assert!(share.contains(&second.lines().len()));
    }
}
