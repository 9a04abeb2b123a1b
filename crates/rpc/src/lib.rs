//! Avro and Thrift hops.
//!
//! The codecs work on bytes alone. One source and one sink carry either protocol.

pub mod avro;
pub mod call;
pub mod client;
pub mod frames;
mod kerberos;
mod sink;
mod source;
pub mod thrift;
mod wire;
pub mod zlib;

use millrace_config::Component;
use millrace_core::sink::SinkPlan;
use millrace_core::source::SourcePlan;

pub use wire::Malformed;

pub static SINKS: &[&Component<Box<dyn SinkPlan>>] = &[&sink::AVRO, &sink::THRIFT];
pub static SOURCES: &[&Component<Box<dyn SourcePlan>>] = &[&source::AVRO, &source::THRIFT];
