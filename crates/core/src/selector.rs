//! Channel selectors: which of a source's channels get each event.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;

use millrace_config::{Component, Key, Section};

use crate::event::Events;

/// The first is the default.
pub static SELECTORS: &[&Component<Selector>] = &[&REPLICATING, &MULTIPLEXING, &LOAD_BALANCING];

static REPLICATING: Component<Selector> = Component {
    aliases: &["replicating"],
    classes: &["org.apache.flume.channel.ReplicatingChannelSelector"],
    summary: "Sends every event to all of the source's channels.",
    configure: |section| {
        let key = section.key(
            "optional",
            "Channels that drop events when they stay full, instead of holding up the source.",
        );
        let optional = key.list().into_iter().map(str::to_owned).collect();
        Some(Selector::Replicating { optional })
    },
};

static MULTIPLEXING: Component<Selector> = Component {
    aliases: &["multiplexing"],
    classes: &["org.apache.flume.channel.MultiplexingChannelSelector"],
    summary: "Routes by a header. `mapping.VALUE` and `optional.VALUE` list the channels for one value.",
    configure: |section| {
        let header =
            section.key("header", "The header to route by.").text_or("flume.selector.header");
        let default = own_channels(
            section,
            &section.key("default", "The channels for any other value, or none."),
        );
        if default.is_empty() {
            section.warn(
                "events whose header has no mapping are dropped, as in Flume",
                "set `selector.default`",
            );
        }
        let by_value = |prefix: &str| {
            let values = section.sub(prefix);
            let lists = values.key_names().into_iter().map(|value| {
                (
                    value.to_owned(),
                    own_channels(section, &values.key(value, "The channels for this value.")),
                )
            });
            lists.collect()
        };
        Some(Selector::Multiplexing {
            header,
            default,
            required: by_value("mapping"),
            optional: by_value("optional"),
        })
    },
};

static LOAD_BALANCING: Component<Selector> = Component {
    aliases: &["load_balancing"],
    classes: &["org.apache.flume.channel.LoadBalancingChannelSelector"],
    summary: "Sends each event to one of the source's channels.",
    configure: |section| {
        let key = section.key("policy", "How the channel is picked.");
        Some(Selector::LoadBalancing {
            random: key.choice(&[("round_robin", false), ("random", true)]),
        })
    },
};

fn own_channels(selector: &Section<'_>, key: &Key<'_>) -> Vec<String> {
    let own = selector.parent().peek_list("channels");
    let names = key.list();
    for name in names.iter().filter(|name| !own.contains(name)) {
        key.error(
            format!("`{}` names `{name}`, which this source does not feed", key.name()),
            "add it to the source's `channels`",
        );
    }
    names.into_iter().map(str::to_owned).collect()
}

pub enum Selector {
    Replicating {
        optional: Vec<String>,
    },
    Multiplexing {
        header: String,
        default: Vec<String>,
        required: BTreeMap<String, Vec<String>>,
        optional: BTreeMap<String, Vec<String>>,
    },
    LoadBalancing {
        random: bool,
    },
}

/// The events of one batch that go to one channel.
pub(crate) struct Share {
    pub channel: usize,
    pub required: bool,
    pub events: Arc<Events>,
}

impl Selector {
    pub fn read(source: &Section<'_>) -> Option<Self> {
        let section = source.sub("selector");
        section
            .key("type", "How events are shared among the source's channels.")
            .configure(SELECTORS, &section)
    }

    /// `turn` carries the round robin from one batch to the next.
    pub(crate) fn divide(
        &self,
        events: Events,
        channels: &[Arc<str>],
        turn: &Cell<usize>,
    ) -> Vec<Share> {
        let events = Arc::new(events);
        // For each channel: the rows that it must take, and those that it may.
        let mut rows: Vec<[Vec<usize>; 2]> = vec![Default::default(); channels.len()];
        let place = |name: &String| channels.iter().position(|channel| **channel == **name);
        match self {
            Self::Replicating { optional } => {
                let share = |(channel, name): (usize, &Arc<str>)| Share {
                    channel,
                    required: !optional.iter().any(|other| **other == **name),
                    events: Arc::clone(&events),
                };
                return channels.iter().enumerate().map(share).collect();
            }
            Self::Multiplexing { header, default, required, optional } => {
                let column = events.column(header);
                for row in 0..events.len() {
                    let value = column.and_then(|column| events.text(column.at(row)));
                    let must = value.and_then(|value| required.get(value)).unwrap_or(default);
                    let may = value.and_then(|value| optional.get(value)).into_iter().flatten();
                    must.iter().filter_map(place).for_each(|channel| rows[channel][0].push(row));
                    may.filter(|name| !must.contains(name))
                        .filter_map(place)
                        .for_each(|channel| rows[channel][1].push(row));
                }
            }
            Self::LoadBalancing { random } => {
                for row in 0..events.len() {
                    let pick = if *random { fastrand::usize(..channels.len()) } else { turn.get() };
                    turn.set((pick + 1) % channels.len());
                    rows[pick][0].push(row);
                }
            }
        }
        let mut shares = Vec::new();
        for (channel, [must, may]) in rows.into_iter().enumerate() {
            for (required, rows) in [(true, must), (false, may)] {
                if rows.iter().copied().eq(0..events.len()) {
                    shares.push(Share { channel, required, events: Arc::clone(&events) });
                } else if !rows.is_empty() {
                    shares.push(Share {
                        channel,
                        required,
                        events: Arc::new(events.select(rows.iter().copied())),
                    });
                }
            }
        }
        shares
    }
}
