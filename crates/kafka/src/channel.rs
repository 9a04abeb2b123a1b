//! The Kafka channel: a producer takes what sources put, and a consumer feeds the sinks.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use millrace_config::{Component, Section};
use millrace_core::channel::{Backend, Channel, ChannelPlan, StorePlan};
use millrace_core::dead_letter::Stage;
use millrace_core::event::Events;
use millrace_core::queue::{Batch, Load, Replay};
use millrace_core::receipt::{Outcome, Receipt};
use millrace_core::{Context, Result, Worker, sink};

use crate::client::{Brokers, Settings};
use crate::consumer::{self, Destination, Format, Start, Topics};
use crate::producer::{self, Layout, Publisher, Topic};
use crate::topic;

const BATCH_SIZE: usize = 1000;

pub static KAFKA: Component<ChannelPlan> = Component {
    aliases: &[],
    classes: &["org.apache.flume.channel.kafka.KafkaChannel"],
    summary: "Holds events in a Kafka topic. It works without a source, and without a sink.",
    configure: |section| {
        let backend = Box::new(Kafka::read(section)?);
        Some(ChannelPlan {
            front_limit: Load::UNLIMITED,
            transaction_capacity: usize::MAX,
            keep_alive: Duration::from_secs(3),
            store: Some(StorePlan { capacity: u64::MAX, only_overflow: false, backend }),
        })
    },
};

pub struct Kafka {
    pub producer: Arc<producer::Plan>,
    pub consumer: Arc<consumer::Plan>,
}

impl Kafka {
    pub fn read(section: &Section<'_>) -> Option<Self> {
        let brokers = Brokers::read(section);
        let key = section.key("kafka.topic", "The topic. Flume 1.6 calls it `topic`.");
        let topic = key.also("topic").parsed("topic", "flume-channel", topic::parse)?;
        let help = "Records hold the headers with the body, as an `AvroFlumeEvent`.";
        let as_flume_event = section.key("parseAsFlumeEvent", help).flag(true);
        section.key("kafka.pollTimeout", "Sinks are woken when records arrive.").no_effect();
        let producer = producer::Plan {
            layout: Layout::read(section, Topic::Fixed(topic.clone()), as_flume_event),
            settings: Settings::of_producer(section, brokers.clone()),
            batch_size: BATCH_SIZE,
            stage: Stage::Channel,
        };
        let help = "Flume 1.6: false means `kafka.consumer.auto.offset.reset = latest`.";
        let from_beginning = section.key("readSmallestOffset", help).flag(true);
        let start =
            Start::read(section, if from_beginning { Start::Beginning } else { Start::End });
        let consumer = consumer::Plan::new(
            Settings::of_consumer(section, brokers),
            consumer::read_group(section),
            Topics::Listed(vec![topic]),
            start,
            Format::new(as_flume_event, None, Vec::new(), Stage::Channel),
            BATCH_SIZE,
        );
        Some(Self { producer: Arc::new(producer), consumer: Arc::new(consumer) })
    }
}

impl Backend for Kafka {
    fn start(&self, channel: &Arc<Channel>, writing: &Context) -> Result<Vec<Worker>> {
        // Each end starts when it is first needed, but a store that cannot be read must show now.
        self.producer.settings.load()?;
        self.consumer.settings.load()?;

        let (plan, inlet) = (Arc::clone(&self.producer), Arc::clone(&channel.inlet));
        let writing = Worker::spawn_isolated(writing, async move |context| {
            sink::run(&Publisher::open(&plan, context)?, &inlet, context).await
        })?;
        let (plan, target) = (Arc::clone(&self.consumer), Arc::clone(channel));
        let feeding = Worker::spawn_isolated(&channel.context, async move |context| {
            // A member with no sink would hold partitions that other agents are there to drain.
            if context.stop.run_until_cancelled(target.front.first_taker()).await.is_none() {
                return Ok(());
            }
            context.keep_trying(async || consumer::run(&plan, &*target, context).await).await
        })?;
        Ok(vec![writing, feeding])
    }

    fn probe(&self) -> LocalBoxFuture<'_, Result<Option<String>>> {
        Box::pin(self.producer.probe())
    }
}

impl Destination for Channel {
    async fn put(&self, events: Events) -> Result<Outcome> {
        self.context.stop.run_until_cancelled(self.room_in_front()).await;
        let (receipt, outcome) = Receipt::new();
        self.front.put(Batch::new(Arc::new(events), Some(receipt), Replay::Possible));
        self.on_progress();
        Ok(outcome)
    }

    /// What waits in the brokers is the group's lag, which no one agent knows.
    fn on_progress(&self) {
        self.set_stored(self.front.status().events() as u64);
    }

    fn on_too_far_ahead(&self) {
        self.context.warn("waiting for a sink to deliver a batch from 256 MiB ago");
    }
}
