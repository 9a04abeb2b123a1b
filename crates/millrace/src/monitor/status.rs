//! Whether each component, and so the agent, is well. Serialized, this is `/health` and `/status`.

use std::collections::BTreeMap;
use std::time::Duration;

use millrace_core::metrics::{Count, Problem};
use millrace_core::now_millis;
use serde::{Deserialize, Serialize};

use super::watcher::{Observed, Watcher};
use crate::plan::Outline;
use crate::secrets;
use crate::supervisor::Role;

/// A component is flowing if it has moved an event within this many seconds.
const RECENT: usize = 10;
const WITHHELD: &str = "see the agent's log";
const MISHAPS: [(&str, Count); 7] = [
    ("failures", Count::Failures),
    ("restarts", Count::Restarts),
    ("dead letters", Count::DeadLetters),
    ("dropped headers", Count::DroppedHeaders),
    ("dropped events", Count::DroppedEvents),
    ("split events", Count::SplitEvents),
    ("damaged records", Count::DamagedRecords),
];

/// The agent is in the last of these that any component is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// No component runs yet, or any more.
    Starting,
    Idle,
    Flowing,
    /// A sink or a channel fails, but events have not yet waited too long.
    Retrying,
    /// A source cannot read.
    Failing,
    Stalled,
}

impl State {
    pub fn is_healthy(self) -> bool {
        self < Self::Failing
    }
}

#[derive(Serialize, Deserialize)]
pub struct Health {
    pub state: State,
    pub problems: Vec<String>,
}

#[derive(Serialize)]
pub struct Status {
    agent: String,
    version: &'static str,
    #[serde(flatten)]
    pub health: Health,
    components: Vec<Component>,
}

#[derive(Serialize)]
struct Component {
    role: &'static str,
    #[serde(flatten)]
    outline: Outline,
    state: State,
    events: u64,
    rates: Vec<f64>,
    size: Option<u64>,
    capacity: Option<u64>,
    lag_bytes: u64,
    /// The counts that are not zero.
    mishaps: BTreeMap<&'static str, u64>,
    last_error: Option<LastError>,
}

#[derive(Serialize)]
struct LastError {
    message: String,
    seconds_ago: i64,
}

pub fn state_of(seen: &Observed, patience: Duration) -> State {
    let has_moved = seen.events_now() > seen.events
        || seen.rates.iter().rev().take(RECENT).any(|rate| *rate > 0.0);
    match seen.member.metrics.outage() {
        _ if seen.waiting() >= patience => State::Stalled,
        Some(_) if seen.member.role == Role::Source => State::Failing,
        Some(_) => State::Retrying,
        None if has_moved => State::Flowing,
        None => State::Idle,
    }
}

impl Status {
    pub fn new(watcher: &Watcher, shows_errors: bool) -> Self {
        let shown = |problem: &Problem| {
            if shows_errors { secrets::hide(&problem.message) } else { WITHHELD.to_owned() }
        };
        let (mut problems, mut components) = (Vec::new(), Vec::new());
        for seen in watcher.look() {
            let (member, state) = (&seen.member, state_of(&seen, watcher.patience));
            let title = format!("{} {}", member.role.name(), member.outline.name);
            if state == State::Stalled {
                let (size, seconds) = (seen.size().unwrap_or(0), seen.waiting().as_secs());
                problems.push(format!(
                    "{title} holds {size} event(s), and has passed none on for {seconds} s"
                ));
            }
            problems.extend(
                member.metrics.outage().map(|outage| format!("{title} fails: {}", shown(&outage))),
            );
            let mishaps = MISHAPS.into_iter().map(|(name, count)| (name, seen.count(count)));
            components.push(Component {
                role: member.role.name(),
                outline: Outline {
                    type_name: secrets::hide(&member.outline.type_name),
                    ..member.outline.clone()
                },
                state,
                events: seen.events_now(),
                rates: seen.rates.iter().map(|rate| (rate * 10.0).round() / 10.0).collect(),
                size: seen.size(),
                capacity: seen.capacity(),
                lag_bytes: seen.count(Count::LagBytes),
                mishaps: mishaps.filter(|(_, count)| *count > 0).collect(),
                last_error: member.metrics.last_problem().map(|problem| LastError {
                    message: shown(&problem),
                    seconds_ago: (now_millis() - problem.at_millis).max(0) / 1000,
                }),
            });
        }
        let state =
            components.iter().map(|component| component.state).max().unwrap_or(State::Starting);
        let (agent, version) = (watcher.agent.clone(), env!("CARGO_PKG_VERSION"));
        Self { agent, version, health: Health { state, problems }, components }
    }
}
