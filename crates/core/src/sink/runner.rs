//! Feeds a sink from a queue. A put wakes it; a timer only ever ends a pause after a failure.

use std::sync::Arc;

use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::time::{Instant, sleep_until};

use super::{Seat, Sink};
use crate::metrics::Count;
use crate::queue::{Appetite, Queue, Taker};
use crate::{Backoff, Context, Error, Result};

/// Returns once the context is stopped and deliveries have ended, or on a fatal error.
pub async fn run(sink: &dyn Sink, queue: &Arc<Queue>, context: &Context) -> Result<()> {
    run_seated(sink, queue, None, context).await
}

/// As [`run`], for a sink that may belong to a group.
pub async fn run_seated(
    sink: &dyn Sink,
    queue: &Arc<Queue>,
    seat: Option<&Seat>,
    context: &Context,
) -> Result<()> {
    seat.inspect(|seat| seat.sit_down());
    let taker = Taker::new(Arc::clone(queue), Arc::clone(&context.metrics));
    let maintenance = async {
        sink.maintain().await;
        std::future::pending().await
    };
    let result = tokio::select! {
        result = feed(sink, &taker, seat, context) => result,
        result = maintenance => result,
        () = context.abandon.cancelled() => Ok(()),
    };
    result.and(sink.close().await)
}

async fn feed(
    sink: &dyn Sink,
    taker: &Arc<Taker>,
    seat: Option<&Seat>,
    context: &Context,
) -> Result<()> {
    let mut under_way = FuturesUnordered::new();
    let mut backoff = Backoff::default();
    let mut paused_until: Option<Instant> = None;
    let mut stopping = false;
    let mut stop = std::pin::pin!(context.stop.cancelled());
    while !(stopping && under_way.is_empty()) {
        let lanes = if backoff.is_failing() { 1 } else { sink.concurrency() };
        // A trickle gathers behind the delivery that is under way, which saves requests.
        let appetite = Appetite { most: sink.batch_limit(), only_full: !under_way.is_empty() };
        let next_claims = async move {
            if let Some(moment) = paused_until {
                sleep_until(moment).await;
            }
            match seat {
                Some(seat) => seat.take_in_turn(async || taker.take(appetite).await).await,
                None => taker.take(appetite).await,
            }
        };
        tokio::select! {
            biased;
            Some(result) = under_way.next() => match result {
                Ok(()) if backoff.is_failing() => {
                    backoff.reset();
                    paused_until = None;
                    context.metrics.clear_outage();
                    tracing::info!("delivering again");
                }
                Ok(()) => {}
                Err(error @ Error::Fatal(_)) => return Err(error),
                Err(error) => {
                    context.metrics.add(Count::Failures, 1);
                    context.metrics.set_outage(&error);
                    context.warn(format_args!("{error}; will try again"));
                    taker.queue().set_failing();
                    // Deliveries that fail together count as one failure.
                    if paused_until.is_none_or(|moment| moment <= Instant::now()) {
                        paused_until = Some(Instant::now() + backoff.next_pause());
                    }
                }
            },
            () = &mut stop, if !stopping => stopping = true,
            claims = next_claims, if !stopping && under_way.len() < lanes => {
                under_way.push(sink.deliver(claims).inspect(move |result| {
                    seat.inspect(|seat| seat.report(result.is_ok()));
                }));
            }
        }
    }
    Ok(())
}
