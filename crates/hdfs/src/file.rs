//! One file, from its in-use name to its final one.

use std::rc::Rc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use millrace_core::queue::Load;
use millrace_core::{Error, Result, now_millis};
use millrace_sink::serializer::Piece;
use tokio::time::Instant;

use crate::format::Encoder;
use crate::journal::{End, Entry, Journal, Ticket};
use crate::path::split_name;
use crate::settings::{Names, Rolling};
use crate::store::{Creation, Handle, Renamed, Store};

const MOST_NAMES_TRIED: usize = 100;

pub(crate) struct OpenFile {
    ticket: Ticket,
    handle: Handle,
    encoder: Encoder,
    end: End,
    /// Events, and bytes of their bodies.
    pub load: Load,
    opened: Instant,
    pub written: Instant,
}

impl OpenFile {
    pub async fn create(
        store: &Store,
        journal: &Rc<Journal>,
        bucket: &str,
        names: &Names,
        encoder: Encoder,
    ) -> Result<Self> {
        let (folder, name) = split_name(bucket);
        let Names { suffix, in_use_prefix, in_use_suffix } = names;
        for attempt in 0..MOST_NAMES_TRIED {
            let number = next_number(attempt > 0);
            let ticket = journal.add(Entry {
                store: store.url().to_owned(),
                path: format!(
                    "{folder}{}{name}.{number}{suffix}{in_use_suffix}",
                    in_use_prefix.trim_start_matches('/')
                ),
                bucket: bucket.to_owned(),
                number,
                suffix: suffix.clone(),
                ends: None,
            });
            ticket.save().await;
            let handle = match store.create(&ticket.entry.path).await? {
                Creation::Made(handle) => handle,
                Creation::Taken => {
                    ticket.retire();
                    continue;
                }
                Creation::Refused(error) => {
                    ticket.retire();
                    return Err(error);
                }
            };
            tracing::debug!("created {}", ticket.entry.path);
            let (end, load, now) = (End::default(), Load::default(), Instant::now());
            return Ok(Self { ticket, handle, encoder, end, load, opened: now, written: now });
        }
        Err(no_free_name(bucket))
    }

    /// Returns once the events, which amount to `load`, are synced.
    pub async fn append<'a>(
        &mut self,
        pieces: impl Iterator<Item = Piece<'a>>,
        load: Load,
    ) -> Result<()> {
        let size_hint = load.bytes + 24 * load.events;
        let bytes =
            self.encoder.encode(pieces, self.load.events == 0, size_hint).map_err(Error::failed)?;
        let end =
            End { length: self.end.length + bytes.len() as u64, ending: self.encoder.ending() };
        self.ticket.entry.ends = Some([std::mem::replace(&mut self.end, end.clone()), end]);
        self.ticket.save().await;
        self.handle.append(bytes.into()).await?;
        self.load.events += load.events;
        self.load.bytes += load.bytes;
        self.written = Instant::now();
        Ok(())
    }

    /// When it is to be closed, if nothing more is written.
    pub fn deadline(&self, rolling: &Rolling) -> Option<Instant> {
        let deadlines = [
            rolling.age.map(|age| self.opened + age),
            rolling.idle.map(|idle| self.written + idle),
        ];
        deadlines.into_iter().flatten().min()
    }

    pub async fn finish(mut self, store: &Store) -> Result<()> {
        if !self.end.ending.is_empty() {
            self.handle.append(self.end.ending.into()).await?;
        }
        self.handle.close().await?;
        publish(store, self.ticket).await
    }
}

/// Gives a complete file its final name.
pub(crate) async fn publish(store: &Store, ticket: Ticket) -> Result<()> {
    let Entry { path, bucket, number, suffix, .. } = &ticket.entry;
    for attempt in 0..MOST_NAMES_TRIED {
        let number = if attempt == 0 { *number } else { next_number(true) };
        let target = format!("{bucket}.{number}{suffix}");
        if target == *path || store.rename(path, &target).await? != Renamed::Taken {
            tracing::debug!("closed {target}");
            ticket.retire();
            return Ok(());
        }
    }
    Err(no_free_name(bucket))
}

/// The time in milliseconds, but never the same twice. After a clash it jumps, so that two agents
/// which share a folder do not go on counting in step.
fn next_number(after_clash: bool) -> i64 {
    static LAST: AtomicI64 = AtomicI64::new(0);
    LAST.fetch_max(now_millis() - 1, Relaxed);
    let step = if after_clash { fastrand::i64(1..100) } else { 1 };
    LAST.fetch_add(step, Relaxed) + step
}

fn no_free_name(bucket: &str) -> Error {
    Error::failed(format_args!("cannot find a free name that starts with {bucket}"))
}
