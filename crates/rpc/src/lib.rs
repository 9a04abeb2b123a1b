//! Avro and Thrift hops.

pub mod avro;
pub mod call;
pub mod frames;
pub mod thrift;
mod wire;
pub mod zlib;

use millrace_config::Component;
use millrace_core::sink::SinkPlan;
use millrace_core::source::SourcePlan;

pub use wire::Malformed;

pub static SINKS: &[&Component<Box<dyn SinkPlan>>] = &[];
pub static SOURCES: &[&Component<Box<dyn SourcePlan>>] = &[];
