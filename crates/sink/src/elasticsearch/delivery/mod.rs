//! One delivery: as many requests as it takes to settle what can be settled.

mod dropped;
mod hold;
mod request;
mod settle;
mod size_limit;

use std::cell::RefCell;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::LocalBoxFuture;
use millrace_core::queue::{Claim, Load};
use millrace_core::sink::Sink;
use millrace_core::{Backoff, Context, Error, Result};
use tokio::time::Instant;

use super::cluster::{Answer, Failure, Host, Hosts, Reply};
use super::document::Embedding;
use super::encoder::Unfit;
use super::settings::Settings;
use hold::Hold;
use request::{Part, Request};
use settle::Tally;
use size_limit::SizeLimit;

/// A buffer that one huge event has stretched is not worth keeping.
const LARGEST_KEPT_BUFFER: usize = 8 << 20;
/// A lone event beyond this size may be why a server hangs up.
const SUSPICIOUS_BYTES: usize = 64 << 10;

pub(super) struct BulkSink {
    settings: Arc<Settings>,
    context: Context,
    hosts: Hosts,
    buffers: RefCell<Vec<Vec<u8>>>,
    size_limit: RefCell<SizeLimit>,
    hold: RefCell<Hold>,
    /// The pause after a server has taken only a part of a request.
    easing: RefCell<Backoff>,
}

impl Sink for BulkSink {
    fn batch_limit(&self) -> Load {
        Load { events: self.settings.batch.events, bytes: self.size_limit.borrow().bytes() }
    }

    fn concurrency(&self) -> usize {
        self.settings.concurrency
    }

    fn deliver(&self, claims: Vec<Claim>) -> LocalBoxFuture<'_, Result<()>> {
        Box::pin(async move {
            let mut tally = Tally::new(Part { claims, embedding: Embedding::Objects });
            let mut hosts_left = self.hosts.count();
            while let Some(part) = tally.next_part() {
                let host = self.hosts.next();
                let attempt = self.attempt(host, part, &mut tally).await;
                tally.write_letters(&self.context).await?;
                let Err(cause) = attempt else { continue };
                host.note_failure(&self.context);
                hosts_left -= 1;
                let error = Error::Failed(format!("cannot deliver to {}: {cause}", host.address));
                if hosts_left == 0 || !self.hosts.any_is_live() {
                    return Err(error);
                }
                self.context.warn(format_args!("{error}; trying another host"));
            }
            self.conclude(tally).await
        })
    }
}

impl BulkSink {
    pub fn open(settings: Arc<Settings>, context: &Context) -> Result<Self> {
        Ok(Self {
            context: context.clone(),
            hosts: Hosts::open(&settings.connection)?,
            buffers: RefCell::default(),
            size_limit: RefCell::new(SizeLimit::new(settings.batch.bytes)),
            hold: RefCell::new(Hold::new(settings.hold_timeout)),
            easing: RefCell::new(Backoff::new(Duration::from_millis(50), Duration::from_secs(1))),
            settings,
        })
    }

    /// Sends one request. What it does not settle goes back in the tally. An error blames the host.
    async fn attempt(&self, host: &Host, part: Part, tally: &mut Tally) -> Result<(), String> {
        let version = match host.version(&self.context).await {
            Ok(version) => version,
            Err(cause) => {
                tally.postpone(part);
                return Err(cause);
            }
        };
        let mut body = self.buffers.borrow_mut().pop().unwrap_or_default();
        let most_bytes = self.size_limit.borrow().bytes();
        let request = Request::encode(&self.settings, version, part, most_bytes, &mut body, tally);
        if request.items == 0 {
            return Ok(());
        }
        let (bytes, sent_at) = (body.len(), Instant::now());
        let answer = match self.send(host, body).await {
            Ok(reply) => Answer::read(&reply, request.items),
            Err(Failure::Unreachable(cause)) => Answer::Failed(cause),
            Err(Failure::Interrupted(cause)) if request.items == 1 && bytes > SUSPICIOUS_BYTES => {
                let why = Unfit::new(
                    "request_interrupted",
                    format!("a request of {bytes} bytes failed: {cause}"),
                );
                request.part.claims.into_iter().for_each(|claim| self.hold(claim, &why, tally));
                return Err(cause);
            }
            Err(Failure::Interrupted(cause)) => {
                self.size_limit.borrow_mut().shrink_below(bytes);
                Answer::Failed(cause)
            }
        };
        match answer {
            Answer::Failed(cause) => {
                tally.postpone(request.part);
                return Err(cause);
            }
            Answer::AllAccepted => {
                self.accept(request.part.claims, request.drops_headers, sent_at, tally)
            }
            Answer::Items(items) => self.settle_items(request, &items, sent_at, tally),
            Answer::Spoiled(fault) => {
                self.halve(request, &Unfit::new(fault.kind, fault.reason), tally)
            }
            Answer::TooLarge => {
                self.size_limit.borrow_mut().shrink_below(bytes);
                let why = Unfit::new(
                    "request_too_large",
                    format!("the server answered 413 to {bytes} bytes"),
                );
                self.halve(request, &why, tally);
            }
        }
        self.size_limit.borrow_mut().note_answer();
        host.note_success();
        Ok(())
    }

    async fn send(&self, host: &Host, body: Vec<u8>) -> Result<Reply, Failure> {
        let body = Bytes::from(body);
        let reply = host.client.bulk(body.clone()).await;
        if let Some(mut buffer) =
            body.try_into_mut().ok().filter(|buffer| buffer.capacity() <= LARGEST_KEPT_BUFFER)
        {
            buffer.clear();
            self.buffers.borrow_mut().push(buffer.into());
        }
        reply
    }

    /// Hands back what is left. Without progress the runner pauses; with some, only this lane does.
    async fn conclude(&self, tally: Tally) -> Result<()> {
        match tally.obstacle() {
            None => self.easing.borrow_mut().reset(),
            Some(cause) if !tally.has_progressed() => return Err(Error::failed(cause)),
            Some(cause) => {
                self.context.warn(format_args!("{cause}; will try those again"));
                let pause = self.easing.borrow_mut().next_pause();
                tokio::time::sleep(pause).await;
            }
        }
        Ok(())
    }
}
