//! Events in HTTP requests: the keys of the source and of its handlers.

mod exchange;
mod jetty;

use millrace_config::{Component, Key, Section};
use millrace_core::source::SourcePlan;
use millrace_tls::ServerSettings;

use self::exchange::Http;
use super::{ANY_ADDRESS, TcpPlan};
use crate::decode::request::Handler;
use crate::listener::{self, Intake, Limits, Listener};

const DEFAULT_BODY_BYTES: usize = 100_000_000;
/// Decoding can make a body three times as large, and a batch must stay under 2 GiB.
const LARGEST_BODY_BYTES: usize = 256 << 20;

pub(crate) static HTTP: Component<Box<dyn SourcePlan>> = Component {
    aliases: &["http"],
    classes: &["org.apache.flume.source.http.HTTPSource"],
    summary: "Takes events from HTTP requests, and answers 200 once the channels have them.",
    configure,
};

/// Each comes with the size at which it cuts a body.
static HANDLERS: &[&Component<(Handler, Option<usize>)>] = &[&JSON, &BLOB, &MORPHLINE_BLOB];

static JSON: Component<(Handler, Option<usize>)> = Component {
    aliases: &[],
    classes: &["org.apache.flume.source.http.JSONHandler"],
    summary: "Reads a JSON array of objects with `headers` and `body`.",
    configure: |_| Some((Handler::Json, None)),
};

static BLOB: Component<(Handler, Option<usize>)> = Component {
    aliases: &[],
    classes: &["org.apache.flume.source.http.BLOBHandler"],
    summary: "Makes one event of the body, with the query's parameters as headers.",
    configure: |handler| {
        let key = handler.key(
            "mandatoryParameters",
            "For `BLOBHandler`: what each query must have, with commas between.",
        );
        let names = key.text().unwrap_or_default().split(',').map(str::trim);
        let mandatory = names.filter(|name| !name.is_empty()).map(str::to_owned).collect();
        Some((Handler::Blob { mandatory }, None))
    },
};

static MORPHLINE_BLOB: Component<(Handler, Option<usize>)> = Component {
    aliases: &[],
    classes: &["org.apache.flume.sink.solr.morphline.BlobHandler"],
    summary: "Makes one event of the body, with the parameters and the content type as headers.",
    configure: |handler| {
        let key =
            handler.key("maxBlobLength", "For `BlobHandler`: a body is cut after this many bytes.");
        Some((
            Handler::MorphlineBlob,
            key.optional_number(1).map(|bytes| clamp(&key, bytes as usize)),
        ))
    },
};

#[derive(Clone)]
struct Settings {
    handler: Handler,
    /// A larger body is refused.
    most_bytes: usize,
    /// A larger body is cut.
    cut_at: Option<usize>,
    head_bytes: usize,
}

fn configure(source: &Section<'_>) -> Option<Box<dyn SourcePlan>> {
    let host = source.key("bind", "The host name or address to listen on.").text_or(ANY_ADDRESS);
    let port = listener::port(&source.key("port", "The port to listen on.").required());
    let keys = source.sub("handler");
    let handler = source.key("handler", "How a request becomes events.").configure(HANDLERS, &keys);
    if source.path().is_empty() {
        // The reference lists the keys of every handler.
        HANDLERS.iter().for_each(|handler| drop((handler.configure)(&keys)));
    }
    let size = source.key("maxRequestBytes", "A larger body is refused with 413.");
    let most_bytes = clamp(&size, size.positive(DEFAULT_BODY_BYTES));
    let (tls, limits) =
        (ServerSettings::configure_with_old_names(source), Limits::configure(source));
    let mut listener = Listener { host, ports: port.into_iter().collect(), tls, limits };
    let head_bytes = jetty::configure(source, &mut listener);
    let ((handler, cut_at), _) = handler.zip(port)?;
    let most_bytes = if cut_at.is_some() && !size.is_set() { usize::MAX } else { most_bytes };
    let settings = Settings { handler, most_bytes, cut_at, head_bytes };
    let service = move |outlet| Http {
        intake: Intake::new(outlet, limits.buffered_bytes),
        settings: settings.clone(),
    };
    Some(Box::new(TcpPlan { listener, service }))
}

fn clamp(key: &Key<'_>, bytes: usize) -> usize {
    if bytes > LARGEST_BODY_BYTES {
        key.differs(format!("`{}` is taken to be {LARGEST_BODY_BYTES}", key.name()));
    }
    bytes.min(LARGEST_BODY_BYTES)
}
