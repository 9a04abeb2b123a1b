//! From one agent to another, in each protocol and under each layer.

use std::net::SocketAddr;

use millrace_rpc::zlib::Zlib;
use millrace_test_support::{Agent, Pki};
use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, TcpStream};

use crate::rig::{Collector, free_address, numbered, sender};

const DEFLATE: &str = "compression-type = deflate";
const SOURCE_TLS: &str = "ssl = true; keystore = identity.pem";
const SINK_TLS: &str = "ssl = true; truststore = authority.pem";

fn start_hop(source: &str, sink: &str, is_trusted: bool) -> (Collector, Agent) {
    let collector = Collector::new(source, "", "");
    let sender = sender("seq 2500", collector.address, sink);
    start_both(collector, sender, is_trusted)
}

fn start_both(mut collector: Collector, mut sender: Agent, is_trusted: bool) -> (Collector, Agent) {
    let pki = Pki::default();
    let (certificate, key) = pki.issue_pem("collector");
    collector.agent.scratch.write("identity.pem", certificate + &key);
    let authority = if is_trusted { pki } else { Pki::default() };
    sender.scratch.write("authority.pem", authority.authority_pem());
    collector.start();
    sender.start();
    (collector, sender)
}

#[track_caller]
fn assert_carries(source: &str, sink: &str) {
    let (mut collector, mut sender) = start_hop(source, sink, true);
    assert_eq!(collector.wait_for_lines(2500), numbered(2500));
    // The source goes first: an open connection must not hold up its stop.
    collector.agent.stop();
    sender.stop();
    assert!(!collector.agent.log().contains("WARN"), "{}", collector.agent.log());
}

#[test]
fn avro_carries_events_in_order() {
    assert_carries("", "");
    assert_carries(SOURCE_TLS, SINK_TLS);
}

#[test]
fn avro_deflates_with_and_without_tls() {
    assert_carries(DEFLATE, DEFLATE);
    assert_carries(DEFLATE, &format!("{DEFLATE}; compression-level = 0"));
    assert_carries(&format!("{DEFLATE}; {SOURCE_TLS}"), &format!("{DEFLATE}; {SINK_TLS}"));
}

/// Takes deflate off the outside of what it is sent, or puts it on.
async fn relay(listener: TcpListener, to: SocketAddr, inflates: bool) {
    loop {
        let (mut near, _) = listener.accept().await.unwrap();
        let mut far = TcpStream::connect(to).await.unwrap();
        let _ = match inflates {
            true => copy_bidirectional(&mut Zlib::new(near, 6), &mut far).await,
            false => copy_bidirectional(&mut near, &mut Zlib::new(far, 6)).await,
        };
    }
}

/// An agent with TLS alone, behind a relay, nests the two as Flume 1.11 does.
#[tokio::test]
async fn tls_may_be_inside_deflate_at_the_other_end() {
    for (source, sink) in [(DEFLATE, ""), ("", DEFLATE)] {
        let listener = TcpListener::bind(free_address()).await.unwrap();
        let collector = Collector::new(&format!("{source}; {SOURCE_TLS}"), "", "");
        let keys = format!("{sink}; {SINK_TLS}");
        let sender = sender("seq 2500", listener.local_addr().unwrap(), &keys);
        let (collector, _sender) = start_both(collector, sender, true);
        tokio::spawn(relay(listener, collector.address, sink == DEFLATE));
        let lines = tokio::task::spawn_blocking(move || collector.wait_for_lines(2500));
        assert_eq!(lines.await.unwrap(), numbered(2500));
    }
}

#[test]
fn thrift_carries_events_in_order() {
    for protocol in ["compact", "binary"] {
        let both = format!("type = thrift; protocol = {protocol}");
        assert_carries(&both, &both);
        assert_carries(&format!("{both}; {SOURCE_TLS}"), &format!("{both}; {SINK_TLS}"));
    }
}

#[test]
fn a_server_that_is_not_trusted_gets_nothing() {
    for layers in ["", DEFLATE] {
        let (source, sink) = (format!("{layers}; {SOURCE_TLS}"), format!("{layers}; {SINK_TLS}"));
        let (collector, sender) = start_hop(&source, &sink, false);
        sender.wait_for_log("invalid peer certificate");
        assert!(collector.lines().is_empty());
    }
}

#[test]
fn ends_that_disagree_name_the_key() {
    let both = format!("{DEFLATE}; {SOURCE_TLS}");
    for (source, sink, words) in [
        ("", DEFLATE, "set `compression-type` alike"),
        (DEFLATE, "", "set `compression-type` alike"),
        ("", SINK_TLS, "set `ssl` alike"),
        (SOURCE_TLS, "", "TLS handshake failed"),
        (&both, DEFLATE, "TLS handshake failed"),
        ("", "type = thrift", "another protocol"),
        ("type = thrift", "", "neither of Thrift's"),
    ] {
        let (collector, sender) = start_hop(source, sink, true);
        collector.agent.wait_for_log(words);
        sender.wait_for_log("will try again");
        assert!(collector.lines().is_empty());
    }
}
