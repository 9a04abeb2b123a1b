//! Events that a stop found in memory, and that no source can read again.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use millrace_log::Options;

use super::{Channel, feeder, log_store};
use crate::queue::Batch;
use crate::{At, Context, Error, Result, Worker, state};

const FOLDER: &str = "saved";
const SEGMENT_BYTES: u64 = 16 << 20;
const BATCHES_PER_COMMIT: usize = 4096;
const BYTES_PER_COMMIT: usize = 8 << 20;

fn folder(context: &Context) -> PathBuf {
    context.state_dir.join(FOLDER)
}

pub fn has_saved_events(channel_state: &Path) -> bool {
    channel_state.join(FOLDER).exists()
}

fn options(context: &Context) -> Options {
    Options {
        data_dirs: vec![folder(context)],
        checkpoint_dir: folder(context),
        segment_bytes: SEGMENT_BYTES,
        minimum_free_bytes: 0,
        sync: true,
    }
}

pub(super) fn save(context: &Context, mut batches: Vec<Batch>) -> Result<()> {
    let count: usize = batches.iter().map(|batch| batch.rows().len()).sum();
    if count == 0 {
        return Ok(());
    }
    let lost = |error: Error| {
        Error::Fatal(format!(
            "channel {} could not save all of its {count} events: {error}",
            context.name
        ))
    };
    let (mut writer, _) = log_store::open(options(context), context).map_err(lost)?;
    let (mut rest, mut buffer) = (batches.as_slice(), Vec::new());
    while !rest.is_empty() {
        let mut bytes = 0;
        let fitting = rest.iter().take(BATCHES_PER_COMMIT).take_while(|batch| {
            bytes += batch.bytes();
            bytes <= BYTES_PER_COMMIT
        });
        let (group, later) = rest.split_at(fitting.count().max(1));
        log_store::commit(
            &mut writer,
            group.iter().map(|batch| batch.events().slice(batch.rows())),
            &mut buffer,
        )
        .map_err(lost)?;
        rest = later;
    }
    batches.iter_mut().for_each(Batch::settle);
    tracing::info!("channel {} saved {count} events for the next start", context.name);
    Ok(())
}

/// Starts to put saved events back, if there are any.
pub(super) fn restore(channel: &Arc<Channel>) -> Result<Option<Worker>> {
    let path = folder(&channel.context);
    if !path.exists() {
        return Ok(None);
    }
    let (writer, mut reader) = log_store::open(options(&channel.context), &channel.context)?;
    tracing::info!(
        "channel {} has {} events from the last stop",
        channel.context.name,
        writer.backlog().events
    );
    drop(writer);
    channel.restoring.store(true, Relaxed);
    let target = Arc::clone(channel);
    let worker = Worker::spawn(&channel.context, async move |context| {
        let all_read = || {
            target.restoring.store(false, Relaxed);
            target.relieved.notify_waiters();
        };
        feeder::feed_all(&mut reader, &target, all_read).await?;
        let is_drained = reader.backlog().bytes == 0;
        let closed = reader.close().map_err(Error::failed);
        closed
            .and_then(|()| if is_drained { remove(path) } else { Ok(()) })
            .unwrap_or_else(|error| context.warn(error));
        Ok(())
    })?;
    Ok(Some(worker))
}

/// Renamed first, so that a crash cannot leave half a log.
fn remove(path: PathBuf) -> Result<()> {
    let drained = state::with_suffix(&path, ".drained");
    let _ = std::fs::remove_dir_all(&drained);
    std::fs::rename(&path, &drained)
        .and_then(|()| std::fs::remove_dir_all(&drained))
        .at("remove", &path)
}
