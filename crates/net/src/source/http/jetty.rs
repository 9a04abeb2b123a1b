//! The keys that Flume passes on to its web server.

use std::time::Duration;

use millrace_config::Section;

use crate::listener::{self, Listener};

const DEFAULT_HEAD_BYTES: usize = 8 << 10;
const LARGEST_HEAD_BYTES: usize = 1 << 20;

/// Applies those that have a meaning here, and returns how large the head of a request may be.
pub(super) fn configure(source: &Section<'_>, listener: &mut Listener) -> usize {
    let connector = source.sub("ServerConnector");
    if let Some(host) = connector.key("host", "Takes the place of `bind`.").text() {
        listener.host = host.to_owned();
    }
    if let Some(port) = listener::port(&connector.key("port", "Takes the place of `port`.")) {
        listener.ports = vec![port];
    }
    let idle = connector
        .key("idleTimeout", "Stands in for `idleTimeout` if that is not set, in milliseconds.");
    let idle = u32::try_from(idle.integer(30_000)).ok().filter(|millis| *millis > 0);
    if source.peek("idleTimeout").is_none() {
        listener.limits.idle = idle.map(|millis| Duration::from_millis(millis.into()));
    }
    let head = source
        .key(
            "HttpConfiguration.requestHeaderSize",
            "A request's line and headers may have this many bytes.",
        )
        .positive(DEFAULT_HEAD_BYTES);

    let demand = source.key(
        "SslContextFactory.needClientAuth",
        "Refused: clients are not asked for certificates.",
    );
    if demand.flag(false) && listener.tls.is_some() {
        demand.error(
            "Millrace does not ask clients for certificates, so anyone could send",
            "check them in a proxy in front of the source, and remove this key",
        );
    }
    for group in ["QueuedThreadPool", "HttpConfiguration", "ServerConnector", "SslContextFactory"] {
        let keys = source.sub(group);
        for name in keys.key_names() {
            keys.key(name, "A setting of Jetty.").no_effect();
        }
    }
    head.clamp(DEFAULT_HEAD_BYTES, LARGEST_HEAD_BYTES)
}
