//! Finishes the files that a failure or a crash has left open.

use std::rc::Rc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use millrace_core::{Backoff, Context, Result};

use crate::file::publish;
use crate::journal::{End, Journal, Ticket};
use crate::store::{Released, Stores};

pub(crate) struct Repairs<'a> {
    pub journal: &'a Rc<Journal>,
    pub stores: &'a Stores,
    pub context: &'a Context,
    pub lanes: usize,
}

impl Repairs<'_> {
    pub async fn run(&self) {
        loop {
            self.until_done(false).await;
            self.journal.orphaned.notified().await;
        }
    }

    pub async fn until_done(&self, stop_at_failure: bool) {
        // Asking again makes a NameNode begin the recovery again, so the pauses must grow.
        let mut backoff = Backoff::new(Duration::from_secs(2), Duration::from_secs(30));
        while self.journal.has_orphans() {
            let mut repairs = stream::iter(self.journal.take_orphans())
                .map(|ticket| self.repair(ticket))
                .buffer_unordered(self.lanes);
            let mut has_failed = false;
            while let Some(result) = repairs.next().await {
                if let Err(error) = result {
                    self.context.warn(format_args!("a file is still open: {error}"));
                    has_failed = true;
                }
            }
            self.journal.sync();
            if !self.journal.has_orphans() || (has_failed && stop_at_failure) {
                return;
            }
            tokio::time::sleep(backoff.next_pause()).await;
        }
    }

    async fn repair(&self, ticket: Ticket) -> Result<()> {
        let (store, path) = (self.stores.at(&ticket.entry.store)?, &ticket.entry.path);
        let length = match store.release(path).await? {
            Released::Length(length) => length,
            Released::Pending => return Ok(()),
            Released::Missing => {
                ticket.retire();
                return Ok(());
            }
        };
        let ends = ticket.entry.ends.as_ref();
        if let Some([before, _]) = ends.filter(|[before, _]| length < before.length) {
            self.context.warn(format_args!(
                "{path} has {length} bytes, though {} were synced",
                before.length
            ));
        }
        let cut = ends.and_then(|ends| cut_for(length, ends));
        if cut.map_or(length, |end| end.length) == 0 {
            store.remove(path).await?;
            ticket.retire();
            return Ok(());
        }
        if let Some(end) = cut {
            store.cut(path, end.length, &end.ending).await?;
        }
        tracing::info!("finishing {path}, which was left open");
        publish(&store, ticket).await
    }
}

/// Where a file of `length` bytes must be made to end, unless it is fine or is not understood.
/// Only a write that was never completed, and so never confirmed, is cut off.
fn cut_for(length: u64, [before, after]: &[End; 2]) -> Option<&End> {
    if length >= after.length {
        (length - after.length < after.ending.len() as u64).then_some(after)
    } else {
        (length > before.length || (length == before.length && !before.ending.is_empty()))
            .then_some(before)
    }
}
