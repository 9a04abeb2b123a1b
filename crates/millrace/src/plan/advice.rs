//! What is wrong with an agent as a whole, though each of its components is sound.

use millrace_config::{Section, Wiring};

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
        for sink in sinks {
            warn_of_large_batch(&sink.section, name, channel.plan.transaction_capacity);
        }
    }
}

fn warn_of_large_batch(sink: &Section<'_>, channel: &str, most: usize) {
    for key in BATCH_KEYS {
        let size = sink.peek(key).and_then(|size| size.parse::<usize>().ok());
        if size.is_some_and(|size| size > most) {
            let key = sink.key(key, "");
            key.warn(
                format!("`{}` is lowered to {most}, the `transactionCapacity` of channel `{channel}`; Flume would fail", key.name()),
                "raise `transactionCapacity`",
            );
        }
    }
}
