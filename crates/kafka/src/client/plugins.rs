//! The properties that name Java classes. One that Millrace lacks would change the records.

use millrace_config::{Component, Section};

use super::Properties;

/// A class, and what librdkafka calls its work.
type Class = Component<&'static str>;

macro_rules! class {
    ($name:literal, $native:literal) => {
        &Class {
            aliases: &[],
            classes: &[concat!("org.apache.kafka.", $name)],
            summary: "",
            configure: |_| Some($native),
        }
    };
}

static PARTITIONERS: &[&Class] = &[
    class!("clients.producer.internals.DefaultPartitioner", "murmur2_random"),
    class!("clients.producer.RoundRobinPartitioner", "random"),
    class!("clients.producer.UniformStickyPartitioner", "random"),
];
static KEY_SERIALIZER: &Class = class!("common.serialization.StringSerializer", "");
static VALUE_SERIALIZER: &Class = class!("common.serialization.ByteArraySerializer", "");
static KEY_DESERIALIZER: &Class = class!("common.serialization.StringDeserializer", "");
static VALUE_DESERIALIZER: &Class = class!("common.serialization.ByteArrayDeserializer", "");

const ASSIGNORS: [(&str, &str); 3] = [
    ("RangeAssignor", "range"),
    ("RoundRobinAssignor", "roundrobin"),
    ("CooperativeStickyAssignor", COOPERATIVE),
];
const COOPERATIVE: &str = "cooperative-sticky";

pub fn producer(keys: &Section<'_>, properties: &mut Properties) {
    let help =
        "By default a key picks the partition that it picks in Java; the others ignore keys.";
    let partitioner = keys.key("partitioner.class", help).component(PARTITIONERS);
    let native = partitioner.and_then(|class| (class.configure)(keys));
    properties.extend(native.map(|name| ("partitioner", name.to_owned())));
    keys.key("key.serializer", "Keys are UTF-8.").component(&[KEY_SERIALIZER]);
    keys.key("value.serializer", "Values are bytes.").component(&[VALUE_SERIALIZER]);
    refuse_interceptors(keys);
}

pub fn consumer(keys: &Section<'_>, properties: &mut Properties) {
    let help = "Kafka's RangeAssignor, RoundRobinAssignor or CooperativeStickyAssignor.";
    let default = "org.apache.kafka.clients.consumer.RangeAssignor";
    let key = keys.key("partition.assignment.strategy", help);
    let assignors = key.parsed("class names", default, assignors);
    properties.extend(assignors.map(|names| ("partition.assignment.strategy", names)));
    keys.key("key.deserializer", "Keys are UTF-8.").component(&[KEY_DESERIALIZER]);
    keys.key("value.deserializer", "Values are bytes.").component(&[VALUE_DESERIALIZER]);
    refuse_interceptors(keys);
}

fn assignors(classes: &str) -> Result<String, String> {
    let native = |class: &str| {
        let short = class.trim().strip_prefix("org.apache.kafka.clients.consumer.");
        ASSIGNORS.iter().find(|(name, _)| Some(*name) == short).map(|(_, native)| *native)
    };
    // The group picks from what all its members offer, so one that is known is enough.
    let mut known: Vec<&str> = classes.split(',').filter_map(native).collect();
    // In a mixed list Java does not rebalance cooperatively, and librdkafka refuses the list.
    if known.iter().any(|name| *name != COOPERATIVE) {
        known.retain(|name| *name != COOPERATIVE);
    }
    if known.is_empty() {
        return Err(format!("Millrace does not have `{classes}`"));
    }
    Ok(known.join(","))
}

fn refuse_interceptors(keys: &Section<'_>) {
    let key = keys.key("interceptor.classes", "Refused: Millrace runs no Java plug-ins.");
    if let Some(classes) = key.text() {
        key.error(
            format!("`{}` names `{classes}`, and Millrace runs no Java plug-ins", key.name()),
            "remove the key",
        );
    }
}
