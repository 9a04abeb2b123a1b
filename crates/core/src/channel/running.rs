//! Opening and closing a channel.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::{Channel, ChannelPlan, saved};
use crate::queue::Batch;
use crate::{Context, Mode, Result, Worker};

/// What is not committed by then is saved in the state folder instead.
const LAST_COMMIT_WAIT: Duration = Duration::from_secs(1);

pub struct RunningChannel {
    pub channel: Arc<Channel>,
    /// The store's writer outlives the channel's own stop, to take the sources' last batches.
    writing: Context,
    workers: Vec<Worker>,
}

impl RunningChannel {
    /// Blocks while a store is recovered or taken over.
    pub fn open(plan: Arc<ChannelPlan>, context: Context) -> Result<Self> {
        let abandon = CancellationToken::new();
        let writing = Context { stop: abandon.child_token(), abandon, ..context.clone() };
        let channel = Channel::new(Arc::clone(&plan), context);
        let mut workers = match &plan.store {
            Some(store) => store.backend.start(&channel, &writing)?,
            None => Vec::new(),
        };
        if channel.context.mode != Mode::Preview {
            workers.extend(saved::restore(&channel)?);
        }
        Ok(Self { channel, writing, workers })
    }

    /// Whether waiting could still deliver something that a stop would otherwise have to save, or
    /// the next start to read again.
    pub fn is_draining(&self, has_sinks: bool) -> bool {
        let (front, inlet) = (self.channel.front.status(), self.channel.inlet.status());
        let front_drains =
            has_sinks && front.held.events > 0 && (!front.failing || front.unreplayable > 0);
        front_drains || (inlet.events() > 0 && !inlet.failing)
    }

    /// Call this once the channel's sources and sinks have ended.
    pub async fn close(self) -> Result<()> {
        let deadline = Instant::now() + LAST_COMMIT_WAIT;
        self.channel.context.abandon.cancel();
        while self.is_draining(false) && Instant::now() < deadline {
            sleep(Duration::from_millis(2)).await;
        }
        self.writing.abandon.cancel();
        for worker in &self.workers {
            worker.finished().await;
        }
        let mut left = self.channel.front.drain();
        left.extend(self.channel.inlet.drain());
        left.retain(Batch::is_last_copy);
        if self.channel.context.mode == Mode::Preview {
            Ok(())
        } else {
            saved::save(&self.channel.context, left)
        }
    }
}
