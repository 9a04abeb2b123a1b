//! The Kafka source, sink and channel.
//!
//! The sink is a `producer`, the source is a `consumer`, and the channel is one of each.

mod channel;
mod client;
mod consumer;
mod producer;
mod sink;
mod source;
#[cfg(test)]
mod tests;
mod topic;

use millrace_config::Component;
use millrace_core::channel::ChannelPlan;
use millrace_core::sink::SinkPlan;
use millrace_core::source::SourcePlan;

/// For the integration tests, which need its mock cluster only when this crate is built.
#[doc(hidden)]
pub use rdkafka;

pub static CHANNELS: &[&Component<ChannelPlan>] = &[&channel::KAFKA];
pub static SINKS: &[&Component<Box<dyn SinkPlan>>] = &[&sink::KAFKA];
pub static SOURCES: &[&Component<Box<dyn SourcePlan>>] = &[&source::KAFKA];

/// The event header that stands for a record's key.
const KEY_HEADER: &str = "key";

/// The `header.*` keys: an event header's name, and the record header that it stands for.
fn header_pairs(section: &millrace_config::Section<'_>) -> Vec<(String, String)> {
    const HELP: &str = "The record header that goes with the event header NAME.";
    let headers = section.sub("header");
    headers.key("NAME", HELP).text();
    let pair = |name: &str| Some((name.to_owned(), headers.key(name, HELP).text()?.to_owned()));
    headers.key_names().into_iter().filter_map(pair).collect()
}
