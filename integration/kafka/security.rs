//! TLS and logins, against the gate.

use std::process::Command;

use millrace_test_support::{Agent, Pki, has_programs};

use crate::agents::{EARLIEST, Ends, reader, writer};
use crate::cluster::{Cluster, Topic};
use crate::gate::{Gate, Rules};
use crate::login::{PASSWORD, USER};
use crate::peers::{need_peers, run};

const TRUSTING: &str = "kafka.producer.security.protocol = SSL
    kafka.producer.ssl.truststore.location = @DIR@/ca.pem";

/// The cluster, its topic, and that topic behind the gate.
fn guarded(rules: Rules) -> (Cluster, Topic, Topic) {
    let cluster = Cluster::mocked(1);
    let topic = cluster.topic(1);
    let behind_gate = Gate::open(&cluster, rules).before(&topic);
    (cluster, topic, behind_gate)
}

fn login(password: &str) -> String {
    let module = "org.apache.kafka.common.security.scram.ScramLoginModule";
    format!("{module} required username=\"{USER}\" password=\"{password}\";")
}

fn start_with(mut agent: Agent, pki: &Pki) -> Agent {
    agent.scratch.write("ca.pem", pki.authority_pem());
    agent.feed(&["hello"]);
    agent.start();
    agent
}

#[test]
fn each_mechanism_logs_in_over_tls_and_a_wrong_password_is_named_but_not_shown() {
    need_peers!();
    let pki = Pki::default();
    for mechanism in ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] {
        let tls = Some(pki.server("127.0.0.1", false));
        let (_cluster, topic, gated) =
            guarded(Rules { tls, mechanism: Some(mechanism), ..Rules::default() });
        let keys = |password| {
            format!(
                "{TRUSTING}\nkafka.producer.security.protocol = SASL_SSL
                kafka.producer.sasl.mechanism = {mechanism}
                kafka.producer.sasl.jaas.config = {}",
                login(password)
            )
        };
        let refused = start_with(writer(&gated, &keys("hunter2")), &pki);
        refused.wait_for_log("wrong password");
        assert!(!refused.log().contains("hunter2") && topic.read("%s").is_empty());
        let _accepted = start_with(writer(&gated, &keys(PASSWORD)), &pki);
        assert_eq!(topic.wait_for(1, "%s"), ["hello"]);
    }
}

#[test]
fn a_source_takes_its_login_from_the_jaas_file() {
    need_peers!();
    let (_cluster, topic, gated) =
        guarded(Rules { mechanism: Some("SCRAM-SHA-256"), ..Rules::default() });
    topic.write(&["hello".to_owned()]);
    let keys = "kafka.consumer.security.protocol = SASL_PLAINTEXT
        kafka.consumer.sasl.mechanism = SCRAM-SHA-256";
    let mut agent = reader(&gated, &format!("{keys}\n{EARLIEST}"));
    agent.scratch.write("jaas.conf", format!("KafkaClient {{\r\n  {}\r\n}};", login(PASSWORD)));
    agent.args.push("-Djava.security.auth.login.config=jaas.conf".to_owned());
    agent.start();
    topic.wait_for_commit(1);
    assert_eq!(agent.bodies(), ["hello"]);
}

#[test]
fn a_broker_must_be_trusted_and_have_the_right_name() {
    need_peers!();
    let pki = Pki::default();
    let tls = Some(pki.server("another.example", false));
    let (_cluster, topic, gated) = guarded(Rules { tls, ..Rules::default() });
    let any_name = format!("{TRUSTING}\nkafka.producer.ssl.disableTLSHostnameVerification = true");
    for (keys, authority) in [(TRUSTING, &pki), (&any_name, &Pki::default())] {
        start_with(writer(&gated, keys), authority).wait_for_log("certificate verify failed");
    }
    assert!(topic.read("%s").is_empty());
    let _agent = start_with(writer(&gated, &any_name), &pki);
    assert_eq!(topic.wait_for(1, "%s"), ["hello"]);
}

#[test]
fn java_s_stores_give_the_trust_and_the_client_s_certificate() {
    need_peers!();
    if !has_programs(&["keytool", "openssl"]) {
        return;
    }
    let pki = Pki::default();
    let tls = Some(pki.server("127.0.0.1", true));
    let (_cluster, topic, gated) = guarded(Rules { tls, ..Rules::default() });
    start_with(writer(&gated, TRUSTING), &pki).wait_for_log("cannot reach Kafka");
    assert!(topic.read("%s").is_empty());

    let keys = "kafka.producer.security.protocol = SSL
        kafka.producer.ssl.keystore.location = client.p12
        kafka.producer.ssl.keystore.password = key-secret";
    let mut agent = writer(&gated, keys);
    agent.env.push(("FLUME_SSL_TRUSTSTORE_PATH".to_owned(), "trust.jks".to_owned()));
    let (certificate, key) = pki.issue_pem("client");
    agent.scratch.write("client.pem", certificate + &key);
    agent.scratch.write("ca.pem", pki.authority_pem());
    for line in [
        "openssl pkcs12 -export -in client.pem -out client.p12 -passout pass:key-secret",
        "keytool -importcert -noprompt -file ca.pem -keystore trust.jks -storetype JKS -storepass trust-secret",
    ] {
        let (tool, args) = line.split_once(' ').unwrap();
        run(Command::new(tool).args(args.split(' ')).current_dir(agent.scratch.root()), b"");
    }
    let _agent = start_with(agent, &pki);
    assert_eq!(topic.wait_for(1, "%s"), ["hello"]);
}

#[test]
fn a_store_that_cannot_be_read_stops_the_start() {
    let (_cluster, _, gated) = guarded(Rules::default());
    let mut agent = writer(&gated, TRUSTING);
    agent.start();
    assert!(!agent.wait_for_exit().success());
    assert!(agent.log().contains("ca.pem for TLS"));
}
