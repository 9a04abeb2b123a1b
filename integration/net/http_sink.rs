//! The HTTP sink, against the HTTP source and against a server that gives chosen statuses.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};

use millrace_test_support::{Agent, PATIENCE};
use serde_json::json;

use crate::rig::{BINARY, HTTP, Rig, TLS, conf};

fn start_sink(events: usize, keys: &str) -> Agent {
    let source = format!("type = seq\ntotalEvents = {events}");
    let mut agent = Agent::new(BINARY, &conf(&source, &format!("type = http\n{keys}")));
    agent.start();
    agent
}

/// Answers one request on each connection, and gives the bodies. With a status of 0 it says nothing.
fn serve(statuses: &'static [u16]) -> (String, Receiver<String>) {
    let (server, (sender, bodies)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
    let key = format!("endpoint = http://{}/in?token=hunter2", server.local_addr().unwrap());
    std::thread::spawn(move || {
        for (status, stream) in statuses.iter().zip(server.incoming()) {
            let mut stream = BufReader::new(stream.unwrap());
            stream.by_ref().lines().map(Result::unwrap).find(String::is_empty);
            let mut body = [0];
            stream.read_exact(&mut body).unwrap();
            sender.send(char::from(body[0]).to_string()).unwrap();
            match status {
                0 => drop(stream.read(&mut body)),
                _ => write!(stream.get_mut(), "HTTP/1.1 {status} A\r\nContent-Length: 0\r\n\r\n")
                    .unwrap(),
            }
        }
    });
    (key, bodies)
}

fn received(bodies: &Receiver<String>, count: usize) -> String {
    (0..count).map(|_| bodies.recv_timeout(PATIENCE).unwrap()).collect()
}

#[test]
fn by_default_an_event_is_sent_until_it_gets_a_2xx() {
    let (endpoint, bodies) = serve(&[200, 503, 404, 302, 204, 200]);
    let mut agent = start_sink(3, &endpoint);
    assert_eq!(received(&bodies, 6), "011112");
    agent.stop();
    assert!(agent.dead_letters().is_empty());
    assert!(agent.log().contains("answered 503") && !agent.log().contains("hunter2"));
}

#[test]
fn the_most_exact_rule_wins_and_a_refused_event_is_a_dead_letter() {
    let (endpoint, bodies) = serve(&[429, 400, 202, 200, 200]);
    let rules =
        "rollback.4XX = false\nrollback.429 = true\nrollback.202 = true\ndefaultBackoff = false";
    let agent = start_sink(3, &format!("{endpoint}\n{rules}"));
    assert_eq!(received(&bodies, 5), "00112");
    let letters = agent.wait_for_dead_letters(1);
    assert_eq!((letters.len(), &letters[0]["reason"]), (1, &json!("http_400")));
}

#[test]
fn a_server_that_never_answers_is_tried_again() {
    let (endpoint, bodies) = serve(&[0, 200]);
    let agent = start_sink(1, &format!("{endpoint}\nrequestTimeout = 500"));
    assert_eq!(received(&bodies, 2), "00");
    agent.wait_for_log("gave no answer within 500 ms");
}

#[test]
fn https_needs_an_authority_that_is_trusted() {
    let rig =
        Rig::start(&[HTTP, TLS, "handler = org.apache.flume.sink.solr.morphline.BlobHandler"]);
    let endpoint =
        format!("endpoint = https://127.0.0.1:{}?a=1\ncontentTypeHeader = text/x", rig.ports[0]);
    start_sink(1, &endpoint).wait_for_log("UnknownIssuer");
    let _agent = start_sink(
        2,
        &format!("{endpoint}\ntls.caFile = {}", rig.agent.scratch.path("ca.pem").display()),
    );
    assert_eq!(rig.bodies(2), ["0", "1"]);
    assert_eq!(rig.events(2)[0], json!({"body": "0", "a": "1", "Content-Type": "text/x"}));
}
