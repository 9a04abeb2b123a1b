//! Lines over UDP.

use std::net::SocketAddr;

use millrace_config::{Component, Section};
use millrace_core::Context;
use millrace_core::event::{Events, Rows};
use millrace_core::source::SourcePlan;
use millrace_java::address_text;

use super::ANY_ADDRESS;
use super::datagrams::{Receiver, UdpPlan};
use crate::listener;

pub(crate) static NETCAT_UDP: Component<Box<dyn SourcePlan>> = Component {
    aliases: &["netcatudp"],
    classes: &["org.apache.flume.source.NetcatUdpSource"],
    summary: "Listens on a UDP port, and makes an event of each line of a datagram.",
    configure,
};

fn configure(source: &Section<'_>) -> Option<Box<dyn SourcePlan>> {
    let host = source.key("bind", "The host name or address to listen on.").text_or(ANY_ADDRESS);
    let port = listener::port(&source.key("port", "The port to listen on.").required());
    let header = source.key("remoteAddress", "This header gets the sender's address and port.");
    let header = header.text().map(str::to_owned);
    let receiver =
        move |_: &Context| Lines { header: header.clone(), rows: Rows::default(), sender: None };
    Some(Box::new(UdpPlan { host, port: port?, receiver }))
}

struct Lines {
    header: Option<String>,
    rows: Rows,
    /// The last sender, and how Java writes its address.
    sender: Option<(SocketAddr, String)>,
}

impl Receiver for Lines {
    async fn add(&mut self, datagram: &[u8], sender: SocketAddr) {
        self.sender.take_if(|(last, _)| *last != sender);
        let header = self
            .header
            .as_ref()
            .map(|name| (name, &self.sender.get_or_insert_with(|| (sender, java_text(sender))).1));
        let text = datagram.strip_suffix(b"\n").unwrap_or(datagram);
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', text).chain([text.len()]) {
            if start == 0 || start < end {
                self.rows.push(header.into_iter(), &text[start..end]);
            }
            start = end + 1;
        }
    }

    fn finish(&mut self) -> Vec<Events> {
        std::mem::take(&mut self.rows).finish()
    }
}

fn java_text(sender: SocketAddr) -> String {
    let (address, port) = (address_text(sender.ip()), sender.port());
    if sender.is_ipv6() { format!("/[{address}]:{port}") } else { format!("/{address}:{port}") }
}
