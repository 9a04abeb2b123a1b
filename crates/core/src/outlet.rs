//! Where a source sends its batches: through the interceptors and the selector into channels.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::time::Duration;

use millrace_config::Section;
use tokio::sync::SemaphorePermit;
use tokio::time::timeout;

use crate::channel::Channel;
use crate::event::Events;
use crate::interceptor::{self, Crew, InterceptorPlan};
use crate::metrics::Count;
use crate::queue::{Batch, Replay};
use crate::receipt::{Outcome, Receipt};
use crate::selector::{Selector, Share};
use crate::{Context, Result};

const WAIT_WORTH_A_WARNING: Duration = Duration::from_secs(30);
const WAIT_FOR_TURN: Duration = Duration::from_secs(2);

/// A source's interceptors and selector, as its conf describes them.
pub struct Route {
    pub interceptors: Vec<InterceptorPlan>,
    pub selector: Selector,
}

impl Route {
    /// No interceptors, and every event to every channel.
    pub fn direct() -> Self {
        Self { interceptors: Vec::new(), selector: Selector::Replicating { optional: Vec::new() } }
    }

    pub fn read(source: &Section<'_>) -> Option<Self> {
        let (interceptors, selector) = (interceptor::read_chain(source), Selector::read(source));
        Some(Self { interceptors: interceptors?, selector: selector? })
    }
}

/// Lives on its source's thread, where any number of tasks may send at once.
pub struct Outlet {
    pub context: Context,
    route: Arc<Route>,
    crew: RefCell<Crew>,
    channels: Vec<Arc<Channel>>,
    names: Vec<Arc<str>>,
    next_channel: Cell<usize>,
}

impl Outlet {
    pub fn new(context: Context, route: Arc<Route>, channels: Vec<Arc<Channel>>) -> Self {
        let crew = RefCell::new(Crew::start(&route.interceptors));
        let names = channels.iter().map(|channel| Arc::clone(&channel.context.name)).collect();
        Self { context, route, crew, channels, names, next_channel: Cell::new(0) }
    }

    /// Waits until the channels have room, unless the source is stopping, then puts the batch in
    /// all of them at once. So if the future is dropped, no channel has had any of it.
    ///
    /// With [`Replay::Impossible`] the outcome resolves when the batch is in every required
    /// channel; with [`Replay::Possible`], when losing this process can no longer lose it.
    pub async fn send(&self, events: Events, replay: Replay) -> Result<Outcome> {
        self.send_from(0, events, replay).await
    }

    /// Skips the interceptors before `first`, which a replayed dead letter has already passed.
    pub async fn send_from(&self, first: usize, events: Events, replay: Replay) -> Result<Outcome> {
        let (metrics, count) = (&self.context.metrics, events.len());
        let (receipt, outcome) = Receipt::new();
        if count > 0 {
            metrics.add(Count::Received, count);
            metrics.add(Count::BatchesReceived, 1);
            let plans = &self.route.interceptors;
            let (parts, letters) =
                self.crew.borrow_mut().apply(plans, first, events, &self.context);
            self.context.dead_letter(letters).await?;
            let divide =
                |events| self.route.selector.divide(events, &self.names, &self.next_channel);
            let mut shares: Vec<Share> = parts.into_iter().flat_map(divide).collect();
            shares.retain(|share| !share.events.is_empty());
            for share in &shares {
                self.context.stop.run_until_cancelled(self.wait_for_room(share, replay)).await;
            }
            // Before any is put, or one share would crowd out the next for the same channel.
            shares.retain(|share| self.admit(share));
            shares.into_iter().for_each(|share| self.put(share, &receipt, replay));
            metrics.add(Count::Accepted, count);
            metrics.add(Count::BatchesAccepted, 1);
        }
        receipt.settle();
        Ok(outcome)
    }

    /// A source that can leave its input unread takes a turn before it reads, and holds it while
    /// it sends. So of hundreds that wait for one channel, only a few hold a batch.
    pub async fn turn(&self) -> Option<SemaphorePermit<'_>> {
        // With more, it could hold a turn at one channel while another is full.
        let [channel] = &self.channels[..] else { return None };
        let mut turn = std::pin::pin!(channel.turns.acquire());
        loop {
            match timeout(WAIT_FOR_TURN, &mut turn).await {
                Ok(turn) => return turn.ok(),
                // Those who have the turns may be stuck in a read.
                Err(_) if channel.has_room(Replay::Possible) => return None,
                Err(_) => {}
            }
        }
    }

    /// How long a sender that can be told to come back should wait for room.
    pub fn keep_alive(&self) -> Duration {
        self.channels.iter().map(|channel| channel.plan().keep_alive).max().unwrap_or_default()
    }

    /// Says which channels hold events, for a source that has run too far ahead of them.
    pub fn warn_of_unsettled(&self) {
        let holding = self.channels.iter().filter(|channel| channel.size() > 0);
        let names: Vec<&str> = holding.map(|channel| &*channel.context.name).collect();
        self.context.warn(format_args!(
            "waiting for channel {} to deliver a batch from 256 MiB ago",
            names.join(", ")
        ));
    }

    async fn wait_for_room(&self, share: &Share, replay: Replay) {
        let channel = &self.channels[share.channel];
        if !share.required {
            channel.room_while_draining(Replay::Impossible).await;
            return;
        }
        let mut room = std::pin::pin!(channel.room(replay));
        while timeout(WAIT_WORTH_A_WARNING, &mut room).await.is_err() {
            self.context.warn(format_args!("waiting: channel {} is full", channel.context.name));
        }
    }

    /// False for a share that an optional channel drops.
    fn admit(&self, share: &Share) -> bool {
        let channel = &self.channels[share.channel];
        let is_admitted = share.required
            || channel.has_room(Replay::Impossible)
            || self.context.stop.is_cancelled();
        if !is_admitted {
            channel.context.metrics.add(Count::DroppedEvents, share.events.len());
            self.context.warn(format_args!(
                "the optional channel {} is full, and drops events",
                channel.context.name
            ));
        }
        is_admitted
    }

    fn put(&self, share: Share, receipt: &Receipt, replay: Replay) {
        self.channels[share.channel].put(match share.required {
            true => Batch::new(share.events, Some(receipt.share()), replay),
            false => Batch::new(share.events, None, Replay::Impossible),
        });
    }
}
