//! What a sink is, and the runner that feeds it.

mod group;
mod render;
mod runner;

use futures_util::future::LocalBoxFuture;

pub use group::{PROCESSORS, Processor, Seat};
pub use render::{Render, RenderEvents};
pub use runner::{run, run_seated};

use crate::queue::{Claim, Load};
use crate::{Context, Result};

/// A sink as its conf describes it. Making one opens nothing.
pub trait SinkPlan: Send + Sync {
    /// Called on the sink's own thread, inside its runtime. It does not wait for a server.
    fn open(&self, context: &Context) -> Result<Box<dyn Sink>>;

    /// What `preview` and a shadow run write in place of sending.
    fn renderer(&self) -> Box<dyn Render> {
        Box::new(RenderEvents)
    }

    /// Tries the destination and the credentials without writing, and says what it found.
    fn probe(&self) -> LocalBoxFuture<'_, Result<Option<String>>> {
        Box::pin(async { Ok(None) })
    }
}

/// A sink has its thread to itself, so it may block briefly, and needs no locks.
pub trait Sink {
    /// The most that one delivery takes.
    fn batch_limit(&self) -> Load;

    /// How many deliveries may be under way at once.
    fn concurrency(&self) -> usize {
        1
    }

    /// Confirms what it has delivered. The claims that it drops go back to the channel, and an
    /// error makes the runner pause. The future may be dropped at any await.
    fn deliver(&self, claims: Vec<Claim>) -> LocalBoxFuture<'_, Result<()>>;

    /// Work on a timer, such as rolling files. It runs beside deliveries until the sink stops.
    fn maintain(&self) -> LocalBoxFuture<'_, ()> {
        Box::pin(async {})
    }

    fn close(&self) -> LocalBoxFuture<'_, Result<()>> {
        Box::pin(async { Ok(()) })
    }
}
