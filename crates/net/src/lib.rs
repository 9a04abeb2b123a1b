//! Listeners, event generators and the HTTP sink.

pub mod decode;
pub mod listener;
mod sink;
mod socket;
mod source;

use millrace_config::Component;
use millrace_core::sink::SinkPlan;
use millrace_core::source::SourcePlan;

pub use socket::connect;

pub static SINKS: &[&Component<Box<dyn SinkPlan>>] = &[&sink::HTTP];
pub static SOURCES: &[&Component<Box<dyn SourcePlan>>] = &[
    &source::netcat::NETCAT,
    &source::netcat_udp::NETCAT_UDP,
    &source::syslog_tcp::SYSLOG_TCP,
    &source::syslog_tcp::MULTIPORT,
    &source::syslog_udp::SYSLOG_UDP,
    &source::http::HTTP,
    &source::generators::SEQUENCE,
    &source::generators::STRESS,
];
