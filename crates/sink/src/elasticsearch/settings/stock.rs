//! The keys of Flume's own sink, and of the forks that only moved it to another package.

use millrace_config::{Component, Key, Section};
use millrace_core::queue::Load;
use millrace_core::sink::SinkPlan;
use millrace_java::Escapes;

use super::{Basics, complete, connection, is_data_stream, stock_classes};
use crate::elasticsearch::cluster::Ports;
use crate::elasticsearch::document::{Fields, Layout, Shape};
use crate::elasticsearch::index_name::{Builder, Name, SIMPLE, TIME_BASED};

/// This source came with a build of Flume whose sink wrote the flat layout.
const SOURCE_OF_FLAT_LAYOUT: &str = "com.pku.flume.MultiLineExecSource";

pub(crate) static STOCK: Component<Box<dyn SinkPlan>> = Component {
    aliases: &["elasticsearch"],
    classes: stock_classes!("ElasticSearchSink"),
    summary: "Indexes events in Elasticsearch 1 to 9 or OpenSearch 1 to 3.",
    configure: |sink| {
        let hosts = sink
            .key("hostNames", "These servers take turns; separate `host:port` or URLs by commas.")
            .required();
        let client = sink.key(
            "client",
            "Under `transport`, ports 9300 to 9399, and no port, mean 9200 to 9299.",
        );
        let ports = client.choice(&[("transport", Ports::Transport), ("rest", Ports::Http)]);
        complete(sink, connection::configure(sink, &hosts, ports), configure_basics(sink))
    },
};

static LOGSTASH: Component<Fields> = Component {
    aliases: &["logstash"],
    classes: stock_classes!("ElasticSearchLogStashEventSerializer"),
    summary: "Writes `@message`, `@timestamp`, and the headers under `@fields`.",
    configure: |keys| {
        let help = "Puts headers at the top level. It is true by default beside `com.pku.flume.MultiLineExecSource`.";
        let is_flat =
            keys.key("flattenHeaders", help).flag(has_source_of_flat_layout(&keys.agent()));
        Some(configure_fields(keys, if is_flat { Shape::Flat } else { Shape::LogStash }))
    },
};

static DYNAMIC: Component<Fields> = Component {
    aliases: &["dynamic"],
    classes: stock_classes!("ElasticSearchDynamicSerializer"),
    summary: "Writes `body`, and each header as a field beside it.",
    configure: |keys| Some(configure_fields(keys, Shape::Dynamic)),
};

fn has_source_of_flat_layout(agent: &Section<'_>) -> bool {
    let mut sources = agent.peek_list("sources").into_iter();
    sources.any(|name| agent.sub("sources").sub(name).peek("type") == Some(SOURCE_OF_FLAT_LAYOUT))
}

fn configure_fields(keys: &Section<'_>, shape: Shape) -> Fields {
    let key = keys.key(
        "invalidJsonHeader",
        "A header that starts with `{` and is not JSON is dropped, or kept as a string.",
    );
    let drops_broken_headers = key.choice(&[("drop", true), ("string", false)]);
    keys.differs("a value is taken for JSON only if it starts with `{`; Flume looks for one in its first 20 bytes");
    if !key.is_set() {
        key.differs(format!(
            "a header that starts with `{{` and is not JSON is dropped, and kept in the state folder; `{} = string` indexes it",
            key.name()
        ));
    }
    Fields { shape, drops_broken_headers }
}

