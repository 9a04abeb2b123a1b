//! The bounds that every listening source has.

use std::time::Duration;

use millrace_config::Section;
use rustix::process::{Resource, getrlimit};

/// Descriptors that connections leave for channels, sinks and state.
const SPARE_DESCRIPTORS: u64 = 128;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub connections: usize,
    /// With `None`, a silent connection is closed only to make room for a new one.
    pub idle: Option<Duration>,
    pub buffered_bytes: usize,
}

impl Limits {
    pub fn configure(source: &Section<'_>) -> Self {
        let connections =
            source.key("maxConnections", "Connections beyond this many wait.").positive(10_000);
        let idle = source.key(
            "idleTimeout",
            "A connection that is silent for this long is closed. With 0, only when a new one needs its place.",
        );
        let buffered_bytes = source
            .key(
                "maxBufferedBytes",
                "Reading slows down while the connections hold this many bytes.",
            )
            .positive(8 << 20);
        Self {
            connections,
            idle: Some(idle.millis(0)).filter(|idle| !idle.is_zero()),
            buffered_bytes,
        }
    }

    pub(super) fn most_connections(&self) -> usize {
        let descriptors = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        let usable = descriptors - SPARE_DESCRIPTORS.min(descriptors / 2);
        self.connections.min(usize::try_from(usable).unwrap_or(usize::MAX))
    }
}
