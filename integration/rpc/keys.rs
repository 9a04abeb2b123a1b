//! What `check` says of a hop's keys.

use millrace_test_support::Agent;

use crate::rig::{BINARY, conf};

#[track_caller]
fn assert_checks(source: &str, sink: &str, runs: bool, words: &str) {
    let source = format!("type = avro; bind = 127.0.0.1; port = 4141; {source}");
    let sink = format!("type = avro; hostname = 127.0.0.1; port = 4142; {sink}");
    let agent = Agent::new(BINARY, &conf(&source, "", &sink));
    let output = agent.command().args(["check", "-f", "flume.conf"]).output().unwrap();
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.success() == runs && said.contains(words), "{said}");
}

#[test]
fn security_that_cannot_be_honoured_stops_the_start() {
    let kerberos = "type = thrift; kerberos = true";
    assert_checks(kerberos, "", false, "asks for Kerberos");
    assert_checks("", kerberos, false, "asks for Kerberos");
    assert_checks("ipFilter = true", "", false, "ipFilterRules` is missing");
    assert_checks("ipFilter = true; ipFilterRules = deny:all", "", false, "in `deny:all`");
    assert_checks("", "type = thrift; ssl = true; trust-all-certs = true", false, "always checks");
}

#[test]
fn a_value_that_flume_passes_over_gets_a_warning() {
    assert_checks("", "batch-size = 0", true, "The default, 100, is used");
    assert_checks("", "request-timeout = 30", true, "The default, 20000, is used");
    assert_checks("", "type = thrift; protocol = BINARY", true, "The default, compact, is used");
    assert_checks("", "batchSize = 1", true, "did you mean `a1.sinks.k1.batch-size`");
    assert_checks("compression-type = gzip", "", true, "The default, none, is used");
    assert_checks("ipFilterRules = deny:ip:*", "", true, "anyone may connect");
    assert_checks(
        "ipFilter = true; ipFilterRules = deny:ip:10.0.0.0/8",
        "",
        true,
        "matches no peer",
    );
}

#[test]
fn a_bad_address_is_refused() {
    assert_checks("port = 70000", "", false, "a port is a number");
    assert_checks("", "port = 0", false, "a port is a number");
    assert_checks("", "hosts = h1 h2", false, "hosts.h2` is missing");
}

#[test]
fn flumes_class_names_are_known() {
    for name in ["Avro", "Thrift"] {
        let source = format!("type = org.apache.flume.source.{name}Source");
        assert_checks(&source, &format!("type = org.apache.flume.sink.{name}Sink"), true, "");
    }
}
