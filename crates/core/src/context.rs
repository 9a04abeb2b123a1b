//! What the supervisor gives to each running component.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

use crate::dead_letter::Folder;
use crate::metrics::{Count, Metrics};
use crate::{Alarm, Backoff, Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Live,
    /// Reads inputs from where a first start would, writes nothing, and ends when they go quiet.
    Preview,
    /// Runs beside Flume: changes no input, and keeps all state in its own folder.
    Shadow,
}

#[derive(Clone)]
pub struct Context {
    pub name: Arc<str>,
    pub mode: Mode,
    pub metrics: Arc<Metrics>,
    /// This component's own folder. It does not exist until the component creates it.
    pub state_dir: PathBuf,
    pub dead_letters: Arc<Folder>,
    /// Take nothing new, and finish what is begun.
    pub stop: CancellationToken,
    /// The time to finish is over. It implies `stop`.
    pub abandon: CancellationToken,
    /// Shared by the whole agent.
    pub alarm: Arc<Alarm>,
}

impl Context {
    pub fn new(name: &str, mode: Mode, state_dir: PathBuf, dead_letters: Arc<Folder>) -> Self {
        let abandon = CancellationToken::new();
        let stop = abandon.child_token();
        Self {
            name: name.into(),
            mode,
            metrics: Arc::default(),
            state_dir,
            dead_letters,
            stop,
            abandon,
            alarm: Arc::default(),
        }
    }

    /// Runs `work` until it succeeds, fails fatally, or the component is stopped.
    pub async fn keep_trying(&self, mut work: impl AsyncFnMut() -> Result<()>) -> Result<()> {
        const HEALTHY_RUN: Duration = Duration::from_secs(60);
        let mut backoff = Backoff::new(Duration::from_millis(250), Duration::from_secs(10));
        loop {
            let started = Instant::now();
            let error = match work().await {
                Err(error) if !matches!(error, Error::Fatal(_)) => error,
                result => return result,
            };
            if self.stop.is_cancelled() {
                tracing::info!("{error}");
                return Ok(());
            }
            if started.elapsed() > HEALTHY_RUN {
                backoff.reset();
            }
            self.metrics.add(Count::Restarts, 1);
            self.metrics.set_outage(&error);
            self.warn(format_args!("{error}; will try again"));
            if !self.pause(backoff.next_pause()).await {
                return Ok(());
            }
            self.metrics.clear_outage();
        }
    }

    /// Sleeps. False if the component was stopped first.
    pub async fn pause(&self, duration: Duration) -> bool {
        self.stop.run_until_cancelled(tokio::time::sleep(duration)).await.is_some()
    }

    /// Logs a problem that the component works around, and keeps it for the status page.
    #[track_caller]
    pub fn warn(&self, problem: impl std::fmt::Display) {
        let problem = problem.to_string();
        if self.metrics.admit_warning(std::panic::Location::caller(), &problem) {
            tracing::warn!("{problem}");
        }
    }
}
