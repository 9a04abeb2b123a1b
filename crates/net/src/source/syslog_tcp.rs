//! Syslog over TCP, on one port or on several: one message in each line.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io;
use std::rc::Rc;
use std::time::Duration;

use millrace_config::{Component, Key, Section};
use millrace_core::event::Events;
use millrace_core::metrics::Count;
use millrace_core::queue::Replay;
use millrace_core::source::SourcePlan;
use millrace_core::source::framer::{self, DEFAULT_LIMIT_BYTES};
use millrace_core::{Outlet, now_millis};
use millrace_java::{Charset, address_text};
use millrace_tls::ServerSettings;

use super::names::Names;
use super::syslog::{Settings, count_invalid, standard_dialect};
use super::{TcpPlan, Turns};
use crate::decode::syslog::{Decoder, Dialect, Frames};
use crate::listener::{self, Connection, Limits, Listener, Service};

const PATIENCE_FOR_A_NAME: Duration = Duration::from_secs(5);

pub(crate) static SYSLOG_TCP: Component<Box<dyn SourcePlan>> = Component {
    aliases: &["syslogtcp"],
    classes: &["org.apache.flume.source.SyslogTcpSource"],
    summary: "Listens on a TCP port, and makes an event of each line of syslog.",
    configure: |source| {
        let port = listener::port(&source.key("port", "The port to listen on.").required());
        plan(source, port.map(|port| vec![port]), standard_dialect(source), Ports::default())
    },
};

pub(crate) static MULTIPORT: Component<Box<dyn SourcePlan>> = Component {
    aliases: &["multiport_syslogtcp"],
    classes: &["org.apache.flume.source.MultiportSyslogTCPSource"],
    summary: "Listens on several TCP ports for syslog. `charset.port.PORT` is the charset of one.",
    configure: |source| {
        let key = source.key("ports", "The ports to listen on, with spaces between.").required();
        let numbers = key.parsed("ports", "", |text| {
            let numbers = text.split_ascii_whitespace().map(listener::parse_port);
            let mut numbers = numbers.collect::<Result<Vec<u16>, _>>()?;
            numbers.sort_unstable();
            // Each 0 stands for another free port.
            numbers.dedup_by(|one, other| one == other && *one != 0);
            Ok::<_, &str>(numbers)
        });
        source.key("batchSize", "A batch is whatever has arrived.").no_effect();
        source.key("readBufferBytes", "All connections share one buffer.").no_effect();
        source.key("numProcessors", "One thread serves all connections.").no_effect();
        plan(source, numbers, Dialect::Multiport, Ports::configure(source))
    },
};

/// What depends on the port that a connection came in on.
#[derive(Clone, Default)]
struct Ports {
    header: Option<String>,
    default_charset: Option<Charset>,
    charsets: BTreeMap<u16, Charset>,
}

impl Ports {
    fn configure(source: &Section<'_>) -> Self {
        let header =
            source.key("portHeader", "This header gets the port.").text().map(str::to_owned);
        let default_charset =
            Some(charset(&source.key("charset.default", "What senders write in.")));
        let by_port = source.sub("charset.port");
        let charsets = by_port.key_names().into_iter().filter_map(|name| {
            let key = by_port.key(name, "What the senders to this port write in.");
            let (charset, port) = (charset(&key), listener::parse_port(name));
            let refuse = |fix| key.error(format!("`{}` does not end in a port", key.name()), fix);
            Some((port.map_err(refuse).ok()?, charset))
        });
        Self { header, default_charset, charsets: charsets.collect() }
    }

    fn charset(&self, port: u16) -> Charset {
        self.charsets.get(&port).copied().or(self.default_charset).unwrap_or(Charset::UTF_8)
    }
}

fn charset(key: &Key<'_>) -> Charset {
    let charset = key.charset();
    if charset.line_feed().len() > 1 {
        key.warn("as in Flume, the byte 0A ends a message, even inside a character", "use UTF-8");
    }
    charset
}

fn plan(
    source: &Section<'_>,
    numbers: Option<Vec<u16>>,
    dialect: Dialect,
    ports: Ports,
) -> Option<Box<dyn SourcePlan>> {
    let settings = Settings::configure(source, dialect);
    let limit =
        source.key("eventSize", "A message is cut after this many bytes. The default is 1 MiB.");
    let limit = framer::limit(&limit).unwrap_or(DEFAULT_LIMIT_BYTES);
    let (tls, limits) = (ServerSettings::configure(source), Limits::configure(source));
    Some(Box::new(TcpPlan {
        listener: Listener { host: settings.host.clone(), ports: numbers?, tls, limits },
        service: move |outlet| Syslog {
            outlet,
            decoder: RefCell::new(Decoder::new(&settings.dialect, settings.keep)),
            settings: settings.clone(),
            ports: ports.clone(),
            limit,
            names: Names::new(),
            turns: Turns::default(),
        },
    }))
}

struct Syslog {
    outlet: Rc<Outlet>,
    decoder: RefCell<Decoder>,
    settings: Settings,
    ports: Ports,
    limit: usize,
    names: Rc<Names>,
    turns: Turns,
}

impl Service for Syslog {
    async fn serve(&self, connection: &mut Connection) -> io::Result<()> {
        let address = connection.peer().ip();
        let (port, text) = (connection.port().to_string(), address_text(address));
        let name = match self.settings.name_header {
            Some(_) => Some(self.names.of(address, PATIENCE_FOR_A_NAME).await),
            None => None,
        };
        let sender = [
            self.ports.header.as_deref().zip(Some(&*port)),
            self.settings.address_header.as_deref().zip(Some(&*text)),
            self.settings.name_header.as_deref().zip(name.as_deref()),
        ];
        let sender: Vec<(&str, &str)> = sender.into_iter().flatten().collect();
        let mut frames = Frames::new(self.limit);
        loop {
            let filled = connection.fill().await;
            let is_last = !matches!(filled, Ok(true));
            let _turn = self.turns.take().await?;
            for events in self.decode(connection, &mut frames, is_last, &sender) {
                self.outlet.send(events, Replay::Impossible).await.map_err(io::Error::other)?;
            }
            if is_last {
                return filled.map(drop);
            }
        }
    }
}

impl Syslog {
    fn decode(
        &self,
        connection: &mut Connection,
        frames: &mut Frames,
        is_last: bool,
        sender: &[(&str, &str)],
    ) -> Vec<Events> {
        let (mut decoder, context) = (self.decoder.borrow_mut(), &self.outlet.context);
        decoder.begin(now_millis(), self.ports.charset(connection.port()));
        let mut cuts = 0;
        let used = frames.split(connection.buffer(), |message, is_cut| {
            cuts += usize::from(is_cut);
            decoder.push(message, is_cut, sender);
        });
        connection.consume(used);
        if is_last && !connection.buffer().is_empty() {
            decoder.push(connection.buffer(), !connection.has_ended(), sender);
        }
        if cuts > 0 {
            context.metrics.add(Count::SplitEvents, cuts);
            context
                .warn(format_args!("messages are cut at {} bytes; raise `eventSize`", self.limit));
        }
        count_invalid(decoder.finish(), context)
    }
}
