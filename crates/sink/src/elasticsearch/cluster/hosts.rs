//! The servers take turns, and one that has failed sits out for a while.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use futures_util::future::join_all;
use millrace_core::metrics::Count;
use millrace_core::{Backoff, Context, Error, Result};
use tokio::time::Instant;

use super::answer::describe_refusal;
use super::client::{Client, Failure, Reply};
use super::{Address, Connection, Version};

const REST: Backoff = Backoff::new(Duration::from_secs(1), Duration::from_secs(60));

pub struct Host {
    pub address: Address,
    pub client: Client,
    stated_version: Option<Version>,
    needs_pipelines: bool,
    /// Forgotten on a failure, since a server may come back upgraded.
    version: Cell<Option<Version>>,
    resting_until: Cell<Option<Instant>>,
    rest: RefCell<Backoff>,
}

impl Host {
    pub async fn version(&self, context: &Context) -> Result<Version, String> {
        if let Some(version) = self.version.get() {
            return Ok(version);
        }
        let version = match self.stated_version {
            Some(version) => version,
            None => read_greeting(&self.client.greet().await.map_err(Failure::into_cause)?)?,
        };
        self.check(version)?;
        if self.version.replace(Some(version)).is_none() {
            context.metrics.add(Count::ConnectionsOpened, 1);
            tracing::debug!("{} is {version}", self.address);
        }
        Ok(version)
    }

    /// An old server would ignore the pipeline, and index what it was meant to change or remove.
    fn check(&self, version: Version) -> Result<(), String> {
        if self.needs_pipelines && !version.has_pipelines() {
            return Err(format!("{version} has no ingest pipelines; remove `pipeline`"));
        }
        Ok(())
    }

    pub fn note_success(&self) {
        if self.resting_until.take().is_some() {
            self.rest.borrow_mut().reset();
        }
    }

    pub fn note_failure(&self, context: &Context) {
        context.metrics.add(Count::ConnectionsFailed, 1);
        if self.version.take().is_some() {
            context.metrics.add(Count::ConnectionsClosed, 1);
        }
        // Requests that fail together count as one failure.
        if self.is_live() {
            self.resting_until.set(Some(Instant::now() + self.rest.borrow_mut().next_pause()));
        }
    }

    fn is_live(&self) -> bool {
        self.resting_until.get().is_none_or(|moment| moment <= Instant::now())
    }

    async fn probe(&self) -> Result<String, String> {
        let reply = self.client.greet().await.map_err(Failure::into_cause)?;
        let (version, remark) = match self.stated_version {
            Some(stated) if reply.status == 403 => {
                (stated, " by the conf's word, as this account may not ask")
            }
            _ => (read_greeting(&reply)?, ""),
        };
        self.check(version)?;
        Ok(format!("{version}{remark}"))
    }
}

fn read_greeting(reply: &Reply) -> Result<Version, String> {
    match reply.status {
        200 => Version::from_greeting(&reply.body)
            .ok_or_else(|| "it does not answer as Elasticsearch does".to_owned()),
        403..=405 => Err(format!(
            "{}; if this account may only write, set `serverVersion`",
            describe_refusal(reply)
        )),
        _ => Err(describe_refusal(reply)),
    }
}

/// There is at least one.
pub struct Hosts {
    all: Vec<Host>,
    turn: Cell<usize>,
}

impl Hosts {
    pub fn open(connection: &Connection) -> Result<Self> {
        let tls =
            connection.addresses.iter().any(Address::is_encrypted).then(|| connection.tls.load());
        let tls = tls.transpose().map_err(|error| Error::Fatal(error.to_string()))?;
        let open = |address: &Address| {
            Ok(Host {
                address: address.clone(),
                client: Client::open(address, connection, tls.as_ref())?,
                stated_version: connection.version,
                needs_pipelines: connection.pipeline.is_some(),
                version: Cell::new(None),
                resting_until: Cell::new(None),
                rest: RefCell::new(REST),
            })
        };
        Ok(Self {
            all: connection.addresses.iter().map(open).collect::<Result<_>>()?,
            turn: Cell::new(0),
        })
    }

    pub fn count(&self) -> usize {
        self.all.len()
    }

    pub fn any_is_live(&self) -> bool {
        self.all.iter().any(Host::is_live)
    }

    /// The next live host, or simply the next if none is.
    pub fn next(&self) -> &Host {
        let mut in_turn = (0..self.count()).map(|step| (self.turn.get() + step) % self.count());
        let place = in_turn.find(|place| self.all[*place].is_live()).unwrap_or(self.turn.get());
        self.turn.set((place + 1) % self.count());
        &self.all[place]
    }

    /// Says what each host is. It fails if none can be used.
    pub async fn probe(&self) -> Result<String> {
        let findings = join_all(self.all.iter().map(Host::probe)).await;
        let lines = self.all.iter().zip(&findings).map(|(host, finding)| match finding {
            Ok(version) => format!("{} is {version}", host.address),
            Err(cause) => format!("{} cannot be used: {cause}", host.address),
        });
        let report = lines.collect::<Vec<_>>().join("; ");
        if findings.iter().any(Result::is_ok) { Ok(report) } else { Err(Error::Failed(report)) }
    }
}
