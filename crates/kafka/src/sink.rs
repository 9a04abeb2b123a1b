//! The Kafka sink.

use std::ops::Range;
use std::sync::Arc;

use futures_util::future::LocalBoxFuture;
use millrace_config::{Component, Section};
use millrace_core::dead_letter::Stage;
use millrace_core::event::Events;
use millrace_core::sink::{Render, Sink, SinkPlan};
use millrace_core::{Context, Result};
use millrace_java::Escapes;
use serde_json::{Map, Value, json};

use crate::client::{Brokers, Settings};
use crate::producer::{Layout, Plan, Publisher, Topic};
use crate::{header_pairs, topic};

pub static KAFKA: Component<Box<dyn SinkPlan>> = Component {
    aliases: &["kafka"],
    classes: &["org.apache.flume.sink.kafka.KafkaSink"],
    summary: "Writes events to Kafka. The `key` header becomes the record's key.",
    configure: |section| Some(Box::new(KafkaSink(Arc::new(read(section)?)))),
};

pub fn read(section: &Section<'_>) -> Option<Plan> {
    let brokers = Brokers::read(section);
    let help = "Lets `topicHeader` choose the topic, and expands the escapes in `kafka.topic`.";
    let may_route = section.key("allowTopicOverride", help).flag(true);
    let topic = read_topic(section, may_route);
    let topic_header =
        section.key("topicHeader", "The header that overrides `kafka.topic`.").text_or("topic");
    let help = "The most events in one delivery. Flume 1.6 calls it `batchSize`.";
    let batch_size = section.key("flumeBatchSize", help).also("batchSize").positive(100);
    let help = "Sends the headers with the body, as an `AvroFlumeEvent`.";
    let as_flume_event = section.key("useFlumeEventFormat", help).flag(false);
    let help = "The header that holds the record's time, in milliseconds.";
    let timestamp_header = section.key("timestampHeader", help).text().map(str::to_owned);
    let is_valid = topic.is_some();
    let layout = Layout {
        topic_header: may_route.then_some(topic_header),
        timestamp_header,
        headers: header_pairs(section),
        ..Layout::read(section, topic.unwrap_or(Topic::Fixed(String::new())), as_flume_event)
    };
    let settings = Settings::of_producer(section, brokers);
    if ["kafka.producer.acks", "requiredAcks"].iter().all(|key| section.peek(key).is_none()) {
        section.differs(
            "the sink waits for all in-sync replicas, where Flume waits for the leader alone and loses events when it fails; `kafka.producer.acks = 1` does as Flume does",
        );
    }
    is_valid.then_some(Plan { settings, layout, batch_size, stage: Stage::Sink })
}

fn read_topic(section: &Section<'_>, expands: bool) -> Option<Topic> {
    let help = "The topic, with escapes such as `%{header}`. Flume 1.6 calls it `topic`.";
    section.key("kafka.topic", help).also("topic").parsed("topic", "default-flume-topic", |text| {
        if expands && text.contains('%') {
            let escapes = Escapes::parse(text).map_err(|error| error.to_string())?;
            return Ok(Topic::Escaped(escapes, section.environment().zone()));
        }
        topic::parse(text).map(Topic::Fixed).map_err(str::to_owned)
    })
}

#[derive(Clone)]
struct KafkaSink(Arc<Plan>);

impl SinkPlan for KafkaSink {
    fn open(&self, context: &Context) -> Result<Box<dyn Sink>> {
        Ok(Box::new(Publisher::open(&self.0, context)?))
    }

    fn renderer(&self) -> Box<dyn Render> {
        Box::new(self.clone())
    }

    fn probe(&self) -> LocalBoxFuture<'_, Result<Option<String>>> {
        Box::pin(self.0.probe())
    }
}

impl Render for KafkaSink {
    fn render(&mut self, events: &Events, rows: Range<usize>, out: &mut Vec<u8>) {
        let layout = &self.0.layout;
        let mut records = layout.over(events);
        for row in rows {
            let shown = match records.at(row) {
                Ok(record) => {
                    let body = events.body_text(row);
                    let value = match layout.as_flume_event {
                        true => json!({ "headers": object(events.headers(row)), "body": body }),
                        false => json!(body),
                    };
                    json!({
                        "topic": record.topic,
                        "partition": record.partition,
                        "key": record.key,
                        "timestamp": record.timestamp,
                        "headers": object(record.headers()),
                        "value": value,
                    })
                }
                Err(flaw) => json!({ "dead_letter": flaw.reason, "detail": flaw.detail }),
            };
            out.extend(format!("{shown}\n").into_bytes());
        }
    }
}

fn object<'a>(pairs: impl Iterator<Item = (&'a str, &'a str)>) -> Map<String, Value> {
    pairs.map(|(name, value)| (name.to_owned(), value.into())).collect()
}
