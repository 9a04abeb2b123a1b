//! From `hdfs.path`, `hdfs.filePrefix` and an event to its bucket: a file's path without its number.

mod location;
mod rounding;
mod router;

use millrace_config::{Key, Section};
use millrace_java::{Escapes, Zone};

pub(crate) use location::{Location, Place};
use rounding::Rounding;
pub(crate) use router::{Router, timestamp};

#[derive(Clone)]
pub(crate) struct Template {
    /// What follows the fixed folder.
    escapes: Escapes,
    zone: Zone,
    rounding: Option<Rounding>,
    uses_clock: bool,
}

impl Template {
    pub fn configure(
        keys: &Section<'_>,
        path: &Key<'_>,
        location: Option<&Location>,
    ) -> Option<Self> {
        let prefix = keys
            .key("filePrefix", "Names start with this, a dot and a number. It takes `%` escapes.")
            .parsed("text", "FlumeData", |text| Escapes::parse(text).map(|_| text.to_owned()));
        let zone = zone(keys);
        let rounding = Rounding::configure(keys);
        let uses_clock = keys
            .key("useLocalTimeStamp", "Time escapes use the clock, not the `timestamp` header.")
            .flag(false);
        let escapes = Escapes::parse(&format!("{}/{}", location?.varying, prefix?)).ok()?;
        let template = Self { escapes, zone, rounding, uses_clock };
        let on_cluster = matches!(location?.place, Place::Cluster(_));
        if let Some(flaw) = template.flaw_for_any_event(location?, on_cluster) {
            path.error(
                format!("`{}` and `filePrefix` give a path that {flaw}", path.name()),
                "take that out, or move `..` before the first escape",
            );
            return None;
        }
        Some(template)
    }

    /// Finding this early keeps a slip in the conf from turning every event into a dead letter.
    pub fn flaw_for_any_event(
        &self,
        location: &Location,
        on_cluster: bool,
    ) -> Option<&'static str> {
        let mut sample = String::new();
        self.escapes.expand(|_| Some("x"), 0, &self.zone, &mut sample);
        let sample = format!("{}{sample}", if on_cluster { &location.fixed } else { "" });
        router::flaw(&sample, on_cluster, 0)
    }
}

/// The folder, with its last `/`, and the name in it.
pub(crate) fn split_name(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |slash| slash + 1))
}

fn zone(keys: &Section<'_>) -> Zone {
    let key = keys
        .key("timeZone", "Time escapes use this zone, such as `Asia/Shanghai`, not the local one.");
    let Some(id) = key.text() else { return keys.environment().zone() };
    Zone::parse(id).unwrap_or_else(|| {
        key.warn(
            format!("`{}` is no zone that Java knows, and means GMT, as in Flume", key.name()),
            "write a zone such as `Asia/Shanghai` or `GMT+8`",
        );
        Zone::utc()
    })
}
