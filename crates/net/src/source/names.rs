//! The host names of senders. A slow name server costs a sender its name, never its events.

use std::cell::RefCell;
use std::collections::HashMap;
use std::net::IpAddr;
use std::rc::Rc;
use std::time::{Duration, Instant};

use millrace_java::{address_text, name_of_address};
use tokio::sync::Semaphore;

const MOST_NAMES: usize = 16 << 10;
const MOST_LOOKUPS: usize = 8;
const LIFETIME: Duration = Duration::from_secs(300);

pub(super) struct Names {
    known: RefCell<HashMap<IpAddr, (Rc<str>, Instant)>>,
    lookups: Semaphore,
}

impl Names {
    pub(super) fn new() -> Rc<Self> {
        Rc::new(Self { known: RefCell::default(), lookups: Semaphore::new(MOST_LOOKUPS) })
    }

    pub(super) fn is_busy(&self) -> bool {
        self.lookups.available_permits() == 0
    }

    /// The address stands in for a name that takes longer than `patience`, until that is known.
    pub(super) async fn of(self: &Rc<Self>, address: IpAddr, patience: Duration) -> Rc<str> {
        let name = match self.recall(address) {
            Some((name, found)) if found.elapsed() < LIFETIME => return name,
            old => old.map_or_else(|| address_text(address).into(), |(name, _)| name),
        };
        if patience.is_zero() {
            return name;
        }
        let names = Rc::clone(self);
        let lookup = tokio::task::spawn_local(async move {
            let _turn = names.lookups.acquire().await;
            if let Ok(name) = tokio::task::spawn_blocking(move || name_of_address(address)).await {
                names.remember(address, name.into());
            }
        });
        let found = tokio::time::timeout(patience, lookup).await.ok().and(self.recall(address));
        found.map_or_else(|| self.remember(address, name), |(name, _)| name)
    }

    fn recall(&self, address: IpAddr) -> Option<(Rc<str>, Instant)> {
        self.known.borrow().get(&address).cloned()
    }

    fn remember(&self, address: IpAddr, name: Rc<str>) -> Rc<str> {
        let mut known = self.known.borrow_mut();
        if known.len() >= MOST_NAMES {
            known.clear();
        }
        known.insert(address, (Rc::clone(&name), Instant::now()));
        name
    }
}
