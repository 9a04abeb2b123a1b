//! What the supervisor gives to each running component.

use std::path::PathBuf;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use crate::dead_letter::Folder;
use crate::metrics::Metrics;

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
}

impl Context {
    pub fn new(name: &str, mode: Mode, state_dir: PathBuf, dead_letters: Arc<Folder>) -> Self {
        let abandon = CancellationToken::new();
        let stop = abandon.child_token();
        Self { name: name.into(), mode, metrics: Arc::default(), state_dir, dead_letters, stop, abandon }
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
