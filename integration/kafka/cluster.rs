//! The cluster under test.

use std::time::{SystemTime, UNIX_EPOCH};

use futures_util::FutureExt;
use millrace_kafka::rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use millrace_kafka::rdkafka::consumer::{BaseConsumer, Consumer};
use millrace_kafka::rdkafka::mocking::MockCluster;
use millrace_kafka::rdkafka::producer::DefaultProducerContext;
use millrace_kafka::rdkafka::{ClientConfig, Offset, TopicPartitionList};
use millrace_test_support::{PATIENCE, wait_until};

pub type Mock = MockCluster<'static, DefaultProducerContext>;

pub struct Cluster {
    pub brokers: String,
    mock: Option<Mock>,
}

#[derive(Clone)]
pub struct Topic {
    pub brokers: String,
    pub name: String,
    pub partitions: i32,
}

impl Cluster {
    /// For a test that injects no fault.
    pub fn any() -> Self {
        match std::env::var("KAFKA_BROKERS") {
            Ok(brokers) if !brokers.is_empty() => Self { brokers, mock: None },
            _ => Self::mocked(3),
        }
    }

    pub fn mocked(brokers: i32) -> Self {
        let mock = Mock::new(brokers).unwrap();
        Self { brokers: mock.bootstrap_servers(), mock: Some(mock) }
    }

    pub fn mock(&self) -> &Mock {
        self.mock.as_ref().expect("the cluster was made by `mocked`")
    }

    /// Takes every broker of a mock down, calls `meanwhile`, and brings them back.
    pub fn outage(&self, meanwhile: impl FnOnce()) {
        self.mock().broker_down(-1).unwrap();
        meanwhile();
        self.mock().broker_up(-1).unwrap();
    }

    /// With a name that no other run has used.
    pub fn topic(&self, partitions: i32) -> Topic {
        let time = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs();
        self.topic_called(&format!("millrace-test-{time}-{}", fastrand::u32(..)), partitions)
    }

    pub fn topic_called(&self, name: &str, partitions: i32) -> Topic {
        let topic = Topic { brokers: self.brokers.clone(), name: name.to_owned(), partitions };
        if let Some(mock) = &self.mock {
            mock.create_topic(name, partitions, 1).unwrap();
            return topic;
        }
        let admin: AdminClient<_> = topic.config().create().unwrap();
        let new = [NewTopic::new(name, partitions, TopicReplication::Fixed(-1))];
        let mut creating = Box::pin(admin.create_topics(&new, &AdminOptions::new()));
        wait_until("the topic to be created", || {
            let answer = (&mut creating).now_or_never();
            answer.map(|results| results.unwrap().remove(0).unwrap()).is_some()
        });
        topic
    }
}

impl Topic {
    fn config(&self) -> ClientConfig {
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", &self.brokers);
        config
    }

    /// The sum of the offsets of the group that is named after the topic, if any is committed.
    pub fn committed(&self) -> Option<i64> {
        let client: BaseConsumer = self.config().set("group.id", &self.name).create().unwrap();
        let mut partitions = TopicPartitionList::new();
        partitions.add_partition_range(&self.name, 0, self.partitions - 1);
        let found = client.committed_offsets(partitions, PATIENCE).unwrap().to_topic_map();
        let offsets = found.into_values().filter_map(|offset| match offset {
            Offset::Offset(offset) => Some(offset),
            _ => None,
        });
        offsets.reduce(|sum, offset| sum + offset)
    }

    #[track_caller]
    pub fn wait_for_commit(&self, sum: usize) {
        wait_until(&format!("offsets that add up to {sum}"), || {
            self.committed() == Some(sum as i64)
        });
    }
}
