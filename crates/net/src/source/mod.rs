//! The sources that listen, and those that make events up.

mod datagrams;
pub(crate) mod generators;
pub(crate) mod http;
mod names;
pub(crate) mod netcat;
pub(crate) mod netcat_udp;
mod syslog;
pub(crate) mod syslog_tcp;
pub(crate) mod syslog_udp;

use std::io;
use std::rc::Rc;

use futures_util::future::LocalBoxFuture;
use millrace_core::source::{Reach, SourcePlan};
use millrace_core::{Outlet, Result};
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::listener::{Listener, Service};

const ANY_ADDRESS: &str = "0.0.0.0";

/// A source that is a listener and a service on it.
struct TcpPlan<F> {
    listener: Listener,
    service: F,
}

impl<S: Service, F: Fn(Rc<Outlet>) -> S + Send + Sync> SourcePlan for TcpPlan<F> {
    fn run(&self, outlet: Rc<Outlet>) -> LocalBoxFuture<'_, Result<()>> {
        let service = (self.service)(Rc::clone(&outlet));
        Box::pin(async move { self.listener.run(&outlet.context, service).await })
    }

    fn reach(&self) -> Reach {
        Reach::Network
    }

    fn probe(&self) -> LocalBoxFuture<'_, Result<Option<String>>> {
        Box::pin(self.listener.probe())
    }
}

/// Events can take far more memory than their input. So while the channels are full, only a few
/// connections wait with events, and the others with what they have read.
struct Turns(Semaphore);

impl Default for Turns {
    fn default() -> Self {
        Self(Semaphore::new(16))
    }
}

impl Turns {
    async fn take(&self) -> io::Result<SemaphorePermit<'_>> {
        self.0.acquire().await.map_err(io::Error::other)
    }
}
