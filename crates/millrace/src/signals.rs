//! The signals that stop an agent or make it reload.

use std::future::pending;

use millrace_core::{Error, Result};
use tokio::signal::unix::{Signal, SignalKind, signal};

pub struct Stop {
    terminate: Signal,
    interrupt: Optional,
}

impl Stop {
    pub fn listen() -> Result<Self> {
        let terminate = signal(SignalKind::terminate()).map_err(Error::failed)?;
        Ok(Self { terminate, interrupt: Optional::listen(SignalKind::interrupt())? })
    }

    pub async fn received(&mut self) {
        tokio::select! {
            _ = self.terminate.recv() => {}
            () = self.interrupt.received() => {}
        }
    }
}

/// Operators send SIGQUIT to a JVM for a thread dump, and expect it to live.
pub fn answer_quit() -> Result<()> {
    let mut quit = Optional::listen(SignalKind::quit())?;
    tokio::task::spawn_local(async move {
        loop {
            quit.received().await;
            tracing::info!("SIGQUIT dumps no threads here; `millrace health` tells what is stuck");
        }
    });
    Ok(())
}

/// A signal that stays ignored if it was inherited so, as under `nohup`.
pub struct Optional(Option<Signal>);

impl Optional {
    pub fn listen(kind: SignalKind) -> Result<Self> {
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
        let mask = mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok()).unwrap_or(0);
        let is_heard = mask & (1 << (kind.as_raw_value() - 1)) == 0;
        is_heard.then(|| signal(kind)).transpose().map(Self).map_err(Error::failed)
    }

    pub async fn received(&mut self) {
        match &mut self.0 {
            Some(signal) => drop(signal.recv().await),
            None => pending().await,
        }
    }
}
