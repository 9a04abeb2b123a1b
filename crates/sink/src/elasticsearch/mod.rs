//! Indexes events in Elasticsearch or OpenSearch through `_bulk`.
//!
//! - An event is confirmed only on an item of its own in a well-formed answer, or as a dead letter.
//! - A document is one line of valid JSON with no duplicate key, whatever the event holds.
//! - No message holds a credential, or text from anything but the server's own JSON errors.

mod action;
mod clock;
mod cluster;
mod delivery;
mod document;
mod encoder;
mod index_name;
mod remote;
mod settings;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use futures_util::future::LocalBoxFuture;
use millrace_core::sink::{Render, Sink, SinkPlan};
use millrace_core::{Context, Result};

pub use remote::Remote;
use settings::Settings;
pub(crate) use settings::{COGNITREE, STOCK};

struct Plan(Arc<Settings>);

impl SinkPlan for Plan {
    fn open(&self, context: &Context) -> Result<Box<dyn Sink>> {
        Ok(Box::new(delivery::BulkSink::open(Arc::clone(&self.0), context)?))
    }

    fn renderer(&self) -> Box<dyn Render> {
        Box::new(encoder::Renderer(Arc::clone(&self.0)))
    }

    fn probe(&self) -> LocalBoxFuture<'_, Result<Option<String>>> {
        Box::pin(async { cluster::Hosts::open(&self.0.connection)?.probe().await.map(Some) })
    }
}
