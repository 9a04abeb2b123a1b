//! Listeners, event generators and the HTTP sink.

pub mod listener;

use millrace_config::Component;
use millrace_core::sink::SinkPlan;
use millrace_core::source::SourcePlan;

pub static SINKS: &[&Component<Box<dyn SinkPlan>>] = &[];
pub static SOURCES: &[&Component<Box<dyn SourcePlan>>] = &[];
