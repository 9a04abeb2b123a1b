//! From keys to settings.
//!
//! Each Java sink that this one replaces is a mapping from its own keys to [`Basics`]. The keys
//! that Millrace adds are read here, and are the same for all of them.

mod cognitree;
pub(super) mod connection;
mod stock;

use std::sync::Arc;
use std::time::Duration;

use millrace_config::Section;
use millrace_core::queue::Load;
use millrace_core::sink::SinkPlan;

use super::Plan;
use super::action::Addressing;
use super::cluster::Connection;
use super::document::Layout;
use super::index_name::Name;
pub(crate) use cognitree::COGNITREE;
pub(crate) use stock::STOCK;

const LARGEST_REQUEST_BYTES: usize = 4 << 20;
const USUAL_CONCURRENCY: usize = 4;

/// A stock class, in Flume's package and in those of the forks that only moved it.
macro_rules! stock_classes {
    ($class:literal) => {
        &[
            concat!("org.apache.flume.sink.elasticsearch.", $class),
            concat!("org.apache.flume.sink.elasticsearch2.", $class),
            concat!("org.apache.flume.sink.elasticsearch5.", $class),
            concat!("com.frontier45.flume.sink.elasticsearch2.", $class),
            concat!("com.stratio.ingestion.sink.elasticsearch.", $class),
        ]
    };
}
pub(super) use stock_classes;

pub(super) struct Settings {
    pub connection: Connection,
    pub addressing: Addressing,
    pub layout: Layout,
    /// The most that one request holds.
    pub batch: Load,
    pub concurrency: usize,
    pub hold_timeout: Duration,
}

/// What a Java sink's own keys decide.
struct Basics {
    index: Name,
    mapping_type: Name,
    ttl_millis: Option<u64>,
    id_header: Option<&'static str>,
    layout: Layout,
    batch: Load,
    concurrency: Option<usize>,
}

fn is_data_stream(sink: &Section<'_>) -> bool {
    let help = "Writes to a data stream: documents are created, each has `@timestamp`, and the name gets no date.";
    sink.key("dataStream", help).flag(false)
}

fn complete(
    sink: &Section<'_>,
    connection: Option<Connection>,
    basics: Option<Basics>,
) -> Option<Box<dyn SinkPlan>> {
    let id_header = sink.key("idHeader", "This header holds the document's id.").text();
    let help =
        "Gives each event from a file or a file channel a stable id, and creates it only once.";
    let deduplicate = sink.key("deduplicate", help).flag(false);
    let data_stream = is_data_stream(sink);
    let help =
        "This many requests are in flight at once: 4 if unset, or 1 when ids come from a header.";
    let concurrency =
        sink.key("concurrentRequests", help).optional_number(1).map(|count| count as usize);
    let help = "Events that the cluster's state keeps out become dead letters once others have passed them for this long.";
    let hold_timeout = sink.key("holdTimeout", help).seconds(300);

    let basics = basics?;
    let id_header = id_header.or(basics.id_header).map(str::to_owned);
    // With two requests in flight, an older version of a document could overwrite a newer one.
    let usual_concurrency = if id_header.is_some() { 1 } else { USUAL_CONCURRENCY };
    let Basics { index, mapping_type, ttl_millis, .. } = basics;
    Some(Box::new(Plan(Arc::new(Settings {
        connection: connection?,
        addressing: Addressing {
            index,
            mapping_type,
            ttl_millis,
            id_header,
            deduplicate,
            data_stream,
        },
        layout: basics.layout,
        batch: Load { bytes: basics.batch.bytes.min(LARGEST_REQUEST_BYTES), ..basics.batch },
        concurrency: concurrency.or(basics.concurrency).unwrap_or(usual_concurrency),
        hold_timeout,
    }))))
}
