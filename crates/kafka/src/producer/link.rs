//! One librdkafka producer, and the brokers' answers to what is sent through it.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashSet};
use std::sync::Mutex;

use millrace_core::{Result, lock};
use rdkafka::ClientContext;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::message::{DeliveryResult, Header, OwnedHeaders};
use rdkafka::producer::{BaseRecord, Producer, ProducerContext, PurgeConfig, ThreadedProducer};
use tokio::sync::{Notify, oneshot};

use super::layout::Record;
use crate::client::{self, Observer, Settings};

/// The library never forgets a topic, and headers can name any number of them.
const MOST_TOPICS: usize = 10_000;

/// The records that failed, by their place in the flight.
pub type Failures = Vec<(usize, Code)>;

pub struct Link {
    producer: ThreadedProducer<Reports>,
    /// Each record has a ticket, and those of one flight are consecutive.
    next_ticket: Cell<usize>,
    topics: RefCell<HashSet<String>>,
}

/// Records that are sent together. It must be given as many as it was opened for.
pub struct Flight<'a> {
    link: &'a Link,
    ticket: usize,
    last_topic: String,
    answers: oneshot::Receiver<Failures>,
}

struct Reports {
    observer: Observer,
    /// By first ticket.
    open: Mutex<BTreeMap<usize, Tally>>,
    all_brokers_down: Notify,
}

struct Tally {
    unanswered: usize,
    failures: Failures,
    done: oneshot::Sender<Failures>,
}

impl Link {
    pub fn open(settings: &Settings) -> Result<Self> {
        let reports = Reports {
            observer: Observer::new(&settings.brokers),
            open: Mutex::default(),
            all_brokers_down: Notify::new(),
        };
        let producer = settings.load()?.create_with_context(reports).map_err(client::refusal)?;
        Ok(Self { producer, next_ticket: Cell::new(0), topics: RefCell::default() })
    }

    /// It is time for a new one.
    pub fn is_spent(&self) -> bool {
        self.topics.borrow().len() > MOST_TOPICS || self.producer.client().fatal_error().is_some()
    }

    /// `records` is at least 1.
    pub fn flight(&self, records: usize) -> Flight<'_> {
        let ticket = self.next_ticket.replace(self.next_ticket.get() + records);
        let (done, answers) = oneshot::channel();
        let tally = Tally { unanswered: records, failures: Vec::new(), done };
        lock(&self.producer.context().open).insert(ticket, tally);
        Flight { link: self, ticket, last_topic: String::new(), answers }
    }

    pub fn unreachable(&self) -> String {
        self.producer.context().observer.unreachable()
    }
}

impl Flight<'_> {
    /// An error is the library's own verdict on this one record, which then gets no other answer.
    pub fn send(&mut self, record: &Record<'_>) -> Result<(), Code> {
        if self.last_topic != record.topic {
            record.topic.clone_into(&mut self.last_topic);
            let mut topics = self.link.topics.borrow_mut();
            if !topics.contains(record.topic) {
                topics.insert(record.topic.to_owned());
            }
        }
        let headers = record.headers().fold(None, |all: Option<OwnedHeaders>, (key, value)| {
            Some(all.unwrap_or_default().insert(Header { key, value: Some(value) }))
        });
        let sent = self.link.producer.send(BaseRecord {
            topic: record.topic,
            partition: record.partition,
            payload: Some(record.value),
            key: record.key,
            timestamp: record.timestamp,
            headers,
            delivery_opaque: self.ticket,
        });
        match sent {
            Ok(()) => self.ticket += 1,
            Err(_) => self.skip(),
        }
        sent.map_err(|(error, _)| code_of(&error))
    }

    /// Gives up the place of one record.
    pub fn skip(&mut self) {
        self.link.producer.context().answer(self.ticket, None);
        self.ticket += 1;
    }

    /// When no broker is left, all records fail at once, so that another sink can have them.
    pub async fn answers(mut self) -> Result<Failures> {
        let producer = &self.link.producer;
        loop {
            tokio::select! {
                biased;
                failures = &mut self.answers => return failures.map_err(millrace_core::Error::failed),
                () = producer.context().all_brokers_down.notified() => {
                    producer.purge(PurgeConfig::default().queue().inflight().non_blocking());
                }
            }
        }
    }
}

impl Reports {
    fn answer(&self, ticket: usize, failure: Option<Code>) {
        let mut open = lock(&self.open);
        let Some((&first, tally)) = open.range_mut(..=ticket).next_back() else { return };
        tally.failures.extend(failure.map(|code| (ticket - first, code)));
        tally.unanswered -= 1;
        if tally.unanswered == 0
            && let Some(tally) = open.remove(&first)
        {
            // A delivery that was dropped has handed its events back.
            let _ = tally.done.send(tally.failures);
        }
    }
}

impl ClientContext for Reports {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        self.observer.log(level, facility, message);
    }

    fn error(&self, error: KafkaError, reason: &str) {
        self.observer.note(&error, reason);
        if code_of(&error) == Code::AllBrokersDown {
            self.all_brokers_down.notify_waiters();
        }
    }
}

impl ProducerContext for Reports {
    type DeliveryOpaque = usize;

    fn delivery(&self, result: &DeliveryResult<'_>, ticket: usize) {
        self.answer(ticket, result.as_ref().err().map(|(error, _)| code_of(error)));
    }
}

fn code_of(error: &KafkaError) -> Code {
    error.rdkafka_error_code().unwrap_or(Code::Fail)
}
