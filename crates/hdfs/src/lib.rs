//! The HDFS sink.

use millrace_config::Component;
use millrace_core::sink::SinkPlan;

pub static SINKS: &[&Component<Box<dyn SinkPlan>>] = &[];
