//! Discards events.

use std::cell::Cell;

use futures_util::future::LocalBoxFuture;
use millrace_config::{Component, Section};
use millrace_core::queue::{Claim, Load};
use millrace_core::sink::{Sink, SinkPlan};
use millrace_core::{Context, Result};

pub(crate) static NULL: Component<Box<dyn SinkPlan>> = Component {
    aliases: &["null"],
    classes: &["org.apache.flume.sink.NullSink"],
    summary: "Discards every event.",
    configure,
};

fn configure(section: &Section<'_>) -> Option<Box<dyn SinkPlan>> {
    section.key("batchSize", "All waiting events are discarded at once.").no_effect();
    let log_every = section
        .key("logEveryNEvents", "The total is logged after this many events.")
        .positive(10_000);
    Some(Box::new(Plan { log_every: log_every as u64 }))
}

struct Plan {
    log_every: u64,
}

impl SinkPlan for Plan {
    fn open(&self, _: &Context) -> Result<Box<dyn Sink>> {
        Ok(Box::new(Null { log_every: self.log_every, total: Cell::new(0) }))
    }
}

struct Null {
    log_every: u64,
    total: Cell<u64>,
}

impl Sink for Null {
    fn batch_limit(&self) -> Load {
        Load::UNLIMITED
    }

    fn deliver(&self, claims: Vec<Claim>) -> LocalBoxFuture<'_, Result<()>> {
        let before = self.total.get();
        let total = before + claims.iter().map(|claim| claim.rows().len() as u64).sum::<u64>();
        self.total.set(total);
        claims.into_iter().for_each(Claim::confirm);
        if total / self.log_every > before / self.log_every {
            tracing::info!("discarded {total} events");
        }
        Box::pin(async { Ok(()) })
    }
}
