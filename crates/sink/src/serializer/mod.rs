//! How sinks that write files turn events into lines or Avro records.
//!
//! A delivery first goes through a [`Screen`], which sorts its events by schema. Each file then has
//! a [`Stream`], whose every write ends on a whole event.

mod fetch;
mod run;
mod screen;
mod stream;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use millrace_avro::Schema;
use millrace_avro::{Codec, Container};
use millrace_config::{Component, Section};

use fetch::Sources;
pub use fetch::{Cluster, Fetched, LARGEST_SCHEMA_BYTES};
pub use run::{Piece, Run, confirm_except};
pub use screen::{Group, Screen};
use stream::Layout;
pub use stream::Stream;

/// The first is the default.
pub static SERIALIZERS: &[&Component<Serializer>] =
    &[&TEXT, &HEADER_AND_TEXT, &AVRO_EVENT, &AVRO_RECORD];

static TEXT: Component<Serializer> = Component {
    aliases: &["text"],
    classes: &["org.apache.flume.serialization.BodyTextEventSerializer$Builder"],
    summary: "Writes each event's body.",
    configure: |section| Some(lines(section, false)),
};

static HEADER_AND_TEXT: Component<Serializer> = Component {
    aliases: &["header_and_text"],
    classes: &["org.apache.flume.serialization.HeaderAndBodyTextEventSerializer$Builder"],
    summary: "Writes each event's headers as `{a=1, b=2}`, a space, and its body.",
    configure: |section| Some(lines(section, true)),
};

static AVRO_EVENT: Component<Serializer> = Component {
    aliases: &["avro_event"],
    classes: &["org.apache.flume.serialization.FlumeEventAvroEventSerializer$Builder"],
    summary: "Writes an Avro container file whose records hold each event's headers and body.",
    configure: |section| {
        let schema = Arc::new(Schema::parse(EVENT_SCHEMA.as_bytes()).ok()?);
        Some(Serializer(Kind::Events(Blocks::configure(section), schema)))
    },
};

static AVRO_RECORD: Component<Serializer> = Component {
    aliases: &[],
    classes: &["org.apache.flume.sink.hdfs.AvroEventSerializer$Builder"],
    summary: "Writes an Avro container file of bodies that are encoded records already.",
    configure: |section| {
        Some(Serializer(Kind::Records(Blocks::configure(section), Sources::configure(section))))
    },
};

const EVENT_SCHEMA: &str = r#"{"type":"record","name":"Event","fields":[{"name":"headers","type":{"type":"map","values":"string"}},{"name":"body","type":"bytes"}]}"#;

#[derive(Clone)]
pub struct Serializer(Kind);

#[derive(Clone)]
enum Kind {
    Lines { with_headers: bool, with_newline: bool },
    Events(Blocks, Arc<Schema>),
    Records(Blocks, Sources),
}

#[derive(Clone, Copy)]
struct Blocks {
    codec: Codec,
    bytes: usize,
}

fn lines(section: &Section<'_>, with_headers: bool) -> Serializer {
    let with_newline = section.key("appendNewline", "Ends each event with a line feed.").flag(true);
    Serializer(Kind::Lines { with_headers, with_newline })
}

impl Blocks {
    fn configure(section: &Section<'_>) -> Self {
        let mut codec = section.key("compressionCodec", "Each block is compressed with this.");
        // Flume compresses with these two, and leaves blocks as they are for any other strange name.
        if !matches!(section.peek("compressionCodec"), Some("xz" | "zstandard")) {
            codec = codec.lenient();
        }
        let bytes = section.key("syncIntervalBytes", "A block ends once it has this many bytes.");
        Self { codec: codec.choice(&Codec::NAMED), bytes: bytes.positive(2_048_000) }
    }
}

impl Serializer {
    pub fn screen(&self) -> Screen {
        match &self.0 {
            Kind::Records(_, sources) => Screen::new(Some(sources.clone())),
            _ => Screen::new(None),
        }
    }

    /// For a new file. `schema` is that of a [`Group`]; `None` comes back if it is needed and absent.
    pub fn stream(&self, schema: Option<&Arc<Schema>>) -> Option<Stream> {
        let avro = |blocks: &Blocks, schema: &Arc<Schema>, with_headers| Layout::Avro {
            container: Container::new(Arc::clone(schema), blocks.codec),
            block_bytes: blocks.bytes,
            with_headers,
        };
        Some(Stream(match &self.0 {
            &Kind::Lines { with_headers, with_newline } => {
                Layout::Lines { with_headers, with_newline }
            }
            Kind::Events(blocks, schema) => avro(blocks, schema, true),
            Kind::Records(blocks, _) => avro(blocks, schema?, false),
        }))
    }
}

impl Default for Serializer {
    fn default() -> Self {
        Self(Kind::Lines { with_headers: false, with_newline: true })
    }
}
