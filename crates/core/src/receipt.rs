//! Receipts: how a source learns that its batch is safe.
//!
//! A batch is safe once every share of its receipt is settled. A share that is dropped unsettled
//! means failure, never success.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::task::{Context, Poll};

use futures_util::FutureExt;
use tokio::sync::oneshot;

use crate::{Error, Result};

/// How far a source may read past its oldest unsettled batch.
const FURTHEST_AHEAD: usize = 256 << 20;
/// Tiny batches count as this much, which bounds the ledger itself.
const LIGHTEST_ENTRY: usize = 4 << 10;

pub struct Receipt {
    shared: Arc<Shared>,
    settled: bool,
}

struct Shared {
    failed: AtomicBool,
    /// The source has lost the input since it sent the batch.
    is_last_copy: AtomicBool,
    sender: Option<oneshot::Sender<()>>,
}

/// Resolves to true when the batch is safe, and to false when it never will be.
pub struct Outcome(oneshot::Receiver<()>, Weak<Shared>);

impl Receipt {
    pub fn new() -> (Self, Outcome) {
        let (sender, receiver) = oneshot::channel();
        let shared = Arc::new(Shared {
            failed: false.into(),
            is_last_copy: false.into(),
            sender: Some(sender),
        });
        let outcome = Outcome(receiver, Arc::downgrade(&shared));
        (Self { shared, settled: false }, outcome)
    }

    /// Another share, which must be settled too.
    #[must_use]
    pub fn share(&self) -> Self {
        Self { shared: Arc::clone(&self.shared), settled: false }
    }

    pub(crate) fn is_last_copy(&self) -> bool {
        self.shared.is_last_copy.load(Relaxed)
    }

    pub fn settle(mut self) {
        self.settled = true;
    }
}

impl Drop for Receipt {
    fn drop(&mut self) {
        if !self.settled {
            self.shared.failed.store(true, Relaxed);
        }
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        if let Some(sender) = self.sender.take().filter(|_| !*self.failed.get_mut()) {
            // A source that does not replay has dropped its end.
            let _ = sender.send(());
        }
    }
}

impl Future for Outcome {
    type Output = bool;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<bool> {
        Pin::new(&mut self.0).poll(context).map(|sent| sent.is_ok())
    }
}

/// A replaying source's unsettled batches, each with the position that it leads up to.
///
/// Positions come out in the order they went in, and none comes out after a failure.
pub struct Ledger<T> {
    entries: VecDeque<(Outcome, usize, T)>,
    bytes: usize,
}

impl<T> Default for Ledger<T> {
    fn default() -> Self {
        Self { entries: VecDeque::new(), bytes: 0 }
    }
}

impl<T> Ledger<T> {
    pub fn push(&mut self, outcome: Outcome, bytes: usize, position: T) {
        let bytes = bytes.max(LIGHTEST_ENTRY);
        self.bytes += bytes;
        self.entries.push_back((outcome, bytes, position));
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The source must wait for its oldest batch before it reads on.
    pub fn is_full(&self) -> bool {
        self.bytes >= FURTHEST_AHEAD
    }

    /// The oldest position, once it is safe. Waits for ever on an empty ledger. Cancel-safe.
    pub async fn next(&mut self) -> Result<T> {
        std::future::poll_fn(|context| self.poll_next(context)).await
    }

    /// The oldest position, if it is safe already.
    pub fn try_next(&mut self) -> Result<Option<T>> {
        // A task that has used up its turn would be told that nothing is ready.
        tokio::task::unconstrained(self.next()).now_or_never().transpose()
    }

    /// Makes a stop save the unsettled batches whose input is gone.
    pub fn mark_last_copies(&self, is_gone: impl Fn(&T) -> bool) {
        let gone = self.entries.iter().filter(|(.., position)| is_gone(position));
        for shared in gone.filter_map(|(outcome, ..)| outcome.1.upgrade()) {
            shared.is_last_copy.store(true, Relaxed);
        }
    }

    fn poll_next(&mut self, context: &mut Context<'_>) -> Poll<Result<T>> {
        let Some((outcome, ..)) = self.entries.front_mut() else { return Poll::Pending };
        let safe = std::task::ready!(Pin::new(outcome).poll(context));
        match self.entries.pop_front() {
            Some((_, bytes, position)) if safe => {
                self.bytes -= bytes;
                Poll::Ready(Ok(position))
            }
            _ => {
                *self = Self::default();
                Poll::Ready(Err(Error::failed(
                    "a channel closed before it had delivered a batch, which will be read again",
                )))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_come_out_in_order_once_every_share_is_settled() {
        let mut ledger = Ledger::default();
        let (first, outcome) = Receipt::new();
        ledger.push(outcome, 1, "first");
        let (second, outcome) = Receipt::new();
        ledger.push(outcome, 1, "second");
        let share = first.share();
        second.settle();
        first.settle();
        assert_eq!(ledger.try_next().unwrap(), None);
        share.settle();
        assert_eq!(ledger.try_next().unwrap(), Some("first"));
        assert_eq!(ledger.try_next().unwrap(), Some("second"));
    }

    #[test]
    fn a_dropped_share_fails_its_batch_and_holds_back_all_later_ones() {
        let mut ledger = Ledger::default();
        for position in 0..2 {
            let (receipt, outcome) = Receipt::new();
            ledger.push(outcome, 1, position);
            if position == 0 {
                drop(receipt.share());
            }
            receipt.settle();
        }
        assert!(ledger.try_next().is_err());
        assert_eq!(ledger.try_next().unwrap(), None);
    }
}
