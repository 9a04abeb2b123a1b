//! Sizes, time-outs and switches. The defaults are Java's, except where the help says otherwise.

use millrace_config::Section;

use super::Properties;

const HOUR: i64 = 3_600_000;
const MOST: i64 = i32::MAX as i64;
const GIGABYTE: i64 = 1_000_000_000;

/// Java's name, librdkafka's name, the default, the range that librdkafka takes, and the help.
type Number = (&'static str, &'static str, i64, [i64; 2], &'static str);

#[rustfmt::skip]
const SHARED_NUMBERS: &[Number] = &[
    ("connections.max.idle.ms", "connections.max.idle.ms", 540_000, [0, MOST], "An idle connection is closed after this time."),
    ("metadata.max.age.ms", "topic.metadata.refresh.interval.ms", 30_000, [100, HOUR], "Time between looks for new topics and partitions; 300000 in Java."),
    ("receive.buffer.bytes", "socket.receive.buffer.bytes", -1, [0, 100_000_000], "The socket's buffer; -1 leaves it to the system."),
    ("reconnect.backoff.max.ms", "reconnect.backoff.max.ms", 1000, [0, HOUR], "The longest pause between connection attempts."),
    ("reconnect.backoff.ms", "reconnect.backoff.ms", 50, [0, HOUR], "The first pause between connection attempts."),
    ("request.timeout.ms", "socket.timeout.ms", 30_000, [10, 300_000], "How long a broker may take to answer."),
    ("retry.backoff.ms", "retry.backoff.ms", 100, [1, 300_000], "The first pause before a request is repeated."),
    ("send.buffer.bytes", "socket.send.buffer.bytes", -1, [0, 100_000_000], "The socket's buffer; -1 leaves it to the system."),
    ("socket.connection.setup.timeout.ms", "socket.connection.setup.timeout.ms", 10_000, [1000, MOST], "How long connecting and logging in may take."),
];

#[rustfmt::skip]
const PRODUCER_NUMBERS: &[Number] = &[
    ("batch.size", "batch.size", 131_072, [1, MOST], "The most bytes for one partition in one request; 16384 in Java."),
    ("delivery.timeout.ms", "message.timeout.ms", 120_000, [100, MOST], "After this time, events that are not acknowledged go back to the channel."),
    ("max.request.size", "message.max.bytes", 1_048_576, [1000, GIGABYTE], "A larger record is a dead letter."),
];

#[rustfmt::skip]
const CONSUMER_NUMBERS: &[Number] = &[
    ("fetch.max.bytes", "fetch.max.bytes", 4 << 20, [1_000_000, GIGABYTE], "The most bytes in one fetch, unless one record is larger; 52428800 in Java."),
    ("fetch.max.wait.ms", "fetch.wait.max.ms", 500, [0, 200_000], "How long a broker may wait for `fetch.min.bytes`."),
    ("fetch.min.bytes", "fetch.min.bytes", 1, [1, 100_000_000], "A broker waits for this many bytes before it answers."),
    ("heartbeat.interval.ms", "heartbeat.interval.ms", 3000, [1, HOUR], "Time between heartbeats."),
    ("max.partition.fetch.bytes", "max.partition.fetch.bytes", 1 << 20, [1, GIGABYTE], "The most bytes of one partition in one fetch, unless one record is larger."),
    ("max.poll.interval.ms", "max.poll.interval.ms", 300_000, [10_000, 24 * HOUR], "How long a rebalance waits for this agent. A full channel does not count."),
    ("session.timeout.ms", "session.timeout.ms", 10_000, [1, HOUR], "The group takes this agent for dead after this long without a heartbeat."),
];

pub fn producer(keys: &Section<'_>) -> Properties {
    let mut properties = shared(keys);
    read_numbers(keys, PRODUCER_NUMBERS, &mut properties);
    properties.insert("request.timeout.ms", properties["socket.timeout.ms"].clone());
    read_guarantees(keys, &mut properties);
    let codecs = ["none", "gzip", "snappy", "lz4", "zstd"].map(|name| (name, name));
    let codec = keys.key("compression.type", "How requests are compressed.").choice(&codecs);
    properties.insert("compression.type", codec.to_owned());
    let transactions = keys.key("transactional.id", "Refused: records are sent at least once.");
    if transactions.text().is_some() {
        transactions.error("Millrace does not write to Kafka in transactions", "remove the key");
    }
    no_effect(keys, &["linger.ms"], "As in Flume, events are sent without waiting for more.");
    no_effect(keys, &["retries", "max.block.ms"], "Events are retried until they are delivered.");
    no_effect(keys, &["buffer.memory"], "About 4 MiB of events are under way at most.");
    fix(
        &mut properties,
        &[
            // Long enough for the events of one delivery to share a request.
            ("linger.ms", "1"),
            // Events for a missing topic wait this long before they make way for others.
            ("topic.metadata.propagation.max.ms", "3000"),
            ("queue.buffering.max.messages", "0"),
        ],
    );
    properties
}

fn read_guarantees(keys: &Section<'_>, properties: &mut Properties) {
    let help = "The replicas that must have a record; 1 in Flume's sink. Flume 1.6 calls it `requiredAcks`.";
    let component = keys.parent().parent();
    let mut acks_key = component.key("kafka.producer.acks", help);
    if !component.path().contains(".channels.") {
        acks_key = acks_key.also("requiredAcks");
    }
    let acks = acks_key.choice(&[("all", "all"), ("-1", "all"), ("1", "1"), ("0", "0")]);
    if acks == "0" {
        acks_key.warn("with 0 acknowledgements, events can be lost unnoticed", "use `all`");
    }
    properties.insert("acks", acks.to_owned());

    let help = "Keeps retries from repeating or reordering records. It needs `acks = all`.";
    let idempotence = keys.key("enable.idempotence", help);
    let help = "Requests under way at once. With 1, retries keep the order of records.";
    let mut in_flight = keys.key("max.in.flight.requests.per.connection", help).optional_number(1);
    if idempotence.flag(false) {
        if acks != "all" {
            idempotence.error("idempotence needs `acks = all`", "set that, or remove this key");
        }
        in_flight = in_flight.map(|requests| requests.min(5));
        properties.insert("enable.idempotence", "true".to_owned());
    }
    if let Some(requests) = in_flight {
        properties.insert("max.in.flight", requests.min(1_000_000).to_string());
    }
}

pub fn consumer(keys: &Section<'_>) -> Properties {
    let mut properties = shared(keys);
    read_numbers(keys, CONSUMER_NUMBERS, &mut properties);
    raise(&mut properties, "max.poll.interval.ms", "session.timeout.ms", 0);
    raise(&mut properties, "socket.timeout.ms", "fetch.wait.max.ms", 1000);
    read_text(keys, "client.rack", "Lets the agent read from a replica near it.", &mut properties);
    let help = "Makes the agent a static member, whose restart causes no rebalance.";
    read_text(keys, "group.instance.id", help, &mut properties);
    for (name, help) in [
        ("allow.auto.create.topics", "Lets the broker create a topic that is read."),
        ("check.crcs", "Verifies the checksum of what is read."),
    ] {
        properties.insert(name, keys.key(name, help).flag(true).to_string());
    }
    let levels = ["read_uncommitted", "read_committed"].map(|name| (name, name));
    let help = "Whether records of open and aborted transactions are read.";
    properties.insert("isolation.level", keys.key("isolation.level", help).choice(&levels).into());
    let commits = ["enable.auto.commit", "auto.commit.interval.ms"];
    no_effect(keys, &commits, "An offset is committed once its events are safe, as in Flume.");
    no_effect(keys, &["max.poll.records", "default.api.timeout.ms"], "It tunes the Java client.");
    fix(
        &mut properties,
        &[
            // The library commits only the offsets that it is given, once their events are safe.
            ("enable.auto.offset.store", "false"),
            ("enable.auto.commit", "true"),
            ("auto.commit.interval.ms", "500"),
            // The broker is the better queue.
            ("queued.min.messages", "20000"),
            ("queued.max.messages.kbytes", "4096"),
            ("fetch.queue.backoff.ms", "5"),
        ],
    );
    properties
}

fn shared(keys: &Section<'_>) -> Properties {
    let mut properties = Properties::new();
    read_numbers(keys, SHARED_NUMBERS, &mut properties);
    raise(&mut properties, "reconnect.backoff.max.ms", "reconnect.backoff.ms", 0);
    properties.insert("retry.backoff.max.ms", "1000".to_owned());
    raise(&mut properties, "retry.backoff.max.ms", "retry.backoff.ms", 0);
    let id = keys.key("client.id", "The name that brokers log and set quotas by.");
    properties.insert("client.id", id.text_or("millrace"));
    let lookups = [
        ("use_all_dns_ips", "use_all_dns_ips"),
        ("default", "use_all_dns_ips"),
        ("resolve_canonical_bootstrap_servers_only", "resolve_canonical_bootstrap_servers_only"),
    ];
    let lookup = keys.key("client.dns.lookup", "How brokers' names are resolved.").choice(&lookups);
    properties.insert("client.dns.lookup", lookup.to_owned());
    no_effect(keys, &["bootstrap.servers"], "`kafka.bootstrap.servers` wins, as in Flume.");
    no_effect(keys, &["metric.reporters"], "Millrace has its own metrics.");
    fix(&mut properties, &[("socket.keepalive.enable", "true"), ("enable.metrics.push", "false")]);
    properties
}

fn read_numbers(keys: &Section<'_>, numbers: &[Number], properties: &mut Properties) {
    for (name, native_name, default, [least, most], help) in numbers {
        let value = keys.key(name, help).integer(*default);
        properties.insert(native_name, value.clamp(*least, *most).to_string());
    }
}

fn read_text(keys: &Section<'_>, name: &'static str, help: &'static str, to: &mut Properties) {
    to.extend(keys.key(name, help).text().map(|text| (name, text.to_owned())));
}

/// librdkafka refuses some pairs of values that Java takes.
fn raise(properties: &mut Properties, name: &'static str, floor: &str, margin: i64) {
    let number = |name: &str| properties[name].parse::<i64>().unwrap_or_default();
    let value = number(name).max(number(floor) + margin);
    properties.insert(name, value.to_string());
}

fn fix(properties: &mut Properties, fixed: &[(&'static str, &str)]) {
    properties.extend(fixed.iter().map(|(name, value)| (*name, (*value).to_owned())));
}

pub fn no_effect(keys: &Section<'_>, names: &[&str], help: &'static str) {
    names.iter().for_each(|name| keys.key(name, help).no_effect());
}
