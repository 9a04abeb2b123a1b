//! Reading events from Kafka, for the source and for the channel.
//!
//! An offset is committed only when every record before it is safe, so a crash or a rebalance can
//! repeat records and never skip one.

mod format;
mod member;
mod run;
mod session;
mod start;
mod topics;

use std::sync::{Arc, OnceLock};

use millrace_config::Section;
use millrace_core::event::Events;
use millrace_core::receipt::Outcome;
use millrace_core::{Context, Result};

pub use format::{Format, Stamps};
pub use start::Start;
pub use topics::Topics;

use self::member::Member;
use self::session::Session;
use self::start::Census;
use crate::client::Settings;

pub struct Plan {
    pub settings: Settings,
    pub topics: Topics,
    group: String,
    start: Start,
    format: Format,
    batch_size: usize,
    /// It outlasts a session, so that an error does not make new partitions look old.
    first_census: Arc<OnceLock<Census>>,
}

/// Where the events go.
pub trait Destination {
    /// Waits for room, unless the component is stopping.
    async fn put(&self, events: Events) -> Result<Outcome>;

    /// A batch has become safe.
    fn on_progress(&self) {}

    fn on_too_far_ahead(&self);
}

pub fn read_group(section: &Section<'_>) -> String {
    let help = "Agents in one group share the partitions. Flume 1.6 calls it `groupId`.";
    section.key("kafka.consumer.group.id", help).also("groupId").text_or("flume")
}

impl Plan {
    pub fn new(
        mut settings: Settings,
        group: String,
        topics: Topics,
        start: Start,
        format: Format,
        batch_size: usize,
    ) -> Self {
        settings.set("group.id", &group);
        settings.set("auto.offset.reset", start.reset());
        if topics.listed().is_empty() {
            // A topic that matched once must not come back after it is deleted.
            settings.set("allow.auto.create.topics", false);
        }
        Self { settings, topics, group, start, format, batch_size, first_census: Arc::default() }
    }
}

/// Joins the group, and reads until the context is stopped or something fails.
pub async fn run(plan: &Plan, destination: &impl Destination, context: &Context) -> Result<()> {
    let member = Member::open(plan, context)?;
    let mut session = Session::new(&member, destination);
    let result = tokio::select! {
        result = session.read() => result,
        Err(error) = topics::watch(&member) => Err(error),
    };
    let settled = session.finish().await;
    member.close().await;
    result.and(settled)
}
