//! The sinks that need no more than files or HTTP.

mod elasticsearch;
mod file_roll;
mod header_text;
mod logger;
mod null;
pub mod serializer;
#[cfg(test)]
mod testing;

use millrace_config::Component;
use millrace_core::sink::SinkPlan;

pub use crate::elasticsearch::Remote;

pub static SINKS: &[&Component<Box<dyn SinkPlan>>] = &[
    &elasticsearch::STOCK,
    &elasticsearch::COGNITREE,
    &file_roll::FILE_ROLL,
    &logger::LOGGER,
    &null::NULL,
];
