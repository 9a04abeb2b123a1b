//! One librdkafka consumer: a member of the group, and the partitions that it holds.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{HashMap, VecDeque};
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use millrace_core::{Context, Error, Result, lock};
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer, ConsumerContext, RebalanceProtocol};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};
use rdkafka::types::RDKafkaRespErr;
use rdkafka::{ClientContext, Offset, TopicPartitionList};
use tokio::sync::Notify;
use uuid::Uuid;

use super::{Plan, start};
use crate::client::{self, Observer};

pub type Client = BaseConsumer<Inbox>;

/// One partition, for as long as one assignment lasts.
pub struct Holding {
    pub topic: String,
    pub partition: i32,
    pub stream: Uuid,
    pub is_held: Cell<bool>,
}

/// The library waits for each to be answered.
pub enum Rebalance {
    Assign(TopicPartitionList),
    Revoke(TopicPartitionList),
}

/// What the library reports while it is polled.
pub struct Inbox {
    pub observer: Observer,
    pub all_brokers_down: Notify,
    pub last_error: Mutex<Option<(Code, String)>>,
    /// `None` once nobody is left to answer them.
    rebalances: Mutex<Option<VecDeque<Rebalance>>>,
    /// A poll has ended on a report, and not on an empty queue.
    was_called: AtomicBool,
    context: Context,
}

pub struct Member<'a> {
    pub plan: &'a Plan,
    pub context: &'a Context,
    pub client: Arc<Client>,
    /// Notified when there is something to poll.
    pub wake: Arc<Notify>,
    pub cluster_id: OnceCell<String>,
    holdings: RefCell<HashMap<String, HashMap<i32, Rc<Holding>>>>,
}

impl<'a> Member<'a> {
    pub fn open(plan: &'a Plan, context: &'a Context) -> Result<Self> {
        let inbox = Inbox {
            observer: Observer::new(&plan.settings.brokers),
            all_brokers_down: Notify::new(),
            last_error: Mutex::default(),
            rebalances: Mutex::new(Some(VecDeque::new())),
            was_called: AtomicBool::new(false),
            context: context.clone(),
        };
        let mut client: Client =
            plan.settings.load()?.create_with_context(inbox).map_err(client::refusal)?;
        let wake = Arc::new(Notify::new());
        let waker = Arc::clone(&wake);
        client.set_nonempty_callback(move || waker.notify_one());
        let (cluster_id, holdings) = Default::default();
        Ok(Self { plan, context, client: Arc::new(client), wake, cluster_id, holdings })
    }

