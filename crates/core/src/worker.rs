//! Each component runs on a thread of its own, so that a slow disk or regex holds up no other.

use std::sync::OnceLock;

use tokio::runtime::{Builder, Handle};
use tokio::task::LocalSet;
use tokio_util::sync::CancellationToken;

use crate::{Context, Error, Result};

/// Rings when a component has failed in a way that must stop the agent.
#[derive(Default)]
pub struct Alarm {
    cause: OnceLock<String>,
    rung: CancellationToken,
}

impl Alarm {
    pub fn ring(&self, cause: String) {
        self.cause.get_or_init(|| cause);
        self.rung.cancel();
    }

    pub async fn rung(&self) {
        self.rung.cancelled().await;
    }

    pub fn cause(&self) -> Option<&str> {
        self.cause.get().map(String::as_str)
    }
}

pub struct Worker {
    finished: CancellationToken,
}

impl Worker {
    /// Borrows the timers and sockets of the current runtime, so it costs no descriptors.
    /// An error from `work` rings the alarm.
    pub fn spawn(
        context: &Context,
        work: impl AsyncFnOnce(&Context) -> Result<()> + Send + 'static,
    ) -> Result<Self> {
        let runtime = Handle::current();
        Self::on_thread(context, move |context| {
            runtime.block_on(LocalSet::new().run_until(work(context)))
        })
    }

    /// With a runtime of its own, which saves a thread switch for each network exchange.
    pub fn spawn_isolated(
        context: &Context,
        work: impl AsyncFnOnce(&Context) -> Result<()> + Send + 'static,
    ) -> Result<Self> {
        Self::on_thread(context, move |context| {
            let runtime =
                Builder::new_current_thread().enable_all().build().map_err(Error::failed)?;
            let result = LocalSet::new().block_on(&runtime, work(context));
            // A name lookup that hangs must not hold up the stop.
            runtime.shutdown_background();
            result
        })
    }

    fn on_thread(
        context: &Context,
        work: impl FnOnce(&Context) -> Result<()> + Send + 'static,
    ) -> Result<Self> {
        let finished = CancellationToken::new();
        let (context, guard) = (context.clone(), finished.clone().drop_guard());
        let thread = std::thread::Builder::new().name(context.name.replace('\0', ""));
        thread
            .spawn(move || {
                let _finishing = guard;
                let _span = tracing::error_span!("component", name = %context.name).entered();
                let result =
                    std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| work(&context)));
                if let Err(error) = result.unwrap_or(Err(Error::failed("it met a bug in Millrace")))
                {
                    context.alarm.ring(format!("{}: {error}", context.name));
                }
            })
            .map_err(|error| Error::Fatal(format!("cannot start a thread: {error}")))?;
        Ok(Self { finished })
    }

    pub fn is_finished(&self) -> bool {
        self.finished.is_cancelled()
    }

    pub async fn finished(&self) {
        self.finished.cancelled().await;
    }
}
