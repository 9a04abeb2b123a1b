//! The Kafka source.

use std::rc::Rc;

use futures_util::future::LocalBoxFuture;
use millrace_config::{Component, Section};
use millrace_core::dead_letter::Stage;
use millrace_core::event::Events;
use millrace_core::queue::Replay;
use millrace_core::receipt::Outcome;
use millrace_core::source::{Reach, SourcePlan};
use millrace_core::{Outlet, Result};

use crate::client::{Brokers, Settings};
use crate::consumer::{self, Destination, Format, Plan, Stamps, Start, Topics};
use crate::{header_pairs, topic};

pub static KAFKA: Component<Box<dyn SourcePlan>> = Component {
    aliases: &["kafka"],
    classes: &["org.apache.flume.source.kafka.KafkaSource"],
    summary: "Reads Kafka topics in a consumer group, and commits an offset once its event is safe.",
    configure: |section| Some(Box::new(read(section)?)),
};

pub fn read(section: &Section<'_>) -> Option<Plan> {
    let brokers = Brokers::read_for_source(section);
    let topics = read_topics(section);
    let batch_size = section.key("batchSize", "The most events in one batch.").positive(1000);
    for key in ["batchDurationMillis", "backoffSleepIncrement", "maxBackoffSleep"] {
        section.key(key, "Records are passed on as soon as they arrive.").no_effect();
    }
    let help = "Each record is an `AvroFlumeEvent`, with headers and a body.";
    let as_flume_event = section.key("useFlumeEventFormat", help).flag(false);
    let sets_topic = section.key("setTopicHeader", "Puts the topic in a header.").flag(true);
    let topic_header = section.key("topicHeader", "The header for the topic.").text_or("topic");
    let stamps = Stamps { topic_header: sets_topic.then(|| topic_header.into()) };
    let format = Format::new(as_flume_event, Some(stamps), header_pairs(section), Stage::Source);
    let start = Start::read(section, Start::EndOnce);
    let settings = Settings::of_consumer(section, brokers);
    let group = consumer::read_group(section);
    Some(Plan::new(settings, group, topics?, start, format, batch_size))
}

fn read_topics(section: &Section<'_>) -> Option<Topics> {
    let help = "Reads every topic whose whole name matches. It overrides `kafka.topics`.";
    let pattern_key = section.key("kafka.topics.regex", help);
    let pattern = pattern_key.whole_regex("");
    let help = "Keeps the pattern from matching Kafka's own topics.";
    let skips_internal = section.key("kafka.consumer.exclude.internal.topics", help).flag(true);
    let help = "Topics, separated by commas. Flume 1.6 calls it `topic`.";
    let list_key = section.key("kafka.topics", help).also("topic");
    if pattern_key.is_set() {
        list_key.text();
        return Some(Topics::Matching { pattern: pattern?, skips_internal });
    }
    list_key.required().parsed("topics", "", |text| {
        let names = text.split(',').map(str::trim).filter(|name| !name.is_empty());
        let mut names: Vec<String> = names.map(topic::parse).collect::<Result<_, _>>()?;
        names.sort();
        names.dedup();
        if names.is_empty() { Err("it names no topic") } else { Ok(Topics::Listed(names)) }
    })
}

impl SourcePlan for Plan {
    fn run(&self, outlet: Rc<Outlet>) -> LocalBoxFuture<'_, Result<()>> {
        Box::pin(async move { consumer::run(self, &*outlet, &outlet.context).await })
    }

    fn reach(&self) -> Reach {
        Reach::Network
    }

    fn probe(&self) -> LocalBoxFuture<'_, Result<Option<String>>> {
        Box::pin(self.settings.probe(self.topics.listed()))
    }
}

impl Destination for Outlet {
    async fn put(&self, events: Events) -> Result<Outcome> {
        self.send(events, Replay::Possible).await
    }

    fn on_too_far_ahead(&self) {
        self.warn_of_unsettled();
    }
}
