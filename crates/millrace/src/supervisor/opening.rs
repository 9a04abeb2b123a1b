//! Tells a component that cannot start from one that fails later, so that a reload can be undone.

use std::pin::pin;
use std::task::Poll;
use std::time::Duration;

use millrace_core::{Context, Error, Result};
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::time::{Instant, timeout_at};

/// A component that fails after this long rings the alarm instead.
const PATIENCE: Duration = Duration::from_secs(5);

type Refusal = (Context, Error);

/// Goes with each component that one plan starts.
#[derive(Clone)]
pub struct Opening(UnboundedSender<Refusal>);

pub struct Refusals(UnboundedReceiver<Refusal>);

impl Opening {
    pub fn new() -> (Self, Refusals) {
        let (sender, receiver) = mpsc::unbounded_channel();
        (Self(sender), Refusals(receiver))
    }

    /// Components load their keys and take their locks before they first wait for anything.
    pub async fn run(
        self,
        context: &Context,
        work: impl Future<Output = Result<()>>,
    ) -> Result<()> {
        let mut work = pin!(work);
        match std::future::poll_fn(|waker| Poll::Ready(work.as_mut().poll(waker))).await {
            Poll::Ready(Ok(())) => Ok(()),
            Poll::Ready(Err(error)) => {
                self.0.send((context.clone(), error)).map_err(|unheard| unheard.0.1)
            }
            Poll::Pending => {
                drop(self);
                work.await
            }
        }
    }
}

impl Refusals {
    /// Waits for every opening.
    pub async fn collect(mut self) -> Vec<Refusal> {
        let (deadline, mut refusals) = (Instant::now() + PATIENCE, Vec::new());
        while let Ok(Some(refusal)) = timeout_at(deadline, self.0.recv()).await {
            refusals.push(refusal);
        }
        // From here on a refusal goes back to its sender, so none is lost in between.
        self.0.close();
        refusals.extend(std::iter::from_fn(|| self.0.try_recv().ok()));
        refusals
    }
}
