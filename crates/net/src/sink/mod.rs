//! The HTTP sink: one POST for each event, in order.

mod endpoint;
mod rules;

use std::cell::{Cell, RefCell};

use bytes::Bytes;
use futures_util::future::LocalBoxFuture;
use hyper::StatusCode;
use millrace_config::Component;
use millrace_core::dead_letter::{Letter, Stage};
use millrace_core::metrics::Count;
use millrace_core::queue::{Claim, Load};
use millrace_core::sink::{Sink, SinkPlan};
use millrace_core::{Backoff, Context, Error, Result};
use millrace_tls::Connector;

use self::endpoint::{Endpoint, Link};
use self::rules::Rules;

pub(crate) static HTTP: Component<Box<dyn SinkPlan>> = Component {
    aliases: &["http"],
    classes: &["org.apache.flume.sink.http.HttpSink"],
    summary: "Posts each body to a URL. `rollback.CODE` and `backoff.CODE` are the rules for a status such as `404`, or a group such as `4XX`.",
    configure: |sink| {
        let (endpoint, rules) = (Endpoint::configure(sink), Rules::configure(sink));
        Some(Box::new(Plan { endpoint: endpoint?, rules }))
    },
};

#[derive(Clone)]
struct Plan {
    endpoint: Endpoint,
    rules: Rules,
}

impl SinkPlan for Plan {
    fn open(&self, context: &Context) -> Result<Box<dyn Sink>> {
        Ok(Box::new(Poster {
            plan: self.clone(),
            tls: self.endpoint.load_tls()?,
            context: context.clone(),
            link: Cell::new(None),
            backoff: RefCell::default(),
        }))
    }

    fn probe(&self) -> LocalBoxFuture<'_, Result<Option<String>>> {
        Box::pin(async {
            self.endpoint.connect(self.endpoint.load_tls()?.as_ref()).await?;
            Ok(Some(format!("can connect to {}", self.endpoint)))
        })
    }
}

struct Poster {
    plan: Plan,
    tls: Option<Connector>,
    context: Context,
    link: Cell<Option<Link>>,
    /// For pauses after an event that is not sent again. The runner makes the others.
    backoff: RefCell<Backoff>,
}

impl Sink for Poster {
    fn batch_limit(&self) -> Load {
        Load { events: 100, bytes: 1 << 20 }
    }

    fn deliver(&self, claims: Vec<Claim>) -> LocalBoxFuture<'_, Result<()>> {
        Box::pin(async move {
            for mut claim in claims {
                while !claim.rows().is_empty() {
                    if self.context.stop.is_cancelled()
                        || !self.settle(claim.split_front(1)).await?
                    {
                        return Ok(());
                    }
                }
            }
            Ok(())
        })
    }
}

impl Poster {
    /// False if the event has gone back to the channel, to be sent again at once.
    async fn settle(&self, event: Claim) -> Result<bool> {
        let (events, row) = (event.events(), event.rows().start);
        if events.body(row).is_empty() {
            // As in Flume, there is nothing to post.
            event.confirm();
            return Ok(true);
        }
        let status = self.post(Bytes::copy_from_slice(events.body(row))).await?;
        let Plan { endpoint, rules } = &self.plan;
        let answer = || format!("{endpoint} answered {status}");
        let pauses = rules.backoff.holds_for(status);
        if rules.rollback.holds_for(status) {
            if pauses {
                return Err(Error::Failed(answer()));
            }
            self.context.metrics.add(Count::Failures, 1);
            self.context.warn(format_args!("{}; will try again", answer()));
            return Ok(false);
        }
        if !status.is_success() {
            let reason = format!("http_{}", status.as_u16());
            let letter = Letter::of_row(Stage::Sink, &reason, answer(), events, row);
            self.context.dead_letter(vec![letter]).await?;
        }
        event.confirm();
        if pauses {
            let pause = self.backoff.borrow_mut().next_pause();
            self.context.pause(pause).await;
        } else {
            self.backoff.borrow_mut().reset();
        }
        Ok(true)
    }

    async fn post(&self, body: Bytes) -> Result<StatusCode> {
        let endpoint = &self.plan.endpoint;
        loop {
            let (mut link, is_fresh) = match self.link.take() {
                Some(link) => (link, false),
                None => (endpoint.connect(self.tls.as_ref()).await?, true),
            };
            match endpoint.post(&mut link, body.clone()).await? {
                Ok(status) => {
                    self.link.set(Some(link));
                    return Ok(status);
                }
                Err(cause) if is_fresh => {
                    return Err(Error::failed(format!("cannot post to {endpoint}: {cause}")));
                }
                // Servers close the connections that they have kept.
                Err(_) => {}
            }
        }
    }
}
