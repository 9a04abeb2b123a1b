//! The Avro and Thrift sources.

mod filter;
mod layers;
mod service;

use std::marker::PhantomData;
use std::rc::Rc;

use futures_util::future::LocalBoxFuture;
use millrace_config::{Component, Section};
use millrace_core::source::{Reach, SourcePlan};
use millrace_core::{Outlet, Result};
use millrace_net::listener::{self, Intake, Limits, Listener};
use millrace_tls::ServerSettings;

use self::filter::Filter;
use self::layers::Layers;
use self::service::Calls;
use crate::call::Responder;
use crate::{avro, kerberos, thrift};

/// A batch's buffer can address no more than twice this.
const LARGEST_CALL_LIMIT: usize = 1 << 29;

pub(crate) static AVRO: Component<Box<dyn SourcePlan>> = Component {
    aliases: &["avro"],
    classes: &["org.apache.flume.source.AvroSource"],
    summary: "Takes events from Avro sinks and clients.",
    configure: |section| {
        let plan = Plan::<avro::Server>::read(section);
        let compression = section.key("compression-type", "It must match the senders'.");
        let deflates = compression.lenient().choice(&[("none", false), ("deflate", true)]);
        let filter = Filter::read(section);
        let mut plan = Plan { deflates, filter: filter?, ..plan? };
        plan.listener.tls = plan.listener.tls.map(ServerSettings::serving_netty_3);
        plan.own_tls = plan.listener.tls.take_if(|_| deflates);
        Some(Box::new(plan))
    },
};

pub(crate) static THRIFT: Component<Box<dyn SourcePlan>> = Component {
    aliases: &["thrift"],
    classes: &["org.apache.flume.source.ThriftSource"],
    summary: "Takes events from Thrift sinks and clients.",
    configure: |section| {
        let plan = Plan::<thrift::Server>::read(section);
        let help = "Either will do: each call is answered in the protocol that it came in.";
        section.key("protocol", help).choice(&[("compact", ()), ("binary", ())]);
        kerberos::refuse(section, &["agent-principal", "agent-keytab"]);
        Some(Box::new(plan?))
    },
};

struct Plan<R> {
    listener: Listener,
    largest_call: usize,
    deflates: bool,
    /// With deflate, each sender decides where TLS goes, so the listener cannot add it.
    own_tls: Option<ServerSettings>,
    filter: Filter,
    responder: PhantomData<fn() -> R>,
}

impl<R> Plan<R> {
    fn read(section: &Section<'_>) -> Option<Self> {
        let host = section.key("bind", "The name or address to listen on.").required().text();
        let port = listener::port(&section.key("port", "The port to listen on.").required());
        section.key("threads", "One thread serves every connection.").no_effect();
        let largest_call = section
            .key("maxCallBytes", "A call that is larger once inflated is refused. At most 512 MiB.")
            .positive(128 << 20)
            .min(LARGEST_CALL_LIMIT);
        let (tls, limits) = (ServerSettings::configure(section), Limits::configure(section));
        Some(Self {
            listener: Listener { host: host?.to_owned(), ports: vec![port?], tls, limits },
            largest_call,
            deflates: false,
            own_tls: None,
            filter: Filter::default(),
            responder: PhantomData,
        })
    }

    fn layers(&self) -> Result<Layers> {
        Layers::load(self.deflates, self.own_tls.as_ref())
    }
}

impl<R: Responder> SourcePlan for Plan<R> {
    fn run(&self, outlet: Rc<Outlet>) -> LocalBoxFuture<'_, Result<()>> {
        Box::pin(async move {
            let calls = Calls::<R> {
                intake: Intake::new(Rc::clone(&outlet), self.listener.limits.buffered_bytes),
                layers: self.layers()?,
                filter: self.filter.clone(),
                largest_call: self.largest_call,
                responder: PhantomData,
            };
            self.listener.run(&outlet.context, calls).await
        })
    }

    fn reach(&self) -> Reach {
        Reach::Network
    }

    fn probe(&self) -> LocalBoxFuture<'_, Result<Option<String>>> {
        Box::pin(async {
            self.layers()?;
            self.listener.probe().await
        })
    }
}
