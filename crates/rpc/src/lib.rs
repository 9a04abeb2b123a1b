//! Avro and Thrift hops.

pub mod avro;
mod wire;

use millrace_config::Component;
use millrace_core::sink::SinkPlan;
use millrace_core::source::SourcePlan;

pub use wire::Malformed;

pub static SINKS: &[&Component<Box<dyn SinkPlan>>] = &[];
pub static SOURCES: &[&Component<Box<dyn SourcePlan>>] = &[];
