//! What is wrong with an agent as a whole, though each of its components is sound.

use std::collections::HashMap;

use millrace_config::{Key, Section, Wiring};

use super::Plan;

const BATCH_KEYS: [&str; 5] =
    ["batchSize", "batch-size", "flumeBatchSize", "hdfs.batchSize", "sink.batchSize"];

pub fn give(agent: &Section<'_>, wiring: &Wiring<'_>, plan: &Plan) {
    if wiring.sources.is_empty() && wiring.sinks.is_empty() {
        agent.sub("channels").error(
            format!("agent `{}` has nothing to run", agent.path()),
            "give it a channel, and a source or a sink that uses it",
        );
    }
    let mut users_of_folders = HashMap::new();
    for (name, section) in &wiring.channels {
        let Some(channel) = plan.channels.iter().find(|channel| channel.name() == *name) else {
            continue;
        };
        let mut sinks = wiring.sinks.iter().filter(|sink| sink.channel == *name).peekable();
        // A store without bounds is a broker, which others drain.
        let fills = channel.plan.store.as_ref().is_none_or(|store| store.capacity < u64::MAX);
        if sinks.peek().is_none() && fills {
            section.warn(
                format!("no sink drains channel `{name}`, so its sources will stall when it fills"),
                "connect a sink, or take the channel off its sources",
            );
        }
        let most = channel.plan.transaction_capacity;
        for sink in sinks {
            if let Some(key) = large_batch(&sink.section, most) {
                key.warn(
                    format!("`{}` is lowered to {most}, the `transactionCapacity` of channel `{name}`; Flume would fail", key.name()),
                    "raise `transactionCapacity`",
                );
            }
        }
        let sources = wiring.sources.iter().filter(|source| source.channels.contains(name));
        for key in sources.filter_map(|source| large_batch(&source.section, most)) {
            key.differs(format!(
                "Flume would fail, since this is over the `transactionCapacity` of channel `{name}`"
            ));
        }
        for folder in channel.plan.log_folders() {
            if let Some(other) = users_of_folders.insert(folder, name) {
                section.error(
                    format!(
                        "channels `{other}` and `{name}` both keep their events in {}",
                        folder.display()
                    ),
                    "give each its own `dataDirs` and `checkpointDir`",
                );
            }
        }
    }
    let is_foreign = |key: &&str| agent.peek(key).is_some_and(|value| !value.is_ascii());
    if let Some(key) = agent.key_names().into_iter().find(is_foreign) {
        agent.key(key, "").differs("the conf is read as UTF-8, or as `-Dfile.encoding` says; Flume 1.11 reads it as ISO-8859-1");
    }
}

fn large_batch<'a>(component: &Section<'a>, most: usize) -> Option<Key<'a>> {
    let size = |key: &str| component.peek(key).and_then(|size| size.parse::<usize>().ok());
    BATCH_KEYS.into_iter().find(|key| size(key) > Some(most)).map(|key| component.key(key, ""))
}
