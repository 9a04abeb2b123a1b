//! The names of indices and types.

use millrace_config::{Component, Section};
use millrace_core::event::Events;
use millrace_java::{DateFormat, Escapes, Zone};

use super::settings::stock_classes;

pub(super) static TIME_BASED: Component<Builder> = Component {
    aliases: &["timebased"],
    classes: stock_classes!("TimeBasedIndexNameBuilder"),
    summary: "Adds a hyphen and the event's date to `indexName`.",
    configure: |sink| {
        let format = sink.key(
            "indexDateFormat",
            "The date in an index's name has this `SimpleDateFormat` pattern.",
        );
        let format = format.parsed("date pattern", "yyyy-MM-dd", DateFormat::parse);
        let zone = configure_zone(sink);
        Some(Builder { suffix: Some((format?, zone.clone().unwrap_or_else(Zone::utc))), zone })
    },
};

pub(super) static SIMPLE: Component<Builder> = Component {
    aliases: &["simple"],
    classes: stock_classes!("SimpleIndexNameBuilder"),
    summary: "Uses `indexName` with nothing added.",
    configure: |sink| Some(Builder { suffix: None, zone: configure_zone(sink) }),
};

fn configure_zone(sink: &Section<'_>) -> Option<Zone> {
    let help = "Index names use this time zone. Without it, the added date is in UTC and `%` escapes are in local time.";
    sink.key("indexTimeZone", help).parsed("time zone", "", parse_zone)
}

fn parse_zone(id: &str) -> Result<Zone, &'static str> {
    Zone::parse(id).ok_or("no time zone has that name")
}

pub(super) struct Builder {
    pub suffix: Option<(DateFormat, Zone)>,
    /// The zone of `%` escapes, if it is not the local one.
    pub zone: Option<Zone>,
}

pub(super) struct Name {
    /// Where an event has this header, its value stands in for the pattern.
    pub header: Option<&'static str>,
    pub pattern: Escapes,
    pub zone: Zone,
    pub suffix: Option<(DateFormat, Zone)>,
}

impl Name {
    pub fn header_names(&self) -> impl Iterator<Item = &str> {
        self.pattern
            .header_names()
            .iter()
            .map(String::as_str)
            .chain(self.header.map(|name| -> &str { name }))
    }

    /// As [`DateFormat::resolution_millis`].
    pub fn resolution_millis(&self) -> i64 {
        let of_suffix =
            self.suffix.as_ref().map_or(i64::MAX, |(format, _)| format.resolution_millis());
        self.pattern.resolution_millis().min(of_suffix)
    }

    pub fn write(&self, events: &Events, row: usize, millis: i64, out: &mut String) {
        match self.header.and_then(|name| events.header(row, name)) {
            Some(given) => out.push_str(given),
            None => {
                let header = |index: usize| events.header(row, &self.pattern.header_names()[index]);
                self.pattern.expand(header, millis, &self.zone, out);
            }
        }
        if let Some((format, zone)) = &self.suffix {
            out.push('-');
            format.format(millis, zone, out);
        }
    }
}
