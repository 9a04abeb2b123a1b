//! Lines over TCP, each answered with `OK`.

use std::io;
use std::rc::Rc;

use millrace_config::{Component, Section};
use millrace_core::Outlet;
use millrace_core::dead_letter::{Letter, Stage};
use millrace_core::event::Event;
use millrace_core::queue::Replay;
use millrace_core::source::SourcePlan;
use millrace_core::source::framer::{self, DEFAULT_LIMIT_BYTES};
use millrace_java::Charset;
use millrace_tls::ServerSettings;

use super::{TcpPlan, Turns};
use crate::decode::netcat::{Decoder, Lines};
use crate::listener::{self, Connection, Limits, Listener, Service};

pub(crate) static NETCAT: Component<Box<dyn SourcePlan>> = Component {
    aliases: &["netcat"],
    classes: &["org.apache.flume.source.NetcatSource"],
    summary: "Listens on a TCP port, and makes an event of each line.",
    configure,
};

#[derive(Clone, Copy)]
struct Settings {
    charset: Charset,
    limit: usize,
    acknowledges: bool,
}

fn configure(source: &Section<'_>) -> Option<Box<dyn SourcePlan>> {
    let host = source.key("bind", "The host name or address to listen on.").required().text();
    let port = listener::port(&source.key("port", "The port to listen on.").required());
    let limit = source.key(
        "max-line-length",
        "A line of more characters than this, with its break, is refused. The default is 1,048,576.",
    );
    let settings = Settings {
        limit: framer::limit(&limit).unwrap_or(DEFAULT_LIMIT_BYTES),
        acknowledges: source.key("ack-every-event", "Each line is answered with `OK`.").flag(true),
        charset: source.key("encoding", "What senders write in. Events are UTF-8.").charset(),
    };
    let (tls, limits) = (ServerSettings::configure(source), Limits::configure(source));
    Some(Box::new(TcpPlan {
        listener: Listener { host: host?.to_owned(), ports: vec![port?], tls, limits },
        service: move |outlet| Netcat { outlet, settings, turns: Turns::default() },
    }))
}

struct Netcat {
    outlet: Rc<Outlet>,
    settings: Settings,
    turns: Turns,
}

impl Service for Netcat {
    async fn serve(&self, connection: &mut Connection) -> io::Result<()> {
        let mut decoder = Decoder::new(self.settings.charset, self.settings.limit);
        let mut unanswered = None;
        loop {
            let filled = connection.fill().await;
            let turn = self.turns.take().await?;
            let lines = decoder.decode(connection.buffer(), connection.has_ended());
            connection.consume(lines.used);
            let is_too_long = lines.is_too_long;
            let reply = self.deliver(lines, decoder.charset(), turn).await?;
            // What a sender has sent still counts if it hangs up without reading its answers.
            if !reply.is_empty() && unanswered.is_none() {
                unanswered = connection.write(&reply).await.err();
            }
            if is_too_long {
                return Err(io::Error::other("a line is longer than `max-line-length`"));
            }
            if !matches!(filled, Ok(true)) {
                self.keep_fragment(connection.buffer()).await?;
                return filled.and(unanswered.map_or(Ok(()), Err));
            }
        }
    }
}

impl Netcat {
    /// Returns what to answer.
    async fn deliver(
        &self,
        lines: Lines,
        charset: Charset,
        turn: impl Sized,
    ) -> io::Result<Vec<u8>> {
        let Settings { limit, acknowledges, .. } = self.settings;
        let count = lines.events.len();
        let (places, letters): (Vec<usize>, Vec<Letter>) = lines.rejected.into_iter().unzip();
        self.outlet.context.dead_letter(letters).await.map_err(io::Error::other)?;
        let sent = self.outlet.send(lines.events, Replay::Impossible).await;
        drop(turn);
        let outcome = sent.map_err(io::Error::other)?;
        let answer = match acknowledges {
            false => "",
            true if outcome.await => "OK\n",
            true => "FAILED: A channel could not store the event\n",
        };
        let (mut text, mut answered) = (String::new(), 0);
        for place in places {
            text += &answer.repeat(place - std::mem::replace(&mut answered, place));
            text += &format!("FAILED: Event is not valid {charset}\n");
        }
        text += &answer.repeat(count - answered);
        if lines.is_too_long {
            text += &format!(
                "FAILED: Event exceeds the maximum length ({limit} chars, including newline)\n"
            );
        }
        let mut reply = Vec::new();
        charset.encode(&text, &mut reply);
        Ok(reply)
    }

    async fn keep_fragment(&self, fragment: &[u8]) -> io::Result<()> {
        if fragment.is_empty() {
            return Ok(());
        }
        let event = Event { headers: Vec::new(), body: fragment.to_vec() };
        let detail = "the connection broke, or the source stopped, in the middle of this line";
        let letter = Letter::new(Stage::Source, "unfinished_line", detail, event);
        self.outlet.context.dead_letter(vec![letter]).await.map_err(io::Error::other)
    }
}
