//! The reading loop: poll, pass on, release what is safe, and answer the group.

use std::collections::VecDeque;
use std::future::pending;
use std::rc::Rc;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use millrace_core::metrics::Count;
use millrace_core::receipt::{Ledger, Outcome, Receipt};
use millrace_core::{Error, Result, lock};
use rdkafka::Message;
use rdkafka::consumer::Consumer;
use rdkafka::error::RDKafkaErrorCode as Code;
use tokio::time::{Instant, sleep, sleep_until};

use super::Destination;
use super::member::{Holding, Member, Rebalance};
use super::run::Run;

const LARGEST_RUN: usize = 256 << 10;
/// After waiting this long for room, fetching is paused so that the group can still be answered.
const LONGEST_BLOCK: Duration = Duration::from_secs(1);
/// The library leaves the group if it is not polled, even when it has nothing to give.
const IDLE_POLL: Duration = Duration::from_secs(2);
/// How long a rebalance waits for events that are under way, which would else be read twice.
const LONGEST_HANDOVER: Duration = Duration::from_secs(3);

/// A partition, and the offset that follows a batch.
type Position = (Rc<Holding>, i64);
type Sent = Vec<(Outcome, usize, Position)>;

pub struct Session<'a, D> {
    member: &'a Member<'a>,
    destination: &'a D,
    /// Polled, and not yet passed on.
    runs: VecDeque<Run>,
    sending: Option<LocalBoxFuture<'a, Result<Sent>>>,
    ledger: Ledger<Position>,
    is_paused: bool,
    has_problem: bool,
}

impl<'a, D: Destination> Session<'a, D> {
    pub fn new(member: &'a Member<'a>, destination: &'a D) -> Self {
        Self {
            member,
            destination,
            runs: VecDeque::new(),
            sending: None,
            ledger: Ledger::default(),
            is_paused: false,
            has_problem: false,
        }
    }

    pub async fn read(&mut self) -> Result<()> {
        let member = self.member;
        let mut last_poll = Instant::now();
        let mut may_have_more = true;
        while !member.context.stop.is_cancelled() {
            let is_blocked = self.is_busy() || self.ledger.is_full();
            if self.is_paused && !is_blocked {
                self.set_paused(false)?;
            }
            let may_poll = self.is_paused || !is_blocked;
            let patience = if may_poll { IDLE_POLL } else { LONGEST_BLOCK };
            tokio::select! {
                biased;
                result = self.advance() => { result?; continue }
                () = member.context.stop.cancelled() => continue,
                () = tokio::task::coop::consume_budget(), if may_poll && may_have_more => {}
                () = member.wake.notified(), if may_poll => {}
                () = sleep_until(last_poll + patience) => {
                    if self.ledger.is_full() {
                        self.destination.on_too_far_ahead();
                    }
                    if !may_poll {
                        self.set_paused(true)?;
                    }
                }
            }
            last_poll = Instant::now();
            may_have_more = self.poll()?;
            while let Some(rebalance) = member.next_rebalance() {
                self.rebalance(rebalance).await?;
            }
        }
        Ok(())
    }

    /// Waits for what has been passed on. What has only been polled is read again next time.
    pub async fn finish(mut self) -> Result<()> {
        self.runs.clear();
        let context = self.member.context;
        let time_is_up = async {
            if context.stop.is_cancelled() {
                context.abandon.cancelled().await;
            } else {
                sleep(LONGEST_HANDOVER).await;
            }
        };
        self.settle_until(time_is_up).await
    }

    fn is_busy(&self) -> bool {
        self.sending.is_some() || !self.runs.is_empty()
    }

    /// Passes on one run, or releases one batch. Cancel-safe.
    async fn advance(&mut self) -> Result<()> {
        if self.sending.is_none()
            && let Some(run) = self.runs.pop_front()
        {
            self.sending = Some(Box::pin(send(self.member, self.destination, run)));
        }
        let sending = async {
            match &mut self.sending {
                Some(sending) => sending.await,
                None => pending().await,
            }
        };
        tokio::select! {
            biased;
            position = self.ledger.next() => {
                // The ledger is empty after a failure, and nothing later may be released.
                let (holding, next) = position.inspect_err(|_| self.sending = None)?;
                self.member.release(&holding, next);
                self.destination.on_progress();
            }
            sent = sending => {
                self.sending = None;
                for (outcome, bytes, position) in sent? {
                    self.ledger.push(outcome, bytes, position);
                }
            }
        }
        Ok(())
    }

