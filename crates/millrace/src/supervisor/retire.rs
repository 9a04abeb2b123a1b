//! Stops components in the order that loses nothing: sources, then sinks, then channels.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use millrace_core::channel::{Channel, RunningChannel};
use millrace_core::{Error, Result, Worker};
use tokio::time::{Instant, sleep, timeout_at};

use super::{Components, Roster, Running};
use crate::stranded;

const LONGEST_DRAIN: Duration = Duration::from_secs(8);
/// A source that waits for a sink which is down gets this long to hand over what it holds.
const SHORTEST_WAIT_FOR_SOURCES: Duration = Duration::from_millis(300);
/// For a request that is under way, or for closing files.
const LAST_STEP: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(2);

pub(super) async fn retire(
    retiring: Components,
    staying: &Components,
    roster: &Roster,
) -> Result<()> {
    let started = Instant::now();
    retiring.sources.iter().for_each(|source| source.context.stop.cancel());
    retiring.channels.iter().for_each(|channel| channel.context.stop.cancel());
    let is_draining = |channel: &Running<RunningChannel>| {
        let mut sinks = retiring.sinks.iter().chain(&staying.sinks);
        let name = &channel.outline.name;
        let drains = |sink: &Running<Worker>| sink.outline.channels.contains(name);
        channel.handle.is_draining(sinks.any(|sink| drains(sink) && !sink.handle.is_finished()))
    };
    while started.elapsed() < LONGEST_DRAIN {
        let has_sources = retiring.sources.iter().any(|source| !source.handle.is_finished());
        let waits_for_sources = has_sources
            && (started.elapsed() < SHORTEST_WAIT_FOR_SOURCES
                || staying.channels.iter().any(is_draining));
        if !waits_for_sources && !retiring.channels.iter().any(is_draining) {
            break;
        }
        sleep(POLL).await;
    }

    retiring.sinks.iter().for_each(|sink| sink.context.stop.cancel());
    // A request that is cut off may have arrived, and would then be repeated.
    let patience = (started + LONGEST_DRAIN).min(Instant::now() + LAST_STEP);
    let _ =
        timeout_at(patience, join_all(retiring.sinks.iter().map(|sink| sink.handle.finished())))
            .await;
    let workers = || retiring.sinks.iter().chain(&retiring.sources);
    workers().for_each(|worker| worker.context.abandon.cancel());
    let deadline = Instant::now() + LAST_STEP;
    for worker in workers() {
        if timeout_at(deadline, worker.handle.finished()).await.is_err() {
            tracing::warn!("{} is stuck, and is left behind", worker.outline.name);
        }
        roster.remove(&worker.context.metrics);
    }

    let closing = retiring.channels.into_iter().map(async |Running { context, handle, .. }| {
        roster.remove(&context.metrics);
        let channel = Arc::clone(&handle.channel);
        handle.close().await?;
        stranded::note_backlog(
            &context.state_dir,
            channel.plan().log_folders(),
            channel.size() > 0,
        );
        Ok(())
    });
    join_all(closing).await.into_iter().collect()
}

/// For channels that no source feeds any more.
pub(super) async fn wait_until_empty(channels: &[Arc<Channel>]) -> Result<()> {
    let deadline = Instant::now() + LONGEST_DRAIN;
    while let Some(channel) = channels.iter().find(|channel| channel.size() > 0) {
        if Instant::now() > deadline || channel.front.status().failing {
            return Err(Error::failed(format_args!(
                "channel {} holds {} events in `dataDirs` that the new conf does not use; send SIGHUP once it has drained",
                channel.context.name,
                channel.size()
            )));
        }
        sleep(POLL).await;
    }
    Ok(())
}
