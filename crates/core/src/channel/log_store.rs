//! Writing batches to a log.

use std::borrow::Cow;
use std::cell::RefCell;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use millrace_log::{Backlog, Damage, Options, Reader, Record, Writer};
use tokio::sync::Notify;

use super::{Channel, INLET_LIMIT};
use crate::event::Events;
use crate::metrics::Count;
use crate::queue::{Claim, Load};
use crate::sink::Sink;
use crate::{Context, Error, Result, lock};

pub(super) fn open(options: Options, context: &Context) -> Result<(Writer, Reader)> {
    let opened = millrace_log::open(options).map_err(Error::failed)?;
    opened.damage.iter().for_each(|damage| report(damage, context));
    Ok((opened.writer, opened.reader))
}

pub(super) fn report(damage: &Damage, context: &Context) {
    context.metrics.add(Count::DamagedRecords, 1);
    context.warn(damage);
}

/// One record for each batch, and one fsync for all of them. `buffer` is scratch space.
pub(super) fn commit<'a>(
    writer: &mut Writer,
    batches: impl Iterator<Item = Cow<'a, Events>>,
    buffer: &mut Vec<u8>,
) -> Result<()> {
    buffer.clear();
    let batches: Vec<_> = batches.collect();
    let places: Vec<_> = batches
        .iter()
        .map(|events| {
            let start = buffer.len();
            let (middle, text) = events.encode(buffer);
            (start..middle, text, middle..buffer.len())
        })
        .collect();
    let parts: Vec<_> = places
        .into_iter()
        .map(|(front, text, back)| [&buffer[front], text, &buffer[back]])
        .collect();
    let records = batches
        .iter()
        .zip(&parts)
        .map(|(events, parts)| Record { events: events.len() as u32, parts });
    let records: Vec<_> = records.collect();
    writer.commit(&records).map_err(Error::failed)
}

/// What the two ends of a channel's log tell each other and the channel.
pub(super) struct Gauge {
    channel: Arc<Channel>,
    /// Measuring under the lock keeps a stale figure from overwriting a fresh one.
    turn: Mutex<()>,
    pub committed: Notify,
}

impl Gauge {
    pub fn new(channel: Arc<Channel>) -> Self {
        Self { channel, turn: Mutex::new(()), committed: Notify::new() }
    }

    pub fn update(&self, measure: impl FnOnce() -> Backlog) {
        let _turn = lock(&self.turn);
        self.channel.set_stored(measure().events);
    }
}

/// Drains a channel's inlet into its log.
pub(super) struct LogSink {
    writer: RefCell<Writer>,
    buffer: RefCell<Vec<u8>>,
    sync_interval: Option<Duration>,
    gauge: Arc<Gauge>,
}

impl LogSink {
    pub fn new(writer: Writer, sync_interval: Option<Duration>, gauge: Arc<Gauge>) -> Self {
        Self { writer: RefCell::new(writer), buffer: RefCell::default(), sync_interval, gauge }
    }

    fn sync(&self) {
        if let Err(error) = self.writer.borrow_mut().sync() {
            self.gauge.channel.context.warn(error);
        }
    }
}

impl Sink for LogSink {
    fn batch_limit(&self) -> Load {
        INLET_LIMIT
    }

    fn deliver(&self, claims: Vec<Claim>) -> LocalBoxFuture<'_, Result<()>> {
        Box::pin(async move {
            let mut writer = self.writer.borrow_mut();
            let batches = claims.iter().map(|claim| claim.events().slice(claim.rows()));
            commit(&mut writer, batches, &mut self.buffer.borrow_mut())?;
            self.gauge.update(|| writer.backlog());
            self.gauge.committed.notify_one();
            claims.into_iter().for_each(Claim::confirm);
            // For a moment these events counted twice, in the inlet and in the store.
            self.gauge.channel.relieved.notify_waiters();
            Ok(())
        })
    }

    fn maintain(&self) -> LocalBoxFuture<'_, ()> {
        Box::pin(async {
            while let Some(interval) = self.sync_interval {
                tokio::time::sleep(interval).await;
                self.sync();
            }
        })
    }

    fn close(&self) -> LocalBoxFuture<'_, Result<()>> {
        self.sync();
        Box::pin(async { Ok(()) })
    }
}
