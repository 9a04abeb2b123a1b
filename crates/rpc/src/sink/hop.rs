//! Gets a call to one of a hop's hosts: connections, time-outs, and whose turn it is.

use std::io;
use std::ops::Range;
use std::time::{Duration, Instant};

use millrace_core::event::Events;
use millrace_core::metrics::Count;
use millrace_core::{Backoff, Context, Error, Result};
use millrace_tls::Connector;
use tokio::time::timeout;

use super::link::{Link, TlsPlace};
use super::settings::{Order, Settings};
use crate::call::Requester;

/// A call ends with the event that takes it past this, far below what any source refuses.
const FULL_CALL_BYTES: usize = 4 << 20;
const FIRST_REST: Duration = Duration::from_secs(2);

/// Encoded events.
pub(crate) struct Call {
    count: usize,
    bytes: Vec<u8>,
}

pub(crate) struct Hop {
    settings: Settings,
    context: Context,
    tls: Option<Connector>,
    encoder: Box<dyn Requester>,
    hosts: Vec<Host>,
    turn: usize,
    scratch: Vec<u8>,
}

struct Host {
    link: Option<Link>,
    tls_place: TlsPlace,
    rests: Backoff,
    rested_at: Instant,
}

impl Hop {
    pub fn open(settings: &Settings, context: &Context) -> Result<Self> {
        let tls = settings.tls.as_ref().map(|tls| tls.load()).transpose();
        let longest_rest = match settings.order {
            Order::Balanced { longest_rest, .. } => longest_rest,
            Order::Failover { .. } => Duration::ZERO,
        };
        let host = |_| Host {
            link: None,
            tls_place: TlsPlace::Outside,
            rests: Backoff::new(FIRST_REST, longest_rest),
            rested_at: Instant::now(),
        };
        Ok(Self {
            settings: settings.clone(),
            context: context.clone(),
            tls: tls.map_err(|error| Error::Fatal(error.to_string()))?,
            encoder: settings.dialect.requester(),
            hosts: settings.hosts.iter().map(host).collect(),
            turn: 0,
            scratch: Vec::new(),
        })
    }

    /// With room for as much as the last call held.
    pub fn new_call(&self) -> Call {
        Call {
            count: 0,
            bytes: Vec::with_capacity(self.scratch.len().min(FULL_CALL_BYTES) * 9 / 8),
        }
    }

    /// Adds as many of `rows` as the call has room for, and says how many.
    pub fn pack(&self, events: &Events, rows: Range<usize>, call: &mut Call) -> usize {
        let before = call.count;
        for row in rows.take(self.settings.batch_size - before) {
            if call.bytes.len() >= FULL_CALL_BYTES {
                break;
            }
            self.encoder.write_event(events, row, &mut call.bytes);
            call.count += 1;
        }
        call.count - before
    }

    /// Empties the call once a host has accepted it. Cancel-safe.
    pub async fn send(&mut self, call: &mut Call) -> Result<()> {
        let attempts = match self.settings.order {
            Order::Failover { attempts } => attempts,
            Order::Balanced { .. } => self.hosts.len(),
        };
        if matches!(self.settings.order, Order::Balanced { at_random: true, .. }) {
            self.turn = fastrand::usize(..self.hosts.len());
        }
        let mut failure = None;
        for _ in 0..attempts {
            if let Some(error) = failure.take() {
                self.context.warn(format_args!("{error}; trying the next host"));
            }
            let place = self.next_host();
            failure = self.call_host(place, call).await.err();
            let (host, stays) =
                (&mut self.hosts[place], matches!(self.settings.order, Order::Failover { .. }));
            self.turn = place + usize::from(failure.is_some() || !stays);
            if failure.is_none() {
                host.rests.reset();
                call.count = 0;
                call.bytes.clear();
                break;
            }
            host.rested_at = Instant::now() + host.rests.next_pause();
        }
        failure.map_or(Ok(()), Err)
    }

    /// Makes a call with no events to every host.
    pub async fn probe(&mut self) -> Result<String> {
        for place in 0..self.hosts.len() {
            self.call_host(place, &self.new_call()).await?;
        }
        let hosts: Vec<String> = self.settings.hosts.iter().map(ToString::to_string).collect();
        Ok(format!("an empty batch was accepted by {}", hosts.join(", ")))
    }

    /// The first from the turn that is not resting, unless all are.
    fn next_host(&self) -> usize {
        let (count, now) = (self.hosts.len(), Instant::now());
        let mut places = (0..count).map(|step| (self.turn + step) % count);
        places.find(|place| self.hosts[*place].rested_at <= now).unwrap_or(self.turn % count)
    }

    async fn call_host(&mut self, place: usize, call: &Call) -> Result<()> {
        let Settings { connect_timeout, request_timeout, reset_interval, .. } = self.settings;
        let is_young = |link: &Link| reset_interval.is_none_or(|most| link.opened.elapsed() < most);
        // The link is put back only after an answer, so one in an unknown state is never used.
        let mut kept = self.hosts[place].link.take();
        kept.take_if(|link| !(is_young(link) && link.is_quiet()));
        let connected = match kept {
            Some(link) => Ok(link),
            None => within(connect_timeout, "connect-timeout", self.connect(place)).await,
        };
        let address = &self.settings.hosts[place];
        let mut link = connected.map_err(|cause| {
            self.context.metrics.add(Count::ConnectionsFailed, 1);
            Error::failed(format_args!("cannot connect to {address}: {cause}"))
        })?;
        let answered = link.call(call.count, &call.bytes, &mut self.scratch);
        within(request_timeout, "request-timeout", answered)
            .await
            .map_err(|cause| Error::failed(format_args!("cannot send to {address}: {cause}")))?;
        if self.scratch.capacity() > 4 * FULL_CALL_BYTES {
            self.scratch = Vec::new();
        }
        self.hosts[place].link = Some(link);
        Ok(())
    }

    /// Flume's versions nest TLS and deflate differently, so a failed handshake is tried both ways.
    async fn connect(&mut self, place: usize) -> io::Result<Link> {
        let (address, dialect) = (&self.settings.hosts[place], self.settings.dialect);
        let open = |tls_place| {
            let tls = self.tls.as_ref().map(|tls| (tls, tls_place));
            Link::open(address, dialect, tls, &self.context.metrics)
        };
        let usual = self.hosts[place].tls_place;
        let has_both = self.tls.is_some() && dialect.deflate_level().is_some();
        let first = match open(usual).await {
            Err(cause) if has_both && cause.kind() == io::ErrorKind::InvalidData => cause,
            result => return result,
        };
        let other = if usual == TlsPlace::Outside { TlsPlace::Inside } else { TlsPlace::Outside };
        let link = open(other).await.map_err(|second| {
            io::Error::other(format!("{first}; with TLS and deflate in the other order, {second}"))
        })?;
        self.hosts[place].tls_place = other;
        Ok(link)
    }
}

async fn within<T>(
    limit: Duration,
    key: &str,
    work: impl Future<Output = io::Result<T>>,
) -> io::Result<T> {
    let late = |_| io::Error::other(format!("no answer within `{key}`, {} ms", limit.as_millis()));
    timeout(limit, work).await.map_err(late)?
}
