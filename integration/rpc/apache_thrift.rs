//! Apache's Thrift library for Python, at each end of a hop.

use std::net::SocketAddr;
use std::path::Path;
use std::process::Command;

use millrace_test_support::{Pki, say_missing};

use crate::rig::{Collector, free_address, numbered, sender};

/// A Python that has the library. Debian installs it for its own, which may not be first in PATH.
fn python() -> Option<&'static str> {
    let found = ["python3", "/usr/bin/python3"].into_iter().find(|python| {
        let output = Command::new(python).args(["-c", "import thrift.Thrift"]).output();
        output.is_ok_and(|output| output.status.success())
    });
    if found.is_none() {
        say_missing("python3-thrift is not installed");
    }
    found
}

fn run_peer(
    python: &str,
    words: [&str; 2],
    address: SocketAddr,
    authority: Option<&Path>,
) -> String {
    let mut command = Command::new(python);
    command.args(["-c", include_str!("thrift_peer.py")]).args(words);
    command.args([address.ip().to_string(), address.port().to_string()]).args(authority);
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn its_client_gets_through() {
    let Some(python) = python() else { return };
    for (protocol, ssl) in [("compact", false), ("binary", false), ("compact", true)] {
        let source =
            format!("type = thrift; protocol = {protocol}; ssl = {ssl}; keystore = id.pem");
        let (mut collector, pki) = (Collector::new(&source, "", ""), Pki::default());
        let (certificate, key) = pki.issue_pem(&collector.address.ip().to_string());
        collector.agent.scratch.write("id.pem", certificate + &key);
        collector.agent.scratch.write("authority.pem", pki.authority_pem());
        collector.start();
        let authority = collector.agent.scratch.path("authority.pem");
        run_peer(python, ["client", protocol], collector.address, ssl.then_some(&authority));
        let batches = (0..3).chain(0..300).map(|n| format!("{{键={n}}} {}", "x".repeat(n)));
        let expected: Vec<String> = ["{} 一".to_owned()].into_iter().chain(batches).collect();
        assert_eq!(collector.wait_for_lines(304), expected);
    }
}

#[test]
fn its_server_reads_the_sinks_calls() {
    let Some(python) = python() else { return };
    for (protocol, size) in [("compact", 14), ("compact", 15), ("binary", 100)] {
        let address = free_address();
        let sink = format!("type = thrift; protocol = {protocol}; batch-size = {size}");
        let mut agent = sender("seq 300", address, &sink);
        agent.start();
        let printed = run_peer(python, ["server", protocol], address, None);
        assert!(printed.lines().eq(&numbered(300)), "{printed}");
    }
}
