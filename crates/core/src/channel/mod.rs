//! Channels: a queue in front for the sinks, and for some kinds a store behind it.
//!
//! A store is written by a sink of its own, from the `inlet` queue, and read back into the front
//! queue as a source that can replay. So one set of rules covers memory, files and brokers.

mod feeder;
mod file;
mod import;
mod log_store;
mod memory;
mod running;
mod saved;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use millrace_config::Component;
use tokio::sync::{Notify, Semaphore};
use tokio::time::timeout;

pub use memory::in_memory;
pub use running::RunningChannel;
pub use saved::has_saved_events;

use crate::metrics::Count;
use crate::queue::{Batch, Load, Queue, Replay};
use crate::{Context, Result, Worker};

pub static CHANNELS: &[&Component<ChannelPlan>] = &[&memory::MEMORY, &file::FILE, &file::SPILLABLE];

/// Batches gather here while a commit is under way, and then share the next one.
const INLET_LIMIT: Load = Load { events: usize::MAX, bytes: 4 << 20 };

/// How many file sources may each hold a batch for one channel.
const TURNS: usize = 4;

pub struct ChannelPlan {
    /// What the front queue holds.
    pub front_limit: Load,
    /// The most events that a sink takes at once.
    pub transaction_capacity: usize,
    /// How long a full channel that makes no progress is waited for, by those that may give up.
    pub keep_alive: Duration,
    pub store: Option<StorePlan>,
}

impl ChannelPlan {
    pub fn log_folders(&self) -> &[PathBuf] {
        self.store.as_ref().map_or(&[], |store| store.backend.log_folders())
    }
}

pub struct StorePlan {
    /// In events.
    pub capacity: u64,
    /// Events go to the store only while the front queue is stuck, and until the store is empty.
    pub only_overflow: bool,
    pub backend: Box<dyn Backend>,
}

pub trait Backend: Send + Sync {
    /// Starts the work that confirms the batches of [`Channel::inlet`] once they are durable, until
    /// `writing` is stopped, and feeds [`Channel::front`] until the channel's own context is.
    /// It may block.
    fn start(&self, channel: &Arc<Channel>, writing: &Context) -> Result<Vec<Worker>>;

    /// Tries the store without changing it, and says what it found.
    fn probe(&self) -> LocalBoxFuture<'_, Result<Option<String>>>;

    /// Where it keeps events that nobody else can reach.
    fn log_folders(&self) -> &[PathBuf] {
        &[]
    }
}

pub struct Channel {
    pub context: Context,
    pub front: Arc<Queue>,
    /// Stays empty in a channel that has no store.
    pub inlet: Arc<Queue>,
    /// See [`crate::Outlet::turn`].
    pub(crate) turns: Semaphore,
    plan: Arc<ChannelPlan>,
    relieved: Arc<Notify>,
    /// Events in the store that are not yet delivered, those read into `front` included.
    stored: AtomicU64,
    /// Events saved by the last stop are on their way in, and go first.
    restoring: AtomicBool,
    /// The count of confirmed events at which the sinks were last found stuck.
    stuck_at: AtomicU64,
}

impl Channel {
    pub fn new(plan: Arc<ChannelPlan>, context: Context) -> Arc<Self> {
        let relieved = Arc::new(Notify::new());
        Arc::new(Self {
            context,
            front: Queue::new(plan.front_limit, plan.transaction_capacity, Arc::clone(&relieved)),
            inlet: Queue::new(INLET_LIMIT, usize::MAX, Arc::clone(&relieved)),
            turns: Semaphore::new(TURNS),
            plan,
            relieved,
            stored: AtomicU64::new(0),
            restoring: AtomicBool::new(false),
            stuck_at: AtomicU64::new(u64::MAX),
        })
    }

    /// The events that the channel holds, wherever they are.
    pub fn size(&self) -> u64 {
        let front = self.front.status();
        let in_memory = match &self.plan.store {
            None => front.events(),
            Some(store) if store.only_overflow && self.stored.load(Relaxed) == 0 => front.events(),
            Some(_) => front.unreplayable,
        };
        (in_memory + self.inlet.status().events()) as u64 + self.stored.load(Relaxed)
    }

    pub fn capacity(&self) -> u64 {
        let front = self.plan.front_limit.events as u64;
        match &self.plan.store {
            None => front,
            Some(store) if store.only_overflow => store.capacity.saturating_add(front),
            Some(store) => store.capacity,
        }
    }

    pub fn plan(&self) -> &ChannelPlan {
        &self.plan
    }

    /// A backend reports how many undelivered events its store holds.
    pub fn set_stored(&self, events: u64) {
        if self.stored.swap(events, Relaxed) > events {
            self.relieved.notify_waiters();
        }
    }

    pub fn has_room(&self, replay: Replay) -> bool {
        !self.restoring.load(Relaxed) && self.accepts(replay)
    }

    pub async fn room(&self, replay: Replay) {
        if self.plan.store.as_ref().is_some_and(|store| store.only_overflow) {
            // Giving up marks the sinks as stuck, and that opens the store.
            self.room_while_draining(replay).await;
        }
        self.until(|| self.has_room(replay)).await;
    }

    /// Waits for room, but gives up once the sinks have delivered nothing for `keep_alive`.
    pub(crate) async fn room_while_draining(&self, replay: Replay) {
        while !self.has_room(replay) && !self.is_stuck() {
            let confirmed = self.front.status().confirmed;
            if timeout(self.plan.keep_alive, self.until(|| self.has_room(replay))).await.is_err() {
                self.stuck_at.store(confirmed, Relaxed);
            }
        }
    }

    /// For a backend that feeds the front queue.
    pub async fn room_in_front(&self) {
        self.until(|| self.front.has_room(Replay::Possible)).await;
    }

    pub fn put(&self, mut batch: Batch) {
        self.context.metrics.add(Count::Received, batch.rows().len());
        if self.goes_to_store(batch.replay()) {
            return self.inlet.put(batch);
        }
        // Nobody can use a later answer, and a stop saves these events.
        if batch.replay() == Replay::Impossible {
            batch.settle();
        }
        self.front.put(batch);
    }

    fn accepts(&self, replay: Replay) -> bool {
        match &self.plan.store {
            Some(store) if self.goes_to_store(replay) => {
                self.backlog() < store.capacity && self.inlet.has_room(replay)
            }
            _ => self.front.has_room(replay),
        }
    }

    fn goes_to_store(&self, replay: Replay) -> bool {
        self.plan.store.as_ref().is_some_and(|store| {
            !store.only_overflow
                || self.backlog() > 0
                || (self.is_stuck() && !self.front.has_room(replay))
        })
    }

    fn backlog(&self) -> u64 {
        self.inlet.status().events() as u64 + self.stored.load(Relaxed)
    }

    fn is_stuck(&self) -> bool {
        self.stuck_at.load(Relaxed) == self.front.status().confirmed
    }

    async fn until(&self, condition: impl Fn() -> bool) {
        loop {
            let relieved = self.relieved.notified();
            if condition() {
                return;
            }
            relieved.await;
        }
    }
}
