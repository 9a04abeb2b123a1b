//! Puts each dead letter back where it was turned away.
//!
//! Every sink gets a private channel in memory, so nothing is shared with a running agent. A letter
//! that is routed to a channel goes to that channel's first sink.

use std::collections::BTreeMap;
use std::sync::Arc;

use millrace_core::channel::{self, Channel, RunningChannel};
use millrace_core::dead_letter::{Letter, Stage};
use millrace_core::event::{Events, Existing, Origin, Rows};
use millrace_core::metrics::Count;
use millrace_core::queue::Replay;
use millrace_core::source::framer::{Framer, Stream};
use millrace_core::{Context, Error, Outlet, Result, Route, Worker};
use millrace_java::Charset;

use crate::plan::{Plan, Planned, Sink, Source};
use crate::supervisor::{self, Role, Surroundings};

pub struct Courier {
    plan: Plan,
    surroundings: Surroundings,
    /// By the name of their sink.
    private: BTreeMap<String, (Arc<Channel>, Context, Worker)>,
    /// Channels that have no sink here, such as a topic, are the destination themselves.
    real: BTreeMap<String, RunningChannel>,
    failed_before_sinks: u64,
}

impl Courier {
    pub fn new(plan: Plan, surroundings: Surroundings) -> Self {
        Self {
            plan,
            surroundings,
            private: BTreeMap::new(),
            real: BTreeMap::new(),
            failed_before_sinks: 0,
        }
    }

    pub fn can_send(&self, letter: &Letter) -> bool {
        let name = letter.component.as_str();
        let is_known = match letter.stage {
            Stage::Source | Stage::Interceptor(_) => self.source(name).is_some(),
            Stage::Channel => self.plan.channels.iter().any(|channel| channel.name() == name),
            Stage::Sink => self.plan.sinks.iter().any(|sink| sink.name() == name),
        };
        if !is_known {
            self.surroundings
                .context(Role::Sink, name)
                .warn(format_args!("the conf has no component `{name}` to take its letters"));
        }
        is_known && letter.event().is_some()
    }

    /// Returns once each letter is delivered, or is a dead letter again.
    pub async fn send(&mut self, letters: &[Letter]) -> Result<()> {
        let stream = |letter: &Letter| letter.origin.map(|(stream, _)| stream);
        let mut outcomes = Vec::new();
        for alike in letters.chunk_by(|a, b| {
            (a.stage, &a.component, &a.charset, stream(a))
                == (b.stage, &b.component, &b.charset, stream(b))
        }) {
            let Letter { stage, component, .. } = &alike[0];
            let outlet = self.outlet(*stage, component)?;
            let first = if let Stage::Interceptor(first) = stage { *first } else { 0 };
            match self.source(component).filter(|_| *stage == Stage::Source) {
                Some(source) => {
                    let framing = source.plan.input.framing();
                    let mut framer = Framer::new(framing.clone());
                    for event in alike.iter().filter_map(Letter::event) {
                        let mut stream = Stream::new(&framing);
                        framer.push(&mut stream, &event.body);
                        framer.finish(&mut stream);
                        let mut framed = framer.take(None);
                        for (name, value) in &event.headers {
                            framed.set_header(&name.as_str().into(), value, Existing::Replace);
                        }
                        outcomes.push(framed.send(&outlet, Replay::Possible).await?);
                    }
                }
                None => {
                    for events in events_of(alike) {
                        outcomes.push(outlet.send_from(first, events, Replay::Possible).await?);
                    }
                }
            }
            self.failed_before_sinks += outlet.context.metrics.get(Count::DeadLetters);
        }
        let all_safe = futures_util::future::join_all(outcomes).await.into_iter().all(|safe| safe);
        if all_safe { Ok(()) } else { Err(Error::failed("a sink stopped before it had delivered")) }
    }