    pub async fn call<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Client) -> T + Send + 'static,
    ) -> Result<T> {
        let client = Arc::clone(&self.client);
        client::off_thread(move || work(&client)).await
    }

    pub fn holding(&self, topic: &str, partition: i32) -> Option<Rc<Holding>> {
        self.holdings.borrow().get(topic)?.get(&partition).cloned()
    }

    /// After a poll that gave nothing: whether the next one might.
    pub fn has_more(&self) -> bool {
        self.client.context().was_called.swap(false, Relaxed)
    }

    pub fn next_rebalance(&self) -> Option<Rebalance> {
        lock(&self.client.context().rebalances).as_mut()?.pop_front()
    }

    /// After an error the member holds nothing new, and must be closed.
    pub async fn assign(&self, mut partitions: TopicPartitionList) -> Result<()> {
        let found = self.context.stop.run_until_cancelled(self.first_offsets(&partitions)).await;
        let first = match found.unwrap_or_else(|| Err(Error::failed("stopped in a rebalance"))) {
            Ok(first) => first,
            Err(error) => {
                let _ = answer(&self.client, &Rebalance::Assign(TopicPartitionList::new()));
                return Err(error);
            }
        };
        for each in first.elements() {
            let set =
                partitions.set_partition_offset(each.topic(), each.partition(), each.offset());
            set.map_err(Error::failed)?;
        }
        let cluster = self.cluster_id.get().map_or("", String::as_str);
        for each in partitions.elements() {
            let (topic, partition) = (each.topic().to_owned(), each.partition());
            let name = format!("kafka://{cluster}/{topic}/{partition}");
            let stream = Uuid::new_v5(&Uuid::NAMESPACE_URL, name.as_bytes());
            let holding = Holding { topic, partition, stream, is_held: Cell::new(true) };
            let mut holdings = self.holdings.borrow_mut();
            holdings.entry(holding.topic.clone()).or_default().insert(partition, Rc::new(holding));
        }
        answer(&self.client, &Rebalance::Assign(partitions)).map_err(Error::failed)?;
        if first.count() > 0 {
            // Stored, so that the library repeats the commit if this one fails.
            self.client.store_offsets(&first).map_err(Error::failed)?;
            let _ = self.call(|client| client.commit_consumer_state(CommitMode::Async)).await;
        }
        let held: usize = self.holdings.borrow().values().map(HashMap::len).sum();
        tracing::info!("reading {held} partition(s) in group {}", self.plan.group);
        Ok(())
    }

    async fn first_offsets(&self, partitions: &TopicPartitionList) -> Result<TopicPartitionList> {
        if !self.plan.start.must_be_pinned() || partitions.count() == 0 {
            return Ok(TopicPartitionList::new());
        }
        let (partitions, census) = (partitions.clone(), Arc::clone(&self.plan.first_census));
        let found = self.call(move |client| {
            start::first_offsets(client, partitions, census.get_or_init(Default::default))
        });
        let refuse = |error| Error::failed(format_args!("cannot find where to start: {error}"));
        found.await?.map_err(refuse)
    }

    /// The library commits what is stored before it lets them go.
    pub fn revoke(&self, partitions: TopicPartitionList) -> Result<()> {
        for each in partitions.elements() {
            let mut holdings = self.holdings.borrow_mut();
            let held = holdings.get_mut(each.topic()).and_then(|of| of.remove(&each.partition()));
            held.inspect(|holding| holding.is_held.set(false));
        }
        answer(&self.client, &Rebalance::Revoke(partitions)).map_err(Error::failed)
    }

    /// Marks all before `next` as safe. If the partition has gone, its new holder reads it again.
    pub fn release(&self, holding: &Holding, next: i64) {
        let mut offsets = TopicPartitionList::with_capacity(1);
        let (topic, next) = (&holding.topic, Offset::Offset(next));
        if holding.is_held.get()
            && let Err(error) = offsets
                .add_partition_offset(topic, holding.partition, next)
                .and_then(|()| self.client.store_offsets(&offsets))
        {
            self.context.warn(format_args!("cannot note an offset of topic {topic}: {error}"));
        }
    }

    pub fn set_paused(&self, is_paused: bool) -> Result<()> {
        let held = self.client.assignment().map_err(Error::failed)?;
        let result = if is_paused { self.client.pause(&held) } else { self.client.resume(&held) };
        result.map_err(Error::failed)
    }

    /// Commits, and leaves the group.
    pub async fn close(self) {
        let unanswered = lock(&self.client.context().rebalances).take();
        for rebalance in unanswered.into_iter().flatten() {
            let _ = answer(&self.client, &rebalance);
        }
        client::close(self.client).await;
    }
}

fn answer(client: &Client, rebalance: &Rebalance) -> KafkaResult<()> {
    let is_cooperative = matches!(client.rebalance_protocol(), RebalanceProtocol::Cooperative);
    match (rebalance, is_cooperative) {
        (Rebalance::Assign(partitions), true) => client.incremental_assign(partitions),
        (Rebalance::Assign(partitions), false) => client.assign(partitions),
        (Rebalance::Revoke(partitions), true) => client.incremental_unassign(partitions),
        (Rebalance::Revoke(_), false) => client.unassign(),
    }
}

impl ClientContext for Inbox {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        self.was_called.store(true, Relaxed);
        self.observer.log(level, facility, message);
        // The library moves on by itself, and this is its only word of it.
        if facility == "OFFSET" {
            self.context.warn(format_args!(
                "Kafka no longer has the group's offset, so records may have expired unread: {message}"
            ));
        }
    }

    fn error(&self, error: KafkaError, reason: &str) {
        let code = error.rdkafka_error_code().unwrap_or(Code::Fail);
        if !self.observer.note(&error, reason) {
            *lock(&self.last_error) = Some((code, reason.to_owned()));
        } else if code == Code::AllBrokersDown {
            self.all_brokers_down.notify_one();
        }
    }
}

impl ConsumerContext for Inbox {
    fn rebalance(&self, client: &Client, kind: RDKafkaRespErr, list: &mut TopicPartitionList) {
        self.was_called.store(true, Relaxed);
        let rebalance = match kind {
            RDKafkaRespErr::RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS => Rebalance::Assign(list.clone()),
            _ => Rebalance::Revoke(list.clone()),
        };
        match &mut *lock(&self.rebalances) {
            Some(waiting) => waiting.push_back(rebalance),
            None => drop(answer(client, &rebalance)),
        }
    }

    fn commit_callback(&self, result: KafkaResult<()>, _: &TopicPartitionList) {
        self.was_called.store(true, Relaxed);
        if let Err(error) = result
            && error.rdkafka_error_code() != Some(Code::NoOffset)
        {
            self.context.warn(format_args!("{error}; some events may be read again"));
        }
    }
}
