//! Seats the sinks of each sink group.

use std::collections::{BTreeMap, BTreeSet};

use millrace_config::{Section, Wiring};
use millrace_core::sink::PROCESSORS;

use super::{Planned, Sink, fingerprint_of};

pub fn seat_sinks(agent: &Section<'_>, wiring: &Wiring<'_>, sinks: &mut [Planned<Sink>]) {
    let (mut groups, mut grouped) = (BTreeSet::new(), BTreeSet::new());
    for name in agent.key("sinkgroups", "The names of the agent's sink groups.").list() {
        if !groups.insert(name) {
            continue;
        }
        let group = agent.sub("sinkgroups").sub(name);
        let key = group.key("sinks", "The sinks of the group.");
        let mut by_channel: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for member in key.list() {
            let cause = match wiring.sinks.iter().find(|sink| sink.name == member) {
                Some(sink) if grouped.insert(member) => {
                    by_channel.entry(sink.channel).or_default().push(member);
                    continue;
                }
                Some(_) => "it is in a group already",
                None => "it is no sink of this agent",
            };
            let message = format!("`{member}` is left out of group `{name}`, as in Flume: {cause}");
            key.warn(message, "take it off the list");
        }
        if by_channel.is_empty() {
            let message = format!("`{}` is dropped, as in Flume: it has no sinks", group.path());
            group.warn(message, format!("set `{}.sinks`", group.path()));
            group.discard();
            continue;
        }
        if by_channel.len() > 1 {
            key.differs(
                "these sinks drain different channels, and only those of one channel take turns",
            );
        }
        let section = group.sub("processor");
        let kind = section.key("type", "How the sinks take turns.");
        let Some(processor) = kind.configure(PROCESSORS, &section) else { continue };
        for members in by_channel.into_values() {
            // Seats belong together, so a change to one member restarts them all.
            let seated = sinks.iter().filter(|sink| members.contains(&sink.name()));
            let parts: Vec<u64> = seated.map(|sink| sink.fingerprint).collect();
            let fingerprint = fingerprint_of((group.fingerprint(), parts));
            for (member, seat) in processor.seat(members) {
                if let Some(sink) = sinks.iter_mut().find(|sink| sink.name() == member) {
                    (sink.plan.seat, sink.fingerprint) = (Some(seat), fingerprint);
                }
            }
        }
    }
}
