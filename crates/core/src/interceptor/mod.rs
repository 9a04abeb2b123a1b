//! Interceptors work on a whole batch at a time, and carry nothing from one event to the next.

mod crew;
mod extractor;
mod filter;
mod remove_header;
mod replace;
mod stamps;

use millrace_config::{Component, Section};

pub(crate) use crew::Crew;

use crate::Context;
use crate::dead_letter::{Letter, Stage};
use crate::event::Events;
use crate::metrics::Count;

pub static INTERCEPTORS: &[&Component<InterceptorPlan>] = &[
    &stamps::TIMESTAMP,
    &stamps::HOST,
    &stamps::STATIC,
    &stamps::UUID,
    &extractor::REGEX_EXTRACTOR,
    &filter::REGEX_FILTER,
    &replace::SEARCH_REPLACE,
    &remove_header::REMOVE_HEADER,
];
pub use extractor::SERIALIZERS as EXTRACTOR_SERIALIZERS;

/// Starts the interceptor. Each thread that runs it has its own.
pub type InterceptorPlan = Box<dyn Fn() -> Interceptor + Send + Sync>;
pub type Interceptor = Box<dyn FnMut(&mut Events, &mut Findings) + Send>;

/// What an interceptor wants done besides its changes to the batch.
#[derive(Default)]
pub struct Findings {
    filtered: Vec<usize>,
    /// Rows that it could not handle, each with the cause.
    rejected: Vec<(usize, String)>,
    dropped_headers: usize,
    warning: Option<String>,
}

/// Reads a source's `interceptors` list.
pub fn read_chain(source: &Section<'_>) -> Option<Vec<InterceptorPlan>> {
    let names =
        source.key("interceptors", "The names of the source's interceptors, in order.").names();
    let plans: Vec<_> = names
        .iter()
        .map(|name| {
            let section = source.sub("interceptors").sub(name);
            section
                .key("type", "The kind of interceptor.")
                .required()
                .configure(INTERCEPTORS, &section)
        })
        .collect();
    plans.into_iter().collect()
}

struct Chain(Vec<Interceptor>);

impl Chain {
    pub fn start(plans: &[InterceptorPlan]) -> Self {
        Self(plans.iter().map(|start| start()).collect())
    }

    /// Runs the interceptors from `first` on, and returns the events that they could not handle.
    pub fn apply(&mut self, first: usize, events: &mut Events, context: &Context) -> Vec<Letter> {
        let mut letters = Vec::new();
        for (place, interceptor) in self.0.iter_mut().enumerate().skip(first) {
            let mut findings = Findings::default();
            interceptor(events, &mut findings);
            if let Some(warning) = findings.warning {
                context.metrics.add(Count::DroppedHeaders, findings.dropped_headers);
                context.warn(warning);
            }
            for (row, cause) in findings.rejected {
                letters.push(Letter::of_row(
                    Stage::Interceptor(place),
                    "interceptor_failed",
                    cause,
                    events,
                    row,
                ));
                findings.filtered.push(row);
            }
            if !findings.filtered.is_empty() {
                let mut keep = vec![true; events.len()];
                findings.filtered.iter().for_each(|row| keep[*row] = false);
                events.retain(&keep);
            }
        }
        letters
    }
}
