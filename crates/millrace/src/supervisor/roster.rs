//! The components that are running now, for those that watch the agent.

use std::sync::{Arc, Mutex};

use millrace_core::channel::Channel;
use millrace_core::lock;
use millrace_core::metrics::Metrics;

use crate::plan::Outline;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Source,
    Channel,
    Sink,
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Self::Source => "source",
            Self::Channel => "channel",
            Self::Sink => "sink",
        }
    }
}

#[derive(Clone)]
pub struct Member {
    pub role: Role,
    pub outline: Outline,
    pub metrics: Arc<Metrics>,
    pub started_millis: i64,
    /// For the role of a channel.
    pub channel: Option<Arc<Channel>>,
}

#[derive(Clone, Default)]
pub struct Roster(Arc<Mutex<Vec<Member>>>);

impl Roster {
    pub fn members(&self) -> Vec<Member> {
        lock(&self.0).clone()
    }

    pub(super) fn add(&self, member: Member) {
        lock(&self.0).push(member);
    }

    pub(super) fn remove(&self, metrics: &Arc<Metrics>) {
        lock(&self.0).retain(|member| !Arc::ptr_eq(&member.metrics, metrics));
    }
}
