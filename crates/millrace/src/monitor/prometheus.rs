//! `/prometheus`: the text format, with one series for each component that a family applies to.

use millrace_core::metrics::Count;

use super::status::state_of;
use super::watcher::{Observed, Watcher};
use crate::supervisor::Role::{self, Channel, Sink, Source};

const ALL: &[Role] = &[Source, Channel, Sink];

/// A name that ends in `_total` is that of a counter.
const COUNTS: [(&str, &[Role], Count, &str); 15] = [
    (
        "events_received_total",
        &[Source, Channel],
        Count::Received,
        "Events read by a source or put in a channel.",
    ),
    ("events_accepted_total", &[Source], Count::Accepted, "Events handed to channels."),
    (
        "events_attempted_total",
        &[Sink],
        Count::Attempted,
        "Events taken by a sink, retries included.",
    ),
    (
        "events_delivered_total",
        &[Sink],
        Count::Delivered,
        "Events delivered or written as dead letters.",
    ),
    (
        "lag_bytes",
        &[Source],
        Count::LagBytes,
        "Bytes in a source's files that are not yet delivered.",
    ),
    ("retries_total", ALL, Count::Failures, "Reads, commits and deliveries that failed."),
    ("restarts_total", ALL, Count::Restarts, "Restarts of a component or its command."),
    ("dead_letters_total", ALL, Count::DeadLetters, "Events written to the dead-letter file."),
    (
        "dropped_headers_total",
        &[Source, Sink],
        Count::DroppedHeaders,
        "Headers that could not be extracted or sent.",
    ),
    (
        "dropped_events_total",
        &[Channel],
        Count::DroppedEvents,
        "Events that a full optional channel did not take.",
    ),
    ("split_events_total", &[Source], Count::SplitEvents, "Events cut at the size limit."),
    (
        "damaged_records_total",
        &[Channel],
        Count::DamagedRecords,
        "Damaged records found in a channel's files.",
    ),
    (
        "connections_opened_total",
        &[Source, Sink],
        Count::ConnectionsOpened,
        "Connections and files opened.",
    ),
    (
        "connections_failed_total",
        &[Source, Sink],
        Count::ConnectionsFailed,
        "Connections that failed.",
    ),
    (
        "suppressed_warnings_total",
        ALL,
        Count::SuppressedWarnings,
        "Repeated warnings left out of the log.",
    ),
];

pub fn metrics(watcher: &Watcher) -> String {
    let mut page = Page { agent: &watcher.agent, all: watcher.look(), text: String::new() };
    for (name, roles, count, help) in COUNTS {
        page.add(name, help, |seen| roles.contains(&seen.member.role).then(|| seen.count(count)));
    }
    page.add("channel_events", "Events that a channel holds.", Observed::size);
    page.add("channel_capacity_events", "Events that a channel may hold.", Observed::capacity);
    page.add(
        "channel_waiting_seconds",
        "For how long a channel has held events and passed none on.",
        |seen| seen.size().map(|_| seen.waiting().as_secs()),
    );
    page.add(
        "healthy",
        "0 for a source that fails or a channel that is stalled, else 1.",
        |seen| Some(state_of(seen, watcher.patience).is_healthy().into()),
    );
    page.add("start_time_seconds", "When the component started, since 1970.", |seen| {
        Some(seen.member.started_millis as u64 / 1000)
    });
    page.text
}

struct Page<'a> {
    agent: &'a str,
    all: Vec<Observed>,
    text: String,
}

impl Page<'_> {
    fn add(&mut self, name: &str, help: &str, value: impl Fn(&Observed) -> Option<u64>) {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        self.text += &format!("# HELP millrace_{name} {help}\n# TYPE millrace_{name} {kind}\n");
        let quoted =
            |text: &str| text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
        for (member, value) in self.all.iter().filter_map(|seen| Some((&seen.member, value(seen)?)))
        {
            let (agent, role, component) =
                (quoted(self.agent), member.role.name(), quoted(&member.outline.name));
            self.text += &format!(
                "millrace_{name}{{agent=\"{agent}\",role=\"{role}\",component=\"{component}\"}} {value}\n"
            );
        }
    }
}