fn configure_basics(sink: &Section<'_>) -> Option<Basics> {
    let index_key =
        sink.key("indexName", "This names the index. It may hold `%{header}` and time escapes.");
    let index = index_key.parsed("text", "flume", Escapes::parse);
    let literal =
        sink.peek("indexName").and_then(|name| name.split('%').next()).unwrap_or_default();
    if let Some(odd) =
        literal.chars().find(|odd| odd.is_uppercase() || "\"*,/<>?\\| ".contains(*odd))
    {
        let message = format!(
            "servers refuse {odd:?} in an index's name, so every event would become a dead letter"
        );
        index_key.warn(message, "write the name in lower case, without quotes");
    }
    let builder = configure_builder(sink);
    let type_key = sink
        .key("indexType", "This is the type, for Elasticsearch 6 and older. It may hold escapes.");
    let mapping_type = type_key.parsed("text", "log", Escapes::parse);
    note_if_set(&type_key, "is sent only to Elasticsearch 6 and older");
    let ttl = sink.key(
        "ttl",
        "Documents expire after this, such as `12h` or `5d`, on Elasticsearch 2 and older.",
    );
    let ttl_millis = ttl.parsed("time span", "", parse_ttl);
    note_if_set(
        &ttl,
        "is sent only to Elasticsearch 2 and older; newer servers need a lifecycle policy",
    );
    sink.key("clusterName", "HTTP needs no cluster name.").no_effect();
    let events = sink.key("batchSize", "A request holds at most this many events.").positive(100);
    let serializer = sink.key("serializer", "This decides the layout of documents.");
    let fields = serializer.configure(&[&LOGSTASH, &DYNAMIC], &sink.sub("serializer"));

    let Builder { suffix, zone } = builder?;
    let zone = zone.unwrap_or_else(|| sink.environment().zone());
    let index = Name { header: None, pattern: index?, zone: zone.clone(), suffix };
    let fields = fields?;
    if index.resolution_millis() != i64::MAX || fields.shape != Shape::Dynamic {
        index_key.differs("an event whose `timestamp` is not a number is indexed under the current time; Flume stalls");
    }
    Some(Basics {
        index,
        mapping_type: Name { header: None, pattern: mapping_type?, zone, suffix: None },
        ttl_millis,
        id_header: None,
        layout: Layout::Fields(fields),
        batch: Load { events, ..Load::UNLIMITED },
        concurrency: None,
    })
}

fn note_if_set(key: &Key<'_>, difference: &str) {
    if key.is_set() {
        key.differs(format!("`{}` {difference}", key.name()));
    }
}

fn configure_builder(sink: &Section<'_>) -> Option<Builder> {
    let builders =
        if is_data_stream(sink) { [&SIMPLE, &TIME_BASED] } else { [&TIME_BASED, &SIMPLE] };
    let builder =
        sink.key("indexNameBuilder", "This decides whether the index's name ends with a date.");
    let builder = builder.configure(&builders, sink);
    let ignored = [
        ("dateFormat", "indexDateFormat", "Flume never reads it; `indexDateFormat` works."),
        ("timeZone", "indexTimeZone", "Flume never reads it; `indexTimeZone` works."),
    ];
    for (name, replacement, help) in ignored {
        let key = sink.sub("indexNameBuilder").key(name, help);
        key.no_effect();
        if key.is_set() {
            let message = format!(
                "`{}` is ignored, as in Flume, so that live indices keep their names",
                key.name()
            );
            key.warn(
                message,
                format!("to change the names, write `{}.{replacement}`", sink.path()),
            );
        }
    }
    builder
}

/// As in Flume, a bare number is days, and whatever follows the unit from a digit on is ignored.
fn parse_ttl(text: &str) -> Result<u64, &'static str> {
    let (number, rest) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let unit_millis: u64 = match rest.split(|c: char| c.is_ascii_digit()).next().unwrap_or_default()
    {
        "ms" => 1,
        "s" => 1000,
        "m" => 60_000,
        "h" => 3_600_000,
        "d" | "" => 86_400_000,
        "w" => 7 * 86_400_000,
        _ => return Err("its unit is not ms, s, m, h, d or w"),
    };
    let millis = number.parse::<u64>().ok().and_then(|number| number.checked_mul(unit_millis));
    millis.filter(|millis| *millis > 0).ok_or("it must start with a number above 0")
}
