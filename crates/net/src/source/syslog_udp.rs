//! Syslog over UDP: one message in each datagram.

use std::net::{IpAddr, SocketAddr};
use std::rc::Rc;
use std::time::Duration;

use millrace_config::{Component, Section};
use millrace_core::event::Events;
use millrace_core::source::SourcePlan;
use millrace_core::{Context, now_millis};
use millrace_java::{Charset, address_text};

use super::datagrams::{Receiver, UdpPlan};
use super::names::Names;
use super::syslog::{Settings, count_invalid, standard_dialect};
use crate::decode::syslog::Decoder;
use crate::listener;

/// Every other sender waits meanwhile.
const PATIENCE_FOR_A_NAME: Duration = Duration::from_millis(100);

pub(crate) static SYSLOG_UDP: Component<Box<dyn SourcePlan>> = Component {
    aliases: &["syslogudp"],
    classes: &["org.apache.flume.source.SyslogUDPSource"],
    summary: "Listens on a UDP port, and makes an event of each syslog message.",
    configure,
};

fn configure(source: &Section<'_>) -> Option<Box<dyn SourcePlan>> {
    let port = listener::port(&source.key("port", "The port to listen on.").required());
    let settings = Settings::configure(source, standard_dialect(source));
    let host = settings.host.clone();
    let receiver = move |context: &Context| Messages {
        context: context.clone(),
        decoder: Decoder::new(&settings.dialect, settings.keep),
        settings: settings.clone(),
        names: Names::new(),
        sender: None,
    };
    Some(Box::new(UdpPlan { host, port: port?, receiver }))
}

struct Messages {
    context: Context,
    settings: Settings,
    decoder: Decoder,
    names: Rc<Names>,
    /// The last sender of this batch.
    sender: Option<Sender>,
}

struct Sender {
    address: IpAddr,
    text: String,
    name: Option<Rc<str>>,
}

impl Messages {
    async fn identify(&self, address: IpAddr) -> Sender {
        let mut sender = Sender { address, text: String::new(), name: None };
        if self.settings.address_header.is_some() {
            sender.text = address_text(address);
        }
        if self.settings.name_header.is_some() {
            let patience = if self.names.is_busy() { Duration::ZERO } else { PATIENCE_FOR_A_NAME };
            sender.name = Some(self.names.of(address, patience).await);
        }
        sender
    }
}

impl Receiver for Messages {
    async fn add(&mut self, mut datagram: &[u8], sender: SocketAddr) {
        while let [b'\n', rest @ ..] | [rest @ .., b'\n'] = datagram {
            datagram = rest;
        }
        if datagram.is_empty() {
            return;
        }
        if self.sender.is_none() {
            self.decoder.begin(now_millis(), Charset::UTF_8);
        }
        let sender = match self.sender.take() {
            Some(last) if last.address == sender.ip() => last,
            _ => self.identify(sender.ip()).await,
        };
        let address = self.settings.address_header.as_deref().map(|name| (name, &*sender.text));
        match (address, self.settings.name_header.as_deref().zip(sender.name.as_deref())) {
            (Some(address), Some(name)) => self.decoder.push(datagram, false, &[address, name]),
            (address, name) => self.decoder.push(datagram, false, address.or(name).as_slice()),
        }
        self.sender = Some(sender);
    }

    fn finish(&mut self) -> Vec<Events> {
        self.sender = None;
        count_invalid(self.decoder.finish(), &self.context)
    }
}
