//! From conf keys to the library's properties, with no broker.

use millrace_config::{Diagnostic, Environment, Properties, Reader, Section, Severity};
use millrace_core::event::Rows;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rdkafka::consumer::BaseConsumer;
use rdkafka::producer::BaseProducer;

use crate::channel::Kafka;
use crate::{CHANNELS, SINKS, SOURCES, sink, source};

const BROKERS: &str = "kafka.bootstrap.servers = 127.0.0.1:9092";

fn configure<T>(
    kind: &str,
    keys: &str,
    read: fn(&Section<'_>) -> Option<T>,
) -> (Option<T>, Vec<Diagnostic>) {
    let conf: String = keys.lines().map(|line| format!("a1.{kind}.x.{}\n", line.trim())).collect();
    let environment = Environment::default();
    let properties = Properties::parse(&[("test.conf", conf)], &environment).unwrap();
    let reader = Reader::new(&properties, &environment);
    let plan = read(&reader.section(&format!("a1.{kind}.x")));
    let mut diagnostics = reader.finish("a1");
    diagnostics.retain(|diagnostic| diagnostic.severity != Severity::Difference);
    (plan, diagnostics)
}

fn plan<T>(kind: &str, keys: &str, read: fn(&Section<'_>) -> Option<T>) -> T {
    let (plan, diagnostics) = configure(kind, keys, read);
    assert_eq!(diagnostics, []);
    plan.unwrap()
}

/// The one error about a sink with these `kafka.producer.*` keys.
fn refusal(keys: &str) -> String {
    let keys: String =
        keys.lines().map(|line| format!("\nkafka.producer.{}", line.trim())).collect();
    let (_, diagnostics) = configure("sinks", &format!("{BROKERS}{keys}"), sink::read);
    let errors: Vec<_> = diagnostics.iter().filter(|each| each.is_error()).collect();
    assert_eq!(errors.len(), 1, "{keys}: {diagnostics:#?}");
    errors[0].to_string()
}

#[test]
fn the_spellings_of_flume_1_6_hold_unless_the_new_ones_are_there() {
    let old = "brokerList = a:1, SSL://b:2,::1:3,\ntopic = old\nrequiredAcks = 1\nbatchSize = 7";
    let sink = plan("sinks", old, sink::read);
    assert_eq!(sink.settings.brokers.to_string(), "a:1,b:2,[::1]:3");
    assert_eq!((sink.settings.get("acks"), sink.batch_size), (Some("1"), 7));
    assert_eq!(sink.layout.fixed_topic().unwrap(), "old");

    let both = format!("{old}\nkafka.topic = new\nflumeBatchSize = 8\nkafka.producer.acks = -1");
    let sink = configure("sinks", &both, sink::read).0.unwrap();
    assert_eq!((sink.settings.get("acks"), sink.batch_size), (Some("all"), 8));
    assert_eq!(sink.layout.fixed_topic().unwrap(), "new");

    let source = plan("sources", &format!("{BROKERS}\ntopic = b , a\ngroupId = g"), source::read);
    assert_eq!(source.topics.listed(), ["a", "b"]);
    assert_eq!(source.settings.get("group.id"), Some("g"));

    let keys = "brokerList = a:1\ngroupId = g\nreadSmallestOffset = false";
    let channel = plan("channels", keys, Kafka::read);
    assert_eq!(channel.consumer.topics.listed(), ["flume-channel"]);
    assert_eq!(channel.consumer.settings.get("auto.offset.reset"), Some("latest"));
    assert_eq!(channel.producer.settings.get("acks"), Some("all"));
}

#[test]
fn a_source_that_names_only_zookeeper_is_told_what_to_add() {
    let (_, diagnostics) =
        configure("sources", "zookeeperConnect = z:2181\ntopic = t", source::read);
    let errors: Vec<_> = diagnostics.iter().filter(|each| each.is_error()).collect();
    assert_eq!(errors.len(), 1);
    assert!(errors[0].brief().contains("add `a1.sources.x.kafka.bootstrap.servers = "));
}

#[test]
fn what_cannot_be_honoured_is_refused_by_name() {
    let (tls, sasl) = ("security.protocol = SSL", "security.protocol = SASL_SSL");
    for (keys, named) in [
        ("security.protocol = TLS".to_owned(), "security.protocol"),
        ("security.providers = a.B".to_owned(), "security.providers"),
        (format!("{tls}\nssl.cipher.suites = A"), "ssl.cipher.suites"),
        (format!("{tls}\nssl.truststore.locaton = a"), "locaton"),
        (format!("{tls}\nssl.enabled.protocols = TLSv1.3"), "ssl.enabled.protocols"),
        (format!("{tls}\nssl.keystore.type = PKCS11"), "PKCS11"),
        (sasl.to_owned(), "GSSAPI"),
        (format!("{sasl}\nsasl.mechanism = OAUTHBEARER"), "OAUTHBEARER"),
        (format!("{sasl}\nsasl.mechanism = PLAIN"), "sasl.jaas.config"),
        ("partitioner.class = my.Partitioner".to_owned(), "my.Partitioner"),
        ("value.serializer = my.Serializer".to_owned(), "my.Serializer"),
        ("interceptor.classes = my.Interceptor".to_owned(), "my.Interceptor"),
        ("transactional.id = t".to_owned(), "transactions"),
        ("enable.idempotence = true\nacks = 1".to_owned(), "acks = all"),
    ] {
        assert!(refusal(&keys).contains(named), "{keys}");
    }
}

#[test]
fn no_refusal_shows_a_secret() {
    for keys in [
        "security.protocol = SASL_SSL\nsasl.mechanism = PLAIN\nsasl.jaas.config = hunter2 a b;",
        "security.protocol = SSL\nssl.keystore.key = -----BEGIN PRIVATE KEY-----hunter2",
    ] {
        assert!(!refusal(keys).contains("hunter2"), "{keys}");
    }
}

#[test]
fn a_property_that_only_librdkafka_has_never_reaches_it() {
    let keys = format!(
        "{BROKERS}\nkafka.producer.plugin.library.paths = x\nkafka.producer.ssl.ca.location = y"
    );
    let (plan, warnings) = configure("sinks", &keys, sink::read);
    let config = plan.unwrap().settings.load().unwrap();
    assert_eq!((config.get("plugin.library.paths"), config.get("ssl.ca.location")), (None, None));
    assert_eq!(warnings.len(), 2);
}

#[test]
fn a_preview_shows_records_and_dead_letters() {
    let keys = format!("{BROKERS}\nkafka.topic = logs-%{{app}}\nheader.app = from");
    let mut rows = Rows::default();
    rows.push([("app", "web"), ("key", "k")].into_iter(), b"one");
    rows.push([("app", "../x")].into_iter(), b"two");
    let mut out = Vec::new();
    plan("sinks", &keys, SINKS[0].configure).renderer().render(&rows.finish()[0], 0..2, &mut out);
    let shown = serde_json::Deserializer::from_slice(&out).into_iter::<serde_json::Value>();
    let shown: Vec<_> = shown.map(Result::unwrap).collect();
    let expected = serde_json::json!({
        "topic": "logs-web", "partition": null, "key": "k", "timestamp": null,
        "headers": { "from": "web" }, "value": "one",
    });
    assert_eq!((&shown[0], &shown[1]["dead_letter"]), (&expected, &"invalid_topic".into()));
}

#[test]
fn every_key_is_declared_with_its_help() {
    for keys in
        [SINKS[0].declaration().keys, SOURCES[0].declaration().keys, CHANNELS[0].declaration().keys]
    {
        assert!(keys.iter().any(|key| key.name.ends_with("sasl.jaas.config")));
        assert_eq!(keys.iter().find(|key| key.help.is_empty()).map(|key| &key.name), None);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(6), ..Default::default() })]

    /// So a conf that passes `check` also starts.
    #[test]
    fn the_library_takes_whatever_numbers_the_conf_may_give(
        values in prop::collection::vec(prop::sample::select(vec![-1, 0, 1, 5000, 700_000, i64::MAX]), 64),
        idempotent: bool,
    ) {
        let declared = CHANNELS[0].declaration().keys;
        let numbers = declared.iter().filter(|key| key.kind == "number" && key.name.starts_with("kafka."));
        let mut keys = format!("{BROKERS}\nkafka.producer.enable.idempotence = {idempotent}");
        for (key, value) in numbers.zip(values) {
            let least = if key.name.contains("in.flight") { 1 } else { -1 };
            keys += &format!("\n{} = {}", key.name, value.max(least));
        }
        let channel = plan("channels", &keys, Kafka::read);
        let offline = |settings: &crate::client::Settings| {
            let mut config = settings.load().unwrap();
            config.remove("bootstrap.servers").remove("group.id");
            config
        };
        offline(&channel.producer.settings).create::<BaseProducer>().unwrap();
        offline(&channel.consumer.settings).create::<BaseConsumer>().unwrap();
    }
}
