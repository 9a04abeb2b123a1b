//! How much a connection may hold, and how long it may keep the source waiting.
//!
//! - Each connection may always hold a few KiB, so small messages flow whatever others do.
//! - Beyond that it draws on the source's budget. Once that is spent, one connection at a time may
//!   overdraw it to finish its message, so unfinished messages cannot block each other for ever.
//! - A peer that dawdles over a large message while others wait for the budget is cut off.

use std::cell::{Cell, OnceCell, RefCell};
use std::io;
use std::pin::pin;
use std::rc::Rc;
use std::time::Duration;

use futures_util::FutureExt;
use millrace_core::Context;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout_at};

use super::Limits;

const OWN_BYTES: usize = 4 << 10;
const LARGEST_READ: usize = 128 << 10;
const DAWDLING: Duration = Duration::from_secs(5);
/// After this long, a silent connection gives up its place if a new one needs it.
const DORMANT: Duration = Duration::from_secs(60);
/// How long a stopping source waits for bytes that are on their way.
const LAST_CALL: Duration = Duration::from_millis(100);

/// What the connections of one source share.
pub(super) struct Pool {
    pub(super) context: Context,
    /// Reads land here first, so that a silent connection needs no buffer.
    pub(super) scratch: RefCell<Vec<u8>>,
    limits: Limits,
    held: Cell<usize>,
    is_overdrawn: Cell<bool>,
    released: Notify,
    bytes_wanted: Notify,
    place_wanted: Notify,
}

impl Pool {
    pub(super) fn new(context: Context, limits: Limits) -> Self {
        Self {
            context,
            scratch: RefCell::new(vec![0; LARGEST_READ]),
            limits,
            held: Cell::new(0),
            is_overdrawn: Cell::new(false),
            released: Notify::new(),
            bytes_wanted: Notify::new(),
            place_wanted: Notify::new(),
        }
    }

    pub(super) fn ask_for_a_place(&self) {
        self.place_wanted.notify_one();
    }

    /// A request that nobody has heard would close the next connection to fall silent.
    pub(super) fn stop_asking_for_a_place(&self) {
        self.place_wanted.notified().now_or_never();
    }

    fn free(&self) -> usize {
        self.limits.buffered_bytes.saturating_sub(self.held.get())
    }
}

/// One connection's share of its source's memory and patience.
pub struct Allowance {
    pub(super) pool: Rc<Pool>,
    held: Cell<usize>,
    overdraws: Cell<bool>,
    /// Time spent waiting for the peer since a message was last finished.
    waited: Cell<Duration>,
    last_call: OnceCell<Instant>,
}

impl Allowance {
    pub(super) fn new(pool: Rc<Pool>) -> Self {
        let (held, overdraws, waited, last_call) = Default::default();
        Self { pool, held, overdraws, waited, last_call }
    }

    pub fn held(&self) -> usize {
        self.held.get()
    }

    /// Records how much the connection holds now. Less than before means a finished message.
    pub fn hold(&self, bytes: usize) {
        let (pool, before) = (&self.pool, self.held.replace(bytes));
        pool.held.set(pool.held.get() - before + bytes);
        if bytes < before || bytes == 0 {
            self.waited.take();
            if self.overdraws.take() {
                pool.is_overdrawn.set(false);
            }
            pool.released.notify_one();
        }
    }

    /// Waits until the connection may take more bytes.
    pub async fn room(&self) {
        self.reserve(self.held()).await;
    }

    /// Waits until the connection may grow to hold this many bytes, and records that it does.
    pub async fn reserve(&self, bytes: usize) {
        let pool = &self.pool;
        while bytes >= OWN_BYTES && pool.free() == 0 && !self.overdraws.get() {
            if pool.is_overdrawn.replace(true) {
                pool.bytes_wanted.notify_waiters();
                let _ = tokio::time::timeout(DAWDLING / 5, pool.released.notified()).await;
            } else {
                self.overdraws.set(true);
            }
        }
        self.hold(bytes);
        // A release may have made room for more than one.
        if pool.free() > 0 {
            pool.released.notify_one();
        }
    }

    /// How much to read, after [`Self::room`].
    pub(super) fn next_read(&self) -> usize {
        let shared = if self.overdraws.get() { LARGEST_READ } else { self.pool.free() };
        shared.clamp(OWN_BYTES, LARGEST_READ)
    }

    /// Waits for something that the peer must do. `None` if the source stops first.
    pub async fn wait<T>(&self, peer: impl Future<Output = T>) -> io::Result<Option<T>> {
        let (mut peer, began) = (pin!(peer), Instant::now());
        let result = tokio::select! {
            biased;
            done = &mut peer => Ok(Some(done)),
            () = self.pool.context.stop.cancelled() => {
                let last_call = self.last_call.get_or_init(|| Instant::now() + LAST_CALL);
                Ok(timeout_at(*last_call, peer).await.ok())
            }
            cause = self.lose_patience() => Err(io::Error::new(io::ErrorKind::TimedOut, cause)),
        };
        self.waited.set(self.waited.get() + began.elapsed());
        result
    }

    async fn lose_patience(&self) -> &'static str {
        let pool = &self.pool;
        let dawdling = async {
            sleep(DAWDLING.saturating_sub(self.waited.get())).await;
            pool.bytes_wanted.notified().await;
        };
        let dormant = async {
            sleep(DORMANT.saturating_sub(self.waited.get())).await;
            pool.place_wanted.notified().await;
        };
        tokio::select! {
            () = sleep(pool.limits.idle.unwrap_or_default()), if pool.limits.idle.is_some() => {
                "it was silent for longer than `idleTimeout`"
            }
            () = dawdling, if self.held.get() > OWN_BYTES => {
                "it was slow to finish a message while others waited for `maxBufferedBytes`"
            }
            () = dormant => "it was silent, and a new connection needed its place",
        }
    }
}

impl Drop for Allowance {
    fn drop(&mut self) {
        self.hold(0);
    }
}
