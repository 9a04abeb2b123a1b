//! The `es.*` keys of cognitree/flume-elasticsearch-sink.

use millrace_config::{Component, Key, Section};
use millrace_core::queue::Load;
use millrace_core::sink::SinkPlan;
use millrace_java::{Escapes, Zone};

use super::{Basics, complete, connection};
use crate::elasticsearch::cluster::Ports;
use crate::elasticsearch::document::{Csv, Layout};
use crate::elasticsearch::index_name::Name;

const NEEDLESS_KEYS: [(&str, &str); 9] = [
    ("cluster.name", "HTTP needs no cluster name."),
    ("bulkProcessor.name", "The sink's own name is used."),
    ("flush.interval.time", "Events are sent as soon as they arrive."),
    ("backoff.policy.time.interval", "Pauses grow by themselves."),
    ("backoff.policy.retries", "Retries have no limit."),
    ("client.transport.sniff", "Only the listed hosts are used."),
    ("client.transport.ignore_cluster_name", "HTTP needs no cluster name."),
    ("client.transport.ping_timeout", "`requestTimeout` applies."),
    ("client.transport.nodes_sampler_interval", "A host that fails is tried again after a pause."),
];

pub(crate) static COGNITREE: Component<Box<dyn SinkPlan>> = Component {
    aliases: &[],
    classes: &["com.cognitree.flume.sink.elasticsearch.ElasticSearchSink"],
    summary: "The Elasticsearch sink under cognitree's keys, where the body is the document.",
    configure: |sink| {
        let keys = sink.sub("es");
        let hosts = keys
            .key("client.hosts", "These servers take turns; ports 9300 to 9399 mean 9200 to 9299.");
        complete(
            sink,
            connection::configure(sink, &hosts.required(), Ports::Transport),
            configure_basics(&keys),
        )
    },
};

/// An index builder says only whether headers may override the names.
static STATIC: Component<bool> = Component {
    aliases: &[],
    classes: &["com.cognitree.flume.sink.elasticsearch.StaticIndexBuilder"],
    summary: "Uses `es.index` and `es.type`.",
    configure: |_| Some(false),
};

static HEADER_BASED: Component<bool> = Component {
    aliases: &[],
    classes: &["com.cognitree.flume.sink.elasticsearch.HeaderBasedIndexBuilder"],
    summary: "Uses the headers `index`, `type` and `id` where an event has them.",
    configure: |_| Some(true),
};

static SIMPLE: Component<Layout> = Component {
    aliases: &[],
    classes: &["com.cognitree.flume.sink.elasticsearch.SimpleSerializer"],
    summary: "Takes the body, which must be a JSON object, as the document.",
    configure: |_| Some(Layout::Body),
};

static CSV: Component<Layout> = Component {
    aliases: &[],
    classes: &["com.cognitree.flume.sink.elasticsearch.CsvSerializer"],
    summary: "Splits the body into typed fields.",
    configure: |keys| {
        let delimiter = keys.key("csv.delimiter", "This regex separates the values.").regex(",");
        let fields = keys.key(
            "csv.fields",
            "These are the values' names and types, such as `id:int,name:string`.",
        );
        let fields = fields.required().parsed("fields", "", Csv::parse_fields);
        Some(Layout::Csv(Csv { delimiter: delimiter?, fields: fields? }))
    },
};

fn configure_basics(keys: &Section<'_>) -> Option<Basics> {
    let builder =
        keys.key("index.builder", "This decides whether headers name the index, type and id.");
    let from_headers = builder.configure(&[&STATIC, &HEADER_BASED], &keys.sub("index.builder"));
    let header = |name| from_headers.is_some_and(|wanted| wanted).then_some(name);
    let index = plain_name(&keys.key("index", "This names the index."), header("index"));
    let mapping_type = plain_name(
        &keys.key("type", "This is the type, for Elasticsearch 6 and older."),
        header("type"),
    );
    let serializer = keys.key("serializer", "This turns a body into a document.");
    let layout = serializer.configure(&[&SIMPLE, &CSV], &keys.sub("serializer"));
    serializer.differs("a body that cannot be made a document becomes a dead letter; the plug-in discards it, or stalls");

    let events = keys
        .key("bulkActions", "A request holds at most this many events; -1 means no limit.")
        .integer(1000);
    let size = keys
        .key("bulkSize", "A request is at most this large, and never much over 4 MiB.")
        .integer(5);
    let unit = keys
        .key("bulkSize.unit", "This is the unit of `es.bulkSize`.")
        .choice(&[("MB", 1 << 20), ("KB", 1 << 10)]);
    let concurrency = keys
        .key("concurrent.request", "This is another name for `concurrentRequests`.")
        .optional_number(0);
    for (name, help) in NEEDLESS_KEYS {
        keys.key(name, help).no_effect();
    }
    from_headers?;
    Some(Basics {
        index: index?,
        mapping_type: mapping_type?,
        ttl_millis: None,
        id_header: header("id"),
        layout: layout?,
        batch: Load { events: limit(events), bytes: limit(size).saturating_mul(unit) },
        concurrency: concurrency.map(limit),
    })
}

/// To a bulk processor, a negative limit is none, and 0 sends one at a time.
fn limit(number: i64) -> usize {
    usize::try_from(number).unwrap_or(usize::MAX).max(1)
}

/// This sink expands no escapes.
fn plain_name(key: &Key<'_>, header: Option<&'static str>) -> Option<Name> {
    let pattern = key.parsed("text", "default", |text| Escapes::parse(&text.replace('%', "%%")))?;
    Some(Name { header, pattern, zone: Zone::utc(), suffix: None })
}
