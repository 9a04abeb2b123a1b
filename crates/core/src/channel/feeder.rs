//! Reads a log back into a channel, and releases each record once it has been delivered.

use std::sync::Arc;

use millrace_log::{Entry, Position, Reader, RecordId};
use uuid::Uuid;

use super::Channel;
use super::log_store::{self, Gauge};
use crate::dead_letter::{Letter, Stage};
use crate::event::{Event, Events, Origin};
use crate::queue::{Batch, Replay};
use crate::receipt::{Ledger, Receipt};
use crate::{Context, Error, Result};

/// Feeds the front queue from the channel's own log, until the channel stops.
pub(super) async fn feed_front(
    reader: &mut Reader,
    gauge: &Gauge,
    channel: &Channel,
) -> Result<()> {
    let mut feeder = Feeder::new(reader, &channel.context);
    let mut caught_up = false;
    while !channel.context.stop.is_cancelled() {
        tokio::select! {
            biased;
            position = feeder.ledger.next() => {
                feeder.release(position?);
                gauge.update(|| feeder.reader.backlog());
            }
            () = channel.context.stop.cancelled() => {}
            () = gauge.committed.notified(), if caught_up => caught_up = false,
            () = channel.room_in_front(), if !caught_up && !feeder.ledger.is_full() => {
                caught_up = !feeder.feed_one(|batch| channel.front.put(batch)).await;
            }
        }
    }
    feeder.finish().await
}

/// Puts all that a log holds in the channel, and waits until it is safe or the channel stops.
pub(super) async fn feed_all(
    reader: &mut Reader,
    channel: &Channel,
    all_read: impl FnOnce(),
) -> Result<()> {
    let mut feeder = Feeder::new(reader, &channel.context);
    loop {
        tokio::select! {
            biased;
            position = feeder.ledger.next() => feeder.release(position?),
            () = channel.context.stop.cancelled() => break,
            () = channel.until(|| channel.accepts(Replay::Possible)) => {
                if !feeder.feed_one(|batch| channel.put(batch)).await {
                    break;
                }
            }
        }
    }
    all_read();
    feeder.finish().await
}

struct Feeder<'a> {
    reader: &'a mut Reader,
    context: &'a Context,
    ledger: Ledger<Position>,
    payload: Vec<u8>,
}

impl<'a> Feeder<'a> {
    fn new(reader: &'a mut Reader, context: &'a Context) -> Self {
        Self { reader, context, ledger: Ledger::default(), payload: Vec::new() }
    }

    /// False if there was nothing to read, or the channel stopped while the disk was failing.
    async fn feed_one(&mut self, put: impl FnOnce(Batch)) -> bool {
        let mut entry = None;
        let reading = self.context.keep_trying(async || {
            entry = self.reader.next(&mut self.payload).map_err(Error::failed)?;
            Ok(())
        });
        let (Ok(()), Some(entry)) = (reading.await, entry) else { return false };
        let (receipt, outcome) = Receipt::new();
        let (Entry::Record { end, .. } | Entry::Damage { end, .. }) = entry;
        self.ledger.push(outcome, self.payload.len(), end);
        match entry {
            Entry::Record { start, .. } => match Events::decode(&self.payload) {
                Some(events) => put(Batch::new(
                    Arc::new(with_origin(events, start)),
                    Some(receipt),
                    Replay::Possible,
                )),
                None => self.set_aside(receipt).await,
            },
            Entry::Damage { damage, .. } => {
                log_store::report(&damage, self.context);
                receipt.settle();
            }
        }
        true
    }

    async fn set_aside(&self, receipt: Receipt) {
        let record = Event { headers: Vec::new(), body: self.payload.clone() };
        let detail = "a record of the channel's log is not a batch that this release can read";
        if self
            .context
            .dead_letter(vec![Letter::new(Stage::Channel, "unreadable_record", detail, record)])
            .await
            .is_ok()
        {
            receipt.settle();
        }
    }

    /// A failure here only repeats events after a restart, and the next release tries again.
    fn release(&mut self, position: Position) {
        if let Err(error) = self.reader.release(position) {
            self.context.warn(error);
        }
    }

    async fn finish(mut self) -> Result<()> {
        while !self.ledger.is_empty() {
            tokio::select! {
                biased;
                position = self.ledger.next() => self.release(position?),
                () = self.context.abandon.cancelled() => break,
            }
        }
        Ok(())
    }
}

/// Events that came from no file are known by their place in the log.
fn with_origin(mut events: Events, start: RecordId) -> Events {
    if events.origin().is_none() {
        let offsets = (start.first_event..).take(events.len()).collect();
        events.set_origin(Origin { stream: Uuid::from_u64_pair(start.log_id, 0), offsets });
    }
    events
}
