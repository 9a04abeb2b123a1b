//! The HDFS sink, which also writes to `file://`.
//!
//! An event is confirmed only after its file is synced. Every file is in the journal from before
//! it exists until it has its final name, so whatever interrupts a file, a failure, a dropped
//! future or a crash, leaves an entry that `repair` then finishes.

mod file;
mod format;
mod journal;
mod path;
mod repair;
mod settings;
mod sink;
mod store;
#[cfg(test)]
mod tests;
mod writer;

use millrace_config::Component;
use millrace_core::sink::SinkPlan;

pub static SINKS: &[&Component<Box<dyn SinkPlan>>] = &[&Component {
    aliases: &["hdfs"],
    classes: &["org.apache.flume.sink.hdfs.HDFSEventSink"],
    summary: "Writes events to files in HDFS or on the local disk, in folders chosen by their time and headers.",
    configure: |section| Some(Box::new(settings::Settings::configure(section)?)),
}];
