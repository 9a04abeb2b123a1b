//! Lets a source whose interceptors are slow use a second core for them.

use std::panic::resume_unwind;
use std::sync::LazyLock;
use std::thread;
use std::time::{Duration, Instant};

use super::{Chain, InterceptorPlan};
use crate::Context;
use crate::dead_letter::Letter;
use crate::event::Events;

/// A full batch that takes this long is slower than its sink, and repays a thread and a copy.
const WORTH_SHARING: Duration = Duration::from_millis(2);

static HAS_SECOND_CORE: LazyLock<bool> =
    LazyLock::new(|| thread::available_parallelism().is_ok_and(|cores| cores.get() > 1));

pub(crate) struct Crew {
    own: Chain,
    second: Option<Chain>,
    /// What the last batch took for each event.
    pace: Duration,
}

impl Crew {
    pub fn start(plans: &[InterceptorPlan]) -> Self {
        Self { own: Chain::start(plans), second: None, pace: Duration::ZERO }
    }

    /// As [`Chain::apply`]. The events come back in order, as one batch or two.
    pub fn apply(
        &mut self,
        plans: &[InterceptorPlan],
        first: usize,
        mut events: Events,
        context: &Context,
    ) -> (Vec<Events>, Vec<Letter>) {
        let count = events.len();
        let is_slow = count > 1 && self.pace.saturating_mul(count as u32) > WORTH_SHARING;
        if !(is_slow && *HAS_SECOND_CORE) {
            let letters =
                timed(&mut self.pace, &mut events, |all| self.own.apply(first, all, context));
            return (vec![events], letters);
        }
        let (mut front, mut back) = (events.select(0..count / 2), events.select(count / 2..count));
        drop(events);
        let second = self.second.get_or_insert_with(|| Chain::start(plans));
        let span = tracing::Span::current();
        let (mut letters, shared) = thread::scope(|scope| {
            let work = || span.in_scope(|| second.apply(first, &mut back, context));
            let helper = thread::Builder::new().spawn_scoped(scope, work).ok();
            let letters =
                timed(&mut self.pace, &mut front, |half| self.own.apply(first, half, context));
            let shared =
                helper.map(|helper| helper.join().unwrap_or_else(|panic| resume_unwind(panic)));
            (letters, shared)
        });
        // The system may have refused the thread.
        letters.extend(shared.unwrap_or_else(|| self.own.apply(first, &mut back, context)));
        (vec![front, back], letters)
    }
}

fn timed<T>(pace: &mut Duration, events: &mut Events, work: impl FnOnce(&mut Events) -> T) -> T {
    let (started, count) = (Instant::now(), events.len().max(1));
    let result = work(events);
    *pace = started.elapsed() / count as u32;
    result
}