    /// Closes the sinks, and says how many letters failed again.
    pub async fn finish(self) -> Result<u64> {
        let mut failed = self.failed_before_sinks;
        for (_, context, worker) in self.private.values() {
            context.abandon.cancel();
            worker.finished().await;
            failed += context.metrics.get(Count::DeadLetters);
        }
        for running in self.real.into_values() {
            failed += running.channel.context.metrics.get(Count::DeadLetters);
            running.close().await?;
        }
        self.surroundings.alarm.cause().map_or(Ok(failed), |cause| Err(Error::failed(cause)))
    }

    fn source(&self, name: &str) -> Option<&Planned<Source>> {
        self.plan.sources.iter().find(|source| source.name() == name)
    }

    fn outlet(&mut self, stage: Stage, name: &str) -> Result<Outlet> {
        let (route, channels) = match (stage, self.source(name).cloned()) {
            (Stage::Sink, _) => (
                Arc::new(Route::direct()),
                self.before_sink(name).transpose()?.into_iter().collect(),
            ),
            (Stage::Source | Stage::Interceptor(_), Some(source)) => {
                let channels = source.outline.channels.iter().map(|channel| self.channel(channel));
                (source.plan.route, channels.collect::<Result<_>>()?)
            }
            _ => (Arc::new(Route::direct()), vec![self.channel(name)?]),
        };
        Ok(Outlet::new(self.surroundings.context(Role::Source, name), route, channels))
    }

    fn channel(&mut self, name: &str) -> Result<Arc<Channel>> {
        let is_first = |sink: &&Planned<Sink>| {
            sink.uses(name) && sink.plan.seat.as_ref().is_none_or(|seat| seat.is_first())
        };
        let sink = self.plan.sinks.iter().find(is_first).map(|sink| sink.name().to_owned());
        if let Some(channel) = sink.and_then(|sink| self.before_sink(&sink)) {
            return channel;
        }
        if !self.real.contains_key(name) {
            let stores = self
                .plan
                .channels
                .iter()
                .find(|channel| channel.name() == name && channel.plan.store.is_some());
            let plan = stores
                .ok_or_else(|| Error::failed(format_args!("no sink drains channel {name}")))?;
            let context = self.surroundings.context(Role::Channel, name);
            // Only its writing side is wanted.
            context.stop.cancel();
            self.real
                .insert(name.to_owned(), RunningChannel::open(Arc::clone(&plan.plan), context)?);
        }
        Ok(Arc::clone(&self.real[name].channel))
    }

    fn before_sink(&mut self, name: &str) -> Option<Result<Arc<Channel>>> {
        if !self.private.contains_key(name) {
            let sink = self.plan.sinks.iter().find(|sink| sink.name() == name)?;
            // Named as in the conf, for the selectors.
            let context = self.surroundings.context(Role::Channel, sink.outline.channels.first()?);
            let channel = Channel::new(Arc::new(channel::in_memory(usize::MAX)), context);
            let context = self.surroundings.context(Role::Sink, name);
            let alone = Sink { seat: None, ..sink.plan.clone() };
            let drained = Arc::clone(&channel);
            let work =
                async move |context: &Context| supervisor::run_sink(alone, drained, context).await;
            match Worker::spawn_isolated(&context, work) {
                Ok(worker) => self.private.insert(name.to_owned(), (channel, context, worker)),
                Err(error) => return Some(Err(error)),
            };
        }
        Some(Ok(Arc::clone(&self.private[name].0)))
    }
}

/// The letters share a charset, and a stream if they have one.
fn events_of(letters: &[Letter]) -> Vec<Events> {
    let mut rows = Rows::default();
    letters.iter().filter_map(Letter::event).for_each(|event| rows.push_event(&event));
    let (mut batches, mut origins) =
        (rows.finish(), letters.iter().filter_map(|letter| letter.origin));
    for events in &mut batches {
        if let Some(charset) = letters[0].charset.as_deref().and_then(Charset::for_name) {
            events.declare_charset(charset);
        }
        if let Some((stream, _)) = letters[0].origin {
            let offsets = origins.by_ref().take(events.len()).map(|(_, offset)| offset).collect();
            events.set_origin(Origin { stream, offsets });
        }
    }
    batches
}
