//! Sources that make events up, for trials and load tests.

use std::ops::Range;
use std::rc::Rc;
use std::time::{Duration, Instant};

use futures_util::future::LocalBoxFuture;
use millrace_config::{Component, Section};
use millrace_core::event::{Events, Span};
use millrace_core::queue::Replay;
use millrace_core::source::{Reach, SourcePlan};
use millrace_core::{Outlet, Result};

const MOST_EVENTS_IN_A_BATCH: u64 = 1000;
const LARGEST_BATCH_BYTES: u64 = 256 << 10;
const LARGEST_EVENT_BYTES: u64 = 64 << 20;
/// A rate is spread over this many batches in each second.
const STEPS_PER_SECOND: u64 = 100;

pub(crate) static SEQUENCE: Component<Box<dyn SourcePlan>> = Component {
    aliases: &["seq"],
    classes: &["org.apache.flume.source.SequenceGeneratorSource"],
    summary: "Counts from 0, with one number in each event.",
    configure: |source| {
        source.key("batchSize", "Events are made in batches of a fitting size.").no_effect();
        let total = source.key("totalEvents", "It ends after this many events.").integer(i64::MAX);
        Some(Box::new(Generator { body_size: None, total: total.max(0) as u64, per_second: 0 }))
    },
};

pub(crate) static STRESS: Component<Box<dyn SourcePlan>> = Component {
    aliases: &[],
    classes: &["org.apache.flume.source.StressSource"],
    summary: "Makes events of one size, as fast as they are taken.",
    configure: configure_stress,
};

fn configure_stress(source: &Section<'_>) -> Option<Box<dyn SourcePlan>> {
    let key = source.key("size", "Each body has this many bytes.");
    let size = key.number(500);
    if size > LARGEST_EVENT_BYTES {
        key.error(format!("`{}` is too large", key.name()), "keep it within 64 MiB");
    }
    let bound = |name, help| u64::try_from(source.key(name, help).integer(-1)).unwrap_or(u64::MAX);
    let total = bound("maxTotalEvents", "It ends after this many events.");
    let successful = bound("maxSuccessfulEvents", "It ends with the batch that reaches this many.");
    let batch =
        source.key("batchSize", "`maxSuccessfulEvents` is rounded up to a multiple of this.");
    let total = total
        .min(successful.checked_next_multiple_of(batch.positive(1) as u64).unwrap_or(u64::MAX));
    let rate = source.key("maxEventsPerSecond", "With 0, there is no limit.").integer(0);
    Some(Box::new(Generator {
        body_size: Some(size as usize),
        total,
        per_second: rate.max(0) as u64,
    }))
}

struct Generator {
    /// With `None`, each body is its own number.
    body_size: Option<usize>,
    total: u64,
    per_second: u64,
}

impl SourcePlan for Generator {
    fn run(&self, outlet: Rc<Outlet>) -> LocalBoxFuture<'_, Result<()>> {
        Box::pin(async move {
            let (context, mut made, mut due) = (&outlet.context, 0, Instant::now());
            while made < self.total && !context.stop.is_cancelled() {
                let count = self.batch_size().min(self.total - made);
                outlet.send(self.make(made..made + count), Replay::Impossible).await?;
                made += count;
                if self.per_second > 0 {
                    // After a wait for room, it catches up by one second at most.
                    let now = Instant::now();
                    due = due.max(now.checked_sub(Duration::from_secs(1)).unwrap_or(now));
                    due += Duration::from_secs_f64(count as f64 / self.per_second as f64);
                    context.pause(due.saturating_duration_since(now)).await;
                }
                tokio::task::coop::consume_budget().await;
            }
            Ok(())
        })
    }

    fn reach(&self) -> Reach {
        Reach::ReadOnly
    }

    fn probe(&self) -> LocalBoxFuture<'_, Result<Option<String>>> {
        Box::pin(async { Ok(None) })
    }
}

impl Generator {
    fn batch_size(&self) -> u64 {
        let by_bytes = LARGEST_BATCH_BYTES / self.body_size.unwrap_or(0).max(1) as u64;
        let by_rate =
            if self.per_second > 0 { self.per_second / STEPS_PER_SECOND } else { u64::MAX };
        by_bytes.min(by_rate).clamp(1, MOST_EVENTS_IN_A_BATCH)
    }

    fn make(&self, numbers: Range<u64>) -> Events {
        let (mut text, mut digits) = (String::new(), itoa::Buffer::new());
        // Each event has bytes of its own, so that it weighs on a channel as a real one does.
        let filler = self.body_size.map(|size| "\x7f".repeat(size));
        let bodies = numbers.map(|number| {
            let start = text.len();
            text.push_str(filler.as_deref().unwrap_or_else(|| digits.format(number)));
            Span::new(start..text.len())
        });
        let bodies = bodies.collect();
        Events::from_text(text, bodies)
    }
}
