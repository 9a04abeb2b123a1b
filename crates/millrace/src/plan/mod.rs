//! An agent as its conf describes it. Making a plan opens no file, port or process.

mod advice;
mod groups;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::sync::Arc;

use millrace_config::{Component, Diagnostic, Environment, Properties, Reader, Section, Wiring};
use millrace_core::Route;
use millrace_core::channel::ChannelPlan;
use millrace_core::sink::{Seat, SinkPlan};
use millrace_core::source::SourcePlan;
use serde::Serialize;

use crate::{catalogue, filters};

#[derive(Clone)]
pub struct Plan {
    pub agent: String,
    pub sources: Vec<Planned<Source>>,
    pub channels: Vec<Planned<Arc<ChannelPlan>>>,
    pub sinks: Vec<Planned<Sink>>,
}

#[derive(Clone)]
pub struct Planned<T> {
    pub outline: Outline,
    /// Changes when the component, or anything that it holds on to, must be restarted.
    pub fingerprint: u64,
    pub plan: T,
}

/// What can be said of a component even if it cannot run.
#[derive(Clone, Serialize)]
pub struct Outline {
    pub name: String,
    #[serde(rename = "type")]
    pub type_name: String,
    /// Those that a source feeds, or the one that a sink drains.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub channels: Vec<String>,
}

#[derive(Clone)]
pub struct Source {
    pub input: Arc<dyn SourcePlan>,
    pub route: Arc<Route>,
}

#[derive(Clone)]
pub struct Sink {
    pub output: Arc<dyn SinkPlan>,
    pub seat: Option<Seat>,
}

#[derive(Default, Serialize)]
pub struct Outlines {
    pub sources: Vec<Outline>,
    pub channels: Vec<Outline>,
    pub sinks: Vec<Outline>,
}

/// There is a plan unless one of the diagnostics is an error.
pub fn read(
    properties: &Properties,
    environment: &Environment,
    agent: &str,
) -> (Option<Plan>, Vec<Diagnostic>) {
    read_outlined(properties, environment, agent, &mut Outlines::default())
}

pub fn read_outlined(
    properties: &Properties,
    environment: &Environment,
    agent: &str,
    outlines: &mut Outlines,
) -> (Option<Plan>, Vec<Diagnostic>) {
    let reader = Reader::new(properties, environment);
    let plan = read_agent(&reader.section(agent), outlines);
    let diagnostics = reader.finish(agent);
    (Some(plan).filter(|_| !diagnostics.iter().any(Diagnostic::is_error)), diagnostics)
}

fn read_agent(agent: &Section<'_>, outlines: &mut Outlines) -> Plan {
    // They have been applied already. This declares their keys and reports their faults.
    filters::read(agent);
    let wiring = Wiring::read(agent);
    let (sources, channels, sinks) =
        (catalogue::sources(), catalogue::channels(), catalogue::sinks());
    let mut plan = Plan {
        agent: agent.path().to_owned(),
        sources: Vec::new(),
        channels: Vec::new(),
        sinks: Vec::new(),
    };
    for (name, section) in &wiring.channels {
        let found = configure(name, section, &[], &channels, &mut outlines.channels);
        plan.channels.extend(found.map(|found| found.map(Arc::new)));
    }
    for source in &wiring.sources {
        let route = Route::read(&source.section);
        let outlines = &mut outlines.sources;
        let found = configure(source.name, &source.section, &source.channels, &sources, outlines);
        plan.sources.extend(found.zip(route).map(|(found, route)| {
            found.map(|input| Source { input: input.into(), route: Arc::new(route) })
        }));
    }
    if wiring.sources.is_empty() {
        // With nothing to ship, the dropped sources are what must be mended, so their types count.
        for name in agent.peek_list("sources") {
            agent.sub("sources").sub(name).key("type", "").component(&sources);
        }
    }
    for sink in &wiring.sinks {
        let found =
            configure(sink.name, &sink.section, &[sink.channel], &sinks, &mut outlines.sinks);
        let seatless = |output: Box<dyn SinkPlan>| Sink { output: output.into(), seat: None };
        plan.sinks.extend(found.map(|found| found.map(seatless)));
    }
    groups::seat_sinks(agent, &wiring, &mut plan.sinks);
    advice::give(agent, &wiring, &plan);
    plan
}

fn configure<T>(
    name: &str,
    section: &Section<'_>,
    channels: &[&str],
    known: &[&Component<T>],
    outlines: &mut Vec<Outline>,
) -> Option<Planned<T>> {
    let outline = Outline {
        name: name.to_owned(),
        type_name: section.peek("type").unwrap_or_default().to_owned(),
        channels: channels.iter().map(|channel| (*channel).to_owned()).collect(),
    };
    outlines.push(outline.clone());
    let plan =
        section.key("type", "The kind of component.").required().configure(known, section)?;
    let of_channel = |name: &&str| section.agent().sub("channels").sub(name).fingerprint();
    let held: Vec<u64> = channels.iter().map(of_channel).collect();
    Some(Planned { outline, fingerprint: fingerprint_of((section.fingerprint(), held)), plan })
}

fn fingerprint_of(parts: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    parts.hash(&mut hasher);
    hasher.finish()
}

impl<T> Planned<T> {
    fn map<U>(self, change: impl FnOnce(T) -> U) -> Planned<U> {
        Planned { outline: self.outline, fingerprint: self.fingerprint, plan: change(self.plan) }
    }

    pub fn name(&self) -> &str {
        &self.outline.name
    }

    pub fn uses(&self, channel: &str) -> bool {
        self.outline.channels.iter().any(|name| name == channel)
    }
}

pub fn no_such_agent(file: &Path, name: Option<&str>, agents: &[&str]) -> Diagnostic {
    const MOST_NAMED: usize = 20;
    let file = file.display();
    let message = match name {
        _ if agents.is_empty() => format!("{file} describes no agent"),
        Some(name) => format!("{file} has no agent called `{name}`"),
        None => format!("{file} has more than one agent"),
    };
    let fix = match agents {
        [] => "an agent lists its components, as in `a1.sources = r1`".to_owned(),
        _ => format!("pass -n with one of: {}", agents[..agents.len().min(MOST_NAMED)].join(", ")),
    };
    Diagnostic::error(None, message).with_fix(fix)
}