    async fn settle_until(&mut self, time_is_up: impl Future<Output = ()>) -> Result<()> {
        let mut time_is_up = std::pin::pin!(time_is_up);
        while self.is_busy() || !self.ledger.is_empty() {
            tokio::select! {
                biased;
                result = tokio::task::unconstrained(self.advance()) => result?,
                () = &mut time_is_up => break,
            }
        }
        Ok(())
    }

    /// Takes up to a batch from the library. False if it is known to have no more.
    fn poll(&mut self) -> Result<bool> {
        let member = self.member;
        let (mut records, mut bytes) = (0, 0);
        while records < member.plan.batch_size && bytes < LARGEST_RUN {
            let message = match member.client.poll(Duration::ZERO) {
                Some(Ok(message)) => message,
                Some(Err(_)) => return self.report_error().map(|()| true),
                None => return Ok(member.has_more()),
            };
            let (topic, partition) = (message.topic(), message.partition());
            let continues =
                |run: &Run| run.holding.partition == partition && run.holding.topic == topic;
            if records == 0 || !self.runs.back().is_some_and(continues) {
                let Some(holding) = member.holding(topic, partition) else { continue };
                self.runs.push_back(Run::new(holding));
            }
            if let Some(run) = self.runs.back_mut() {
                run.push(&message, member.plan.format.record_headers());
            }
            if std::mem::take(&mut self.has_problem) {
                member.context.metrics.clear_outage();
            }
            records += 1;
            bytes += message.payload_len() + message.key_len();
        }
        Ok(true)
    }

    fn report_error(&mut self) -> Result<()> {
        let (client, context) = (&self.member.client, self.member.context);
        if let Some((_, reason)) = client.client().fatal_error() {
            return Err(Error::failed(format_args!("the Kafka client gave up: {reason}")));
        }
        let Some((code, reason)) = lock(&client.context().last_error).take() else { return Ok(()) };
        let problem = format!("cannot read from Kafka: {reason}");
        context.metrics.add(Count::Failures, 1);
        // The library would go on past the records that it cannot read.
        if matches!(code, Code::BadMessage | Code::BadCompression | Code::NotImplemented) {
            return Err(Error::Failed(problem));
        }
        context.metrics.set_outage(&problem);
        context.warn(problem);
        self.has_problem = true;
        Ok(())
    }

    async fn rebalance(&mut self, rebalance: Rebalance) -> Result<()> {
        // A pause would outlive the assignment. The loop pauses again if there is still no room.
        let resumed = self.set_paused(false);
        match rebalance {
            Rebalance::Assign(partitions) => {
                if partitions.count() > 0 && std::mem::take(&mut self.has_problem) {
                    self.member.context.metrics.clear_outage();
                }
                self.member.assign(partitions).await.and(resumed)
            }
            Rebalance::Revoke(partitions) => {
                let settled = self.settle_until(sleep(LONGEST_HANDOVER)).await;
                let revoked = self.member.revoke(partitions);
                self.runs.retain(|run| run.holding.is_held.get());
                revoked.and(settled).and(resumed)
            }
        }
    }

    fn set_paused(&mut self, is_paused: bool) -> Result<()> {
        if std::mem::replace(&mut self.is_paused, is_paused) == is_paused {
            return Ok(());
        }
        self.member.set_paused(is_paused)
    }
}

async fn send(member: &Member<'_>, destination: &impl Destination, run: Run) -> Result<Sent> {
    let (batches, letters) = member.plan.format.decode(&run);
    let Run { holding, records, .. } = run;
    let has_letters = !letters.is_empty();
    member.context.dead_letter(letters).await?;
    let mut sent = Sent::new();
    for (events, next) in batches {
        let bytes = events.weight();
        sent.push((destination.put(events).await?, bytes, (Rc::clone(&holding), next)));
    }
    if let Some(last) = records.last().filter(|_| has_letters) {
        let (receipt, outcome) = Receipt::new();
        receipt.settle();
        sent.push((outcome, 0, (holding, last.offset + 1)));
    }
    Ok(sent)
}
