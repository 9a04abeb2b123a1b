//! Clients that others wrote.

use std::process::{Child, Command};

use millrace_test_support::has_programs;
use serde_json::json;

use crate::rig::{HTTP, Rig, SYSLOG, TLS};

const SYSLOG_UDP: &str = "type = syslogudp\nhost = 127.0.0.1\nport = 0";
const MULTIPORT: &str = "type = multiport_syslogtcp\nhost = 127.0.0.1\nports = 0";
const CURL: &str = "curl -sS --noproxy '*' -w '%{http_code}'";

#[test]
fn logger_gets_through_in_both_formats() {
    if !has_programs(&["logger"]) {
        return;
    }
    for (source, transport) in [(SYSLOG, "--tcp"), (MULTIPORT, "--tcp"), (SYSLOG_UDP, "--udp")] {
        let rig = Rig::start(&[source]);
        let logger = format!(
            "TZ=UTC logger -n 127.0.0.1 -P {} {transport} -t shop -p local4.notice",
            rig.ports[0]
        );
        rig.agent
            .scratch
            .run_script(&format!("{logger} --rfc3164 paid; {logger} --rfc5424=notq paid"));
        assert_eq!(rig.bodies(2), ["shop - - - paid", "shop: paid"]);
        for event in rig.events(2) {
            assert_eq!((&event["Facility"], &event["Severity"]), (&json!("20"), &json!("5")));
            let millis: i64 = event["timestamp"].as_str().unwrap().parse().unwrap();
            assert!(millis.abs_diff(millrace_core::now_millis()) < 600_000);
        }
    }
}

struct Daemon(Child);

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
fn rsyslog_forwards_over_tcp_udp_and_tls() {
    if !has_programs(&["rsyslogd"]) {
        return;
    }
    let encrypted = r#"protocol="tcp" StreamDriver="ossl" StreamDriverMode="1" StreamDriverAuthMode="x509/certvalid""#;
    for (source, action) in [
        (&[SYSLOG][..], r#"protocol="tcp""#),
        (&[SYSLOG_UDP], r#"protocol="udp""#),
        (&[SYSLOG, TLS], encrypted),
        (&[MULTIPORT, TLS], &format!(r#"{encrypted} template="RSYSLOG_ForwardFormat""#)),
    ] {
        let rig = Rig::start(source);
        let (scratch, port) = (&rig.agent.scratch, rig.ports[0]);
        let folder = scratch.root().display();
        scratch.write(
            "in.log",
            (100..200).map(|number| format!("line {number}\n")).collect::<String>(),
        );
        let conf = format!(
            r#"global(workDirectory="{folder}" DefaultNetstreamDriverCAFile="{folder}/ca.pem" localHostname="web1")
            module(load="imfile")
            input(type="imfile" file="{folder}/in.log" tag="shop:" ruleset="out")
            ruleset(name="out") {{ action(type="omfwd" target="127.0.0.1" port="{port}" {action}) }}"#
        );
        scratch.write("rsyslog.conf", conf);
        let mut command = Command::new("rsyslogd");
        command.args(["-n", "-iNONE", "-f"]).arg(scratch.path("rsyslog.conf"));
        let _daemon = Daemon(command.spawn().unwrap());
        assert!(
            rig.bodies(100).into_iter().eq((100..200).map(|number| format!("shop: line {number}")))
        );
        assert!(rig.events(100).iter().all(|event| event["host"] == "web1"));
    }
}

#[test]
fn curl_posts_json_and_a_large_upload() {
    if !has_programs(&["curl"]) {
        return;
    }
    let rig = Rig::start(&[HTTP]);
    let events: Vec<_> =
        (0..3000).map(|row| json!({"headers": {"row": row}, "body": "x".repeat(900)})).collect();
    rig.agent.scratch.write("many.json", json!(events).to_string());
    let curl = format!("{CURL} http://127.0.0.1:{}", rig.ports[0]);
    let script = format!(r#"{curl} -d '[{{"body": "日志"}}]'; {curl} --data-binary @many.json"#);
    assert_eq!(rig.agent.scratch.run_script(&script), "200200");
    assert_eq!(rig.bodies(3001)[3000], "日志");
}

#[test]
fn curl_trusts_a_keystore_from_keytool_however_it_is_named() {
    if !has_programs(&["curl", "keytool"]) {
        return;
    }
    let keytool = "keytool -keystore server.jks -storetype JKS -storepass hunter2 -keypass hunter2";
    let stores = millrace_test_support::Scratch::default();
    stores.run_script(&format!(
        "{keytool} -genkeypair -keyalg EC -dname CN=a -ext san=ip:127.0.0.1; {keytool} -exportcert -rfc -file ca.pem"
    ));
    let (store, ca) = (stores.path("server.jks"), stores.path("ca.pem"));
    let (store, ca) = (store.display(), ca.display());
    let old_names = format!("enableSSL = true\nkeystore = {store}\nkeystorePassword = hunter2");
    for keys in [&old_names, "ssl = true"] {
        let mut rig = Rig::new(&[HTTP, keys]);
        if keys != old_names {
            rig.agent.args.push(format!("-Djavax.net.ssl.keyStore={store}"));
            rig.agent.env.push(("FLUME_SSL_KEYSTORE_PASSWORD".into(), "hunter2".into()));
        }
        let rig = rig.listening();
        let curl =
            format!("{CURL} --cacert {ca} https://127.0.0.1:{} -d '[{{body: a}}]'", rig.ports[0]);
        assert_eq!(stores.run_script(&format!("{curl}; {curl} --tls-max 1.2")), "200200");
        assert_eq!(rig.bodies(2), ["a", "a"]);
        assert!(!rig.agent.log().contains("hunter2"));
    }
}
