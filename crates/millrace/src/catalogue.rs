//! Every source, channel and sink in this build.

use millrace_config::Component;
use millrace_core::channel::ChannelPlan;
use millrace_core::sink::SinkPlan;
use millrace_core::source::SourcePlan;

pub fn sources() -> Vec<&'static Component<Box<dyn SourcePlan>>> {
    [
        millrace_core::source::SOURCES,
        millrace_net::SOURCES,
        millrace_rpc::SOURCES,
        #[cfg(feature = "kafka")]
        millrace_kafka::SOURCES,
    ]
    .concat()
}

pub fn channels() -> Vec<&'static Component<ChannelPlan>> {
    [
        millrace_core::channel::CHANNELS,
        #[cfg(feature = "kafka")]
        millrace_kafka::CHANNELS,
    ]
    .concat()
}

pub fn sinks() -> Vec<&'static Component<Box<dyn SinkPlan>>> {
    [
        millrace_sink::SINKS,
        millrace_net::SINKS,
        millrace_rpc::SINKS,
        #[cfg(feature = "hdfs")]
        millrace_hdfs::SINKS,
        #[cfg(feature = "kafka")]
        millrace_kafka::SINKS,
    ]
    .concat()
}
