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
        events: Events,
        context: &Context,
    ) -> (Vec<Events>, Vec<Letter>) {
        let count = events.len();
        let is_slow = count > 1 && self.pace.saturating_mul(count as u32) > WORTH_SHARING;
        let mut parts = match is_slow && *HAS_SECOND_CORE {
            true => vec![events.select(0..count / 2), events.select(count / 2..count)],
            false => vec![events],
        };
        let (front, back) = parts.split_at_mut(1);
        let (mut letters, shared) = thread::scope(|scope| {
            let helper = back.first_mut().and_then(|back| {
                let chain = self.second.get_or_insert_with(|| Chain::start(plans));
                let span = tracing::Span::current();
                let work = move || span.in_scope(|| chain.apply(first, back, context));
                thread::Builder::new().spawn_scoped(scope, work).ok()
            });
            let (started, count) = (Instant::now(), front[0].len().max(1));
            let letters = self.own.apply(first, &mut front[0], context);
            self.pace = started.elapsed() / count as u32;
            (
                letters,
                helper.map(|helper| helper.join().unwrap_or_else(|panic| resume_unwind(panic))),
            )
        });
        // The system may have refused the thread.
        let unshared = || Some(self.own.apply(first, back.first_mut()?, context));
        letters.extend(shared.or_else(unshared).unwrap_or_default());
        (parts, letters)
    }
}
