//! Writing events to Kafka, for the sink and for the channel.
//!
//! An event is confirmed only when a broker has acknowledged it or it is a dead letter, and it is
//! a dead letter for its content only if it was refused with no other record in the request.

mod delivery;
mod layout;
mod link;
mod verdict;

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use futures_util::future::LocalBoxFuture;
use millrace_core::dead_letter::Stage;
use millrace_core::queue::{Claim, Load};
use millrace_core::sink::Sink;
use millrace_core::{Context, Result};
use tokio::sync::RwLock;
use tokio::time::Instant;

pub use layout::{Layout, Topic};

use self::delivery::Delivery;
use self::link::Link;
use crate::client::{self, Settings};

/// The library gathers the deliveries into requests, so many small ones keep it busy.
const DELIVERIES: usize = 64;
const BYTES_PER_DELIVERY: usize = 64 << 10;

pub struct Plan {
    pub settings: Settings,
    pub layout: Layout,
    pub batch_size: usize,
    pub stage: Stage,
}

impl Plan {
    pub async fn probe(&self) -> Result<Option<String>> {
        self.settings.probe(self.layout.fixed_topic().map_or(&[], std::slice::from_ref)).await
    }
}

pub struct Publisher {
    plan: Arc<Plan>,
    context: Context,
    link: RefCell<Option<Rc<Link>>>,
    /// Shared by ordinary deliveries, and held alone to find out which record is refused.
    wire: RwLock<()>,
    last_accepted: Cell<Option<Instant>>,
}

impl Publisher {
    pub fn open(plan: &Arc<Plan>, context: &Context) -> Result<Self> {
        Ok(Self {
            link: RefCell::new(Some(Rc::new(Link::open(&plan.settings)?))),
            plan: Arc::clone(plan),
            context: context.clone(),
            wire: RwLock::new(()),
            last_accepted: Cell::new(None),
        })
    }

    fn link(&self) -> Result<Rc<Link>> {
        let mut link = self.link.borrow_mut();
        if let Some(link) = link.as_ref().filter(|link| !link.is_spent()) {
            return Ok(Rc::clone(link));
        }
        // A store that cannot be read now is no reason to stop a running agent.
        let fresh = Link::open(&self.plan.settings).map_err(millrace_core::Error::failed)?;
        Ok(Rc::clone(link.insert(Rc::new(fresh))))
    }
}

impl Sink for Publisher {
    fn batch_limit(&self) -> Load {
        Load { events: self.plan.batch_size, bytes: BYTES_PER_DELIVERY }
    }

    fn concurrency(&self) -> usize {
        DELIVERIES
    }

    fn deliver(&self, claims: Vec<Claim>) -> LocalBoxFuture<'_, Result<()>> {
        // Being made to yield at the lock would let a later delivery overtake this one.
        let delivery = async move { Delivery::new(self, claims)?.run().await };
        Box::pin(tokio::task::unconstrained(delivery))
    }

    fn close(&self) -> LocalBoxFuture<'_, Result<()>> {
        Box::pin(async {
            let link = self.link.take().and_then(Rc::into_inner);
            client::close(link).await;
            Ok(())
        })
    }
}
