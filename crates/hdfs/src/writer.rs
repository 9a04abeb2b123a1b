//! The open files, and when each is rolled.

use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};
use std::rc::Rc;
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use millrace_core::metrics::Count;
use millrace_core::queue::{Claim, Load};
use millrace_core::{Context, Error, Result};
use millrace_sink::serializer::{Run, Schema};
use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

use crate::file::OpenFile;
use crate::journal::Journal;
use crate::settings::Settings;
use crate::store::Store;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Bucket {
    pub path: String,
    /// A container file has only one.
    pub schema: Option<Arc<Schema>>,
}

pub(crate) struct Writer {
    pub settings: Settings,
    pub context: Context,
    pub store: Rc<Store>,
    pub journal: Rc<Journal>,
    /// Whoever works on a file takes it out, so the timer and a delivery never share one.
    pub resting: RefCell<HashMap<Bucket, OpenFile>>,
    pub rested: Notify,
}

impl Writer {
    /// Takes from `runs` what it has synced, so after an error they are what is left to write.
    pub async fn write(
        &self,
        bucket: Bucket,
        claims: &[Claim],
        runs: &mut VecDeque<Run>,
    ) -> Result<()> {
        let rolling = &self.settings.rolling;
        let is_due = |file: &OpenFile| {
            file.load.events >= rolling.full.events
                || file.load.bytes >= rolling.full.bytes
                || file.deadline(rolling).is_some_and(|deadline| deadline <= Instant::now())
        };
        let mut current = self.resting.borrow_mut().remove(&bucket);
        loop {
            if let Some(file) = current.take_if(|file| is_due(file)) {
                self.finish(file).await;
            }
            if runs.is_empty() {
                break;
            }
            let file = match &mut current {
                Some(file) => file,
                empty => empty.insert(self.create(&bucket).await?),
            };
            let room = Load {
                events: rolling.full.events - file.load.events,
                bytes: rolling.full.bytes - file.load.bytes,
            };
            let (count, load) = split_to_fill(claims, runs, room);
            file.append(runs.iter().take(count).map(|run| run.of(claims)), load).await?;
            runs.drain(..count);
        }
        if let Some(file) = current {
            self.resting.borrow_mut().insert(bucket, file);
            self.rested.notify_one();
        }
        if let Some(file) = self.take_surplus() {
            self.finish(file).await;
        }
        Ok(())
    }

    async fn create(&self, bucket: &Bucket) -> Result<OpenFile> {
        let encoder = self.settings.format.encoder(bucket.schema.as_ref());
        let encoder = encoder.ok_or_else(|| Error::failed("the serializer has no schema"))?;
        let created = OpenFile::create(
            &self.store,
            &self.journal,
            &bucket.path,
            &self.settings.names,
            encoder,
        )
        .await;
        let count =
            if created.is_ok() { Count::ConnectionsOpened } else { Count::ConnectionsFailed };
        self.context.metrics.add(count, 1);
        created
    }

    fn take_surplus(&self) -> Option<OpenFile> {
        let mut resting = self.resting.borrow_mut();
        if resting.len() <= self.settings.most_open_files {
            return None;
        }
        let oldest = resting.iter().min_by_key(|(_, file)| file.written)?.0.clone();
        resting.remove(&oldest)
    }

    /// Its events are safe already, and a file that cannot be closed now is repaired later.
    async fn finish(&self, file: OpenFile) {
        match file.finish(&self.store).await {
            Ok(()) => self.context.metrics.add(Count::ConnectionsClosed, 1),
            Err(error) => {
                self.context.metrics.add(Count::ConnectionsFailed, 1);
                self.context.warn(format_args!("{error}; will try again"));
            }
        }
    }

    pub async fn finish_where(&self, is_chosen: impl Fn(&OpenFile) -> bool) {
        let chosen: Vec<Bucket> = self
            .resting
            .borrow()
            .iter()
            .filter(|(_, file)| is_chosen(file))
            .map(|(bucket, _)| bucket.clone())
            .collect();
        // Each is taken only when its turn comes, so a stop finds the others still open.
        let files = chosen.into_iter().filter_map(|bucket| {
            let mut resting = self.resting.borrow_mut();
            resting.get(&bucket).is_some_and(&is_chosen).then(|| resting.remove(&bucket))?
        });
        stream::iter(files)
            .for_each_concurrent(self.settings.lanes, |file| self.finish(file))
            .await;
    }

    pub async fn roll_on_time(&self) {
        let deadline = |file: &OpenFile| file.deadline(&self.settings.rolling);
        loop {
            let next = self.resting.borrow().values().filter_map(deadline).min();
            let Some(next) = next else {
                self.rested.notified().await;
                continue;
            };
            if next <= Instant::now() || timeout_at(next, self.rested.notified()).await.is_err() {
                let now = Instant::now();
                self.finish_where(|file| deadline(file).is_some_and(|moment| moment <= now)).await;
                self.journal.sync();
            }
        }
    }
}

/// Finds the runs at the front that use up `room`, splitting the last of them if need be.
/// As in Flume, the event that crosses the size limit still goes into the file.
fn split_to_fill(claims: &[Claim], runs: &mut VecDeque<Run>, room: Load) -> (usize, Load) {
    let mut load = Load::default();
    for index in 0..runs.len() {
        let (events, rows) = runs[index].of(claims);
        for row in rows.clone() {
            load.events += 1;
            load.bytes += events.body(row).len();
            if load.events >= room.events || load.bytes >= room.bytes {
                if row + 1 < rows.end {
                    runs[index].rows.end = row + 1;
                    runs.insert(
                        index + 1,
                        Run { claim: runs[index].claim, rows: row + 1..rows.end },
                    );
                }
                return (index + 1, load);
            }
        }
    }
    (runs.len(), load)
}
