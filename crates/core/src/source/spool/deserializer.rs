//! How a spooled file becomes events.

use millrace_config::{Component, Section};
use millrace_java::Malformed;

use crate::source::framer::{self, Binary, Boundary, Framing, Records};

/// The first is the default.
pub static DESERIALIZERS: &[&Component<Framing>] = &[&LINE, &MULTILINE, &AVRO, &BLOB];

/// Confs write `Integer.MAX_VALUE` for no limit, and a batch cannot hold that.
const LARGEST_BLOB_BYTES: usize = 512 << 20;

static LINE: Component<Framing> = Component {
    aliases: &["line"],
    classes: &["org.apache.flume.serialization.LineDeserializer$Builder"],
    summary: "An event for each line.",
    configure: |section| Some(text(section)),
};

static MULTILINE: Component<Framing> = Component {
    aliases: &["multiline"],
    classes: &["com.github.flumecustomized.serialization.MultiLineDeserializer$Builder"],
    summary: "An event for each multi-line record.",
    configure: |section| {
        let prefix = section
            .key("newLineStartPrefix", "A line that starts with this begins a new record.")
            .text_or("[");
        let boundary = framer::start_regex(section, "").unwrap_or(Boundary::StartPrefix(prefix));
        let docker = section
            .key("wrappedByDocker", "Each line is Docker's JSON, and stands for its `log`.")
            .flag(false);
        section.differs("a file's last record is shipped, and one longer than `maxLineLength` is split with nothing dropped");
        Some(Framing {
            records: Some(Records { boundary, joiner: framer::joiner(section) }),
            docker,
            ..text(section)
        })
    },
};

static AVRO: Component<Framing> = Component {
    aliases: &["avro"],
    classes: &["org.apache.flume.serialization.AvroEventDeserializer$Builder"],
    summary: "An event for each record of an Avro container file, with the encoded record as its body.",
    configure: |section| {
        let help = "Events get the header `flume.avro.schema.hash`, or `flume.avro.schema.literal` with the whole schema.";
        let is_literal =
            section.key("schemaType", help).choice(&[("HASH", false), ("LITERAL", true)]);
        Some(Framing { binary: Some(Binary::Avro(is_literal)), ..Framing::default() })
    },
};

static BLOB: Component<Framing> = Component {
    aliases: &[],
    classes: &["org.apache.flume.sink.solr.morphline.BlobDeserializer$Builder"],
    summary: "An event for each file.",
    configure: |section| {
        let help =
            "A larger file is split into events of this many bytes, which is 512 MiB at most.";
        let limit =
            section.key("maxBlobLength", help).positive(100_000_000).min(LARGEST_BLOB_BYTES);
        Some(Framing { binary: Some(Binary::Blob(limit)), ..Framing::default() })
    },
};

fn text(section: &Section<'_>) -> Framing {
    let key = section
        .key("maxLineLength", "An event is split at this many characters. Unset means 1 MiB.");
    if !key.is_set() && section.parent().peek("bufferMaxLineLength").is_none() {
        section.differs("with `maxLineLength` unset an event is split at 1 MiB, not at a few thousand characters");
    }
    let output_charset = section.key("outputCharset", "The charset of the bodies.").charset();
    Framing { limit: framer::limit(&key), output_charset, ..Framing::default() }
}

pub(super) fn read(source: &Section<'_>) -> Option<Framing> {
    let framing = source
        .key("deserializer", "How a file becomes events.")
        .configure(DESERIALIZERS, &source.sub("deserializer"));
    let charset = source.key("inputCharset", "The files' charset.").charset();
    let policies =
        [("FAIL", Malformed::Fail), ("REPLACE", Malformed::Replace), ("IGNORE", Malformed::Ignore)];
    let malformed = source
        .key(
            "decodeErrorPolicy",
            "For bytes that are not in that charset. FAIL makes their line a dead letter.",
        )
        .choice(&policies);
    let old_limit =
        framer::limit(&source.key(
            "bufferMaxLineLength",
            "An older name for the LINE deserializer's `maxLineLength`.",
        ));
    let framing = framing?;
    let limit = old_limit.filter(|_| framing.records.is_none()).or(framing.limit);
    Some(Framing { charset, malformed: Some(malformed), limit, ..framing })
}
