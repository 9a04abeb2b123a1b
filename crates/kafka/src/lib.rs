//! The Kafka source, sink and channel.

use millrace_config::Component;
use millrace_core::channel::ChannelPlan;
use millrace_core::sink::SinkPlan;
use millrace_core::source::SourcePlan;

pub static CHANNELS: &[&Component<ChannelPlan>] = &[];
pub static SINKS: &[&Component<Box<dyn SinkPlan>>] = &[];
pub static SOURCES: &[&Component<Box<dyn SourcePlan>>] = &[];
