//! Which sources feed which channels, and which sinks drain them.
//!
//! What Flume would drop is dropped here too, each with a warning that says why.

use std::collections::BTreeSet;

use crate::Section;

pub struct SourceWiring<'a> {
    pub name: &'a str,
    pub section: Section<'a>,
    pub channels: Vec<&'a str>,
}

pub struct SinkWiring<'a> {
    pub name: &'a str,
    pub section: Section<'a>,
    pub channel: &'a str,
}

pub struct Wiring<'a> {
    pub sources: Vec<SourceWiring<'a>>,
    pub channels: Vec<(&'a str, Section<'a>)>,
    pub sinks: Vec<SinkWiring<'a>>,
}

impl<'a> Wiring<'a> {
    pub fn read(agent: &Section<'a>) -> Self {
        let mut channels = listed(agent, "channels");
        let known: BTreeSet<&str> = channels.iter().map(|(name, _)| *name).collect();
        let sources: Vec<_> = listed(agent, "sources")
            .into_iter()
            .filter_map(|(name, section)| wire_source(name, section, &known))
            .collect();
        let sinks: Vec<_> = listed(agent, "sinks")
            .into_iter()
            .filter_map(|(name, section)| wire_sink(name, section, &known))
            .collect();

        let fed: BTreeSet<&str> =
            sources.iter().flat_map(|source| source.channels.clone()).collect();
        let drained: BTreeSet<&str> = sinks.iter().map(|sink| sink.channel).collect();
        channels.retain(|(name, section)| {
            let connected = fed.contains(name) || drained.contains(name);
            if !connected {
                drop_component(
                    section,
                    "no source or sink uses it",
                    "connect it, or take it off the list",
                );
            }
            connected
        });
        Self { sources, channels, sinks }
    }
}

/// The components of one kind that have a type, each once, in the order of their list.
fn listed<'a>(agent: &Section<'a>, kind: &str) -> Vec<(&'a str, Section<'a>)> {
    let mut seen = BTreeSet::new();
    let mut components = Vec::new();
    for name in agent.key(kind, "The names of the agent's components of this kind.").names() {
        let section = agent.sub(kind).sub(name);
        if !seen.insert(name) {
            continue;
        }
        if section.peek("type").is_some() {
            components.push((name, section));
        } else {
            drop_component(&section, "it has no type", &format!("add `{}.type`", section.path()));
        }
    }
    components
}

fn wire_source<'a>(
    name: &'a str,
    section: Section<'a>,
    known: &BTreeSet<&str>,
) -> Option<SourceWiring<'a>> {
    let key = section.key("channels", "The channels that the source feeds.");
    let mut channels = Vec::new();
    for channel in key.names() {
        if !known.contains(channel) {
            key.warn(
                format!("source `{name}` names `{channel}`, which is no channel of this agent"),
                channel_fix(&section, known),
            );
        } else if !channels.contains(&channel) {
            channels.push(channel);
        }
    }
    if channels.is_empty() {
        let fix = match section.peek("channel") {
            Some(_) => "a source's key is `channels`, with an s".to_owned(),
            None => format!("set `{}.channels`", section.path()),
        };
        drop_component(&section, "it has no channel", &fix);
        return None;
    }
    Some(SourceWiring { name, section, channels })
}

fn wire_sink<'a>(
    name: &'a str,
    section: Section<'a>,
    known: &BTreeSet<&str>,
) -> Option<SinkWiring<'a>> {
    let (cause, fix) = match section.key("channel", "The one channel that the sink drains.").text()
    {
        Some(channel) if known.contains(channel) => {
            return Some(SinkWiring { name, section, channel });
        }
        Some(channel) => {
            (format!("`{channel}` is no channel of this agent"), channel_fix(&section, known))
        }
        None if section.peek("channels").is_some() => {
            ("it has no channel".to_owned(), "a sink's key is `channel`, without an s".to_owned())
        }
        None => ("it has no channel".to_owned(), format!("set `{}.channel`", section.path())),
    };
    drop_component(&section, &cause, &fix);
    None
}

fn channel_fix(section: &Section<'_>, known: &BTreeSet<&str>) -> String {
    const MOST_NAMED: usize = 10;
    let names: Vec<&str> = known.iter().take(MOST_NAMED).copied().collect();
    format!(
        "use a channel that is listed in `{}.channels` and has a type: [{}]",
        section.agent().path(),
        names.join(" ")
    )
}

fn drop_component(section: &Section<'_>, cause: &str, fix: &str) {
    section.warn(format!("`{}` is dropped, as in Flume: {cause}", section.path()), fix);
    section.discard();
}
