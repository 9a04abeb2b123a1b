//! What `check` and a start say of a conf.

use millrace_test_support::Agent;

use crate::rig::{BINARY, HTTP, NETCAT, Rig, TLS, conf};

/// Whether it passes, and what is said.
fn check(source: &[&str], sink: &str, options: &[&str]) -> (bool, String) {
    let agent = Agent::new(BINARY, &conf(&source.join("\n"), sink));
    let output = agent.command().args(["check", "flume.conf"]).args(options).output().unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn settings_that_cannot_be_honoured_are_refused() {
    for (source, cause) in [
        (&[NETCAT, "port = 70000"][..], "a port is a number"),
        (&[HTTP, "ssl = true"], "needs a keystore"),
        (&[HTTP, TLS, "keystore-type = PKCS11"], "store of type `PKCS11`"),
        (&[HTTP, TLS, "include-protocols = TLSv1 TLSv1.1"], "leave none"),
        (&[HTTP, TLS, "SslContextFactory.needClientAuth = true"], "anyone could send"),
        (&[HTTP, "handler = com.example.Handler"], "com.example.Handler"),
        (&["type = multiport_syslogtcp\nports = 1 x"], "a port is a number"),
    ] {
        let (passes, said) = check(source, "type = null", &[]);
        assert!(!passes && said.contains(cause), "{said}");
    }
    let (passes, said) = check(&[NETCAT], "type = http\nendpoint = localhost:80", &[]);
    assert!(!passes && said.contains("not a URL"), "{said}");
}

#[test]
fn a_syslog_source_with_bind_is_told_that_it_listens_everywhere() {
    let (passes, said) =
        check(&["type = syslogtcp\nport = 0\nbind = localhost"], "type = null", &[]);
    assert!(passes && said.contains("write `host = localhost`"), "{said}");
}

#[test]
fn a_port_in_use_is_found_by_a_live_check_and_waited_for_by_the_agent() {
    let holder = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = format!("port = {}", holder.local_addr().unwrap().port());
    let (passes, said) = check(&[NETCAT, &port], "type = null", &["--live"]);
    assert!(!passes && said.contains("cannot listen on 127.0.0.1"), "{said}");
    let mut rig = Rig::new(&[NETCAT, &port]);
    rig.agent.start();
    rig.agent.wait_for_log("cannot listen on");
    drop(holder);
    rig.ports = crate::rig::ports_of(&rig.agent);
    assert_eq!(rig.exchange("a\n"), "OK\n");
}

#[test]
fn a_keystore_that_cannot_be_read_stops_the_start() {
    let mut rig = Rig::new(&[HTTP, "ssl = true\nkeystore = missing.jks"]);
    rig.agent.start();
    assert!(!rig.agent.wait_for_exit().success());
    assert!(rig.agent.log().contains("cannot use missing.jks for TLS"));
}
