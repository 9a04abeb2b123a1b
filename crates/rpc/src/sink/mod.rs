//! The Avro and Thrift sinks.

mod address;
mod hop;
mod link;
mod settings;

use std::path::PathBuf;
use std::sync::Arc;

use futures_util::future::LocalBoxFuture;
use millrace_config::Component;
use millrace_core::dead_letter::Folder;
use millrace_core::queue::{Claim, Load};
use millrace_core::sink::{Sink, SinkPlan};
use millrace_core::{Context, Mode, Result};
use tokio::sync::Mutex;

pub(crate) use self::hop::Hop;
pub(crate) use self::settings::Settings;

/// A queue's measure of bytes is rough. This only keeps a delivery from holding the whole channel.
const LARGEST_DELIVERY_BYTES: usize = 64 << 20;

pub(crate) static AVRO: Component<Box<dyn SinkPlan>> = Component {
    aliases: &["avro"],
    classes: &["org.apache.flume.sink.AvroSink"],
    summary: "Sends events to an Avro source.",
    configure: |section| Some(Box::new(Settings::of_avro_sink(section)?)),
};

pub(crate) static THRIFT: Component<Box<dyn SinkPlan>> = Component {
    aliases: &["thrift"],
    classes: &["org.apache.flume.sink.ThriftSink"],
    summary: "Sends events to a Thrift source.",
    configure: |section| Some(Box::new(Settings::of_thrift_sink(section)?)),
};

impl SinkPlan for Settings {
    fn open(&self, context: &Context) -> Result<Box<dyn Sink>> {
        let limit = Load { events: self.batch_size, bytes: LARGEST_DELIVERY_BYTES };
        Ok(Box::new(Sender { limit, hop: Mutex::new(Hop::open(self, context)?) }))
    }

    fn probe(&self) -> LocalBoxFuture<'_, Result<Option<String>>> {
        Box::pin(async { Hop::open(self, &context_outside_an_agent())?.probe().await.map(Some) })
    }
}

/// A hop only counts and warns through its context.
pub(crate) fn context_outside_an_agent() -> Context {
    Context::new("hop", Mode::Preview, PathBuf::new(), Arc::new(Folder::new(PathBuf::new(), 0)))
}

/// One call is under way at a time, so events arrive in order, as they do from Flume.
struct Sender {
    limit: Load,
    hop: Mutex<Hop>,
}

impl Sink for Sender {
    fn batch_limit(&self) -> Load {
        self.limit
    }

    fn deliver(&self, claims: Vec<Claim>) -> LocalBoxFuture<'_, Result<()>> {
        Box::pin(async move {
            let mut hop = self.hop.lock().await;
            let mut call = hop.new_call();
            let mut packed = Vec::with_capacity(claims.len());
            for mut claim in claims {
                while !claim.rows().is_empty() {
                    let count = hop.pack(claim.events(), claim.rows(), &mut call);
                    packed.push(claim.split_front(count));
                    if !claim.rows().is_empty() {
                        hop.send(&mut call).await?;
                        packed.drain(..).for_each(Claim::confirm);
                    }
                }
            }
            hop.send(&mut call).await?;
            packed.into_iter().for_each(Claim::confirm);
            Ok(())
        })
    }
}
