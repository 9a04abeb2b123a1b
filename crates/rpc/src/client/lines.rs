//! Sends each line of an input as an event.

use std::io::{ErrorKind, Read};
use std::path::Path;
use std::sync::Arc;

use millrace_config::Environment;
use millrace_core::event::{Events, Existing};
use millrace_core::source::framer::{Framer, Framing, READ_BYTES, Stream};
use millrace_core::{At, Error, Result};
use millrace_java::{Charset, Malformed};

use crate::sink::{Hop, Settings, context_outside_an_agent};

/// A longer line goes in pieces, each of which a source takes even at three bytes a character.
const LONGEST_LINE: usize = 32 << 20;

pub(super) struct Sender {
    pub accepted: u64,
    hop: Hop,
    headers: Vec<(Arc<str>, String)>,
    framing: Framing,
}

impl Sender {
    pub fn new(
        settings: &Settings,
        headers: Vec<(String, String)>,
        environment: &Environment,
    ) -> Result<Self> {
        let name = environment.property("file.encoding").unwrap_or("UTF-8");
        let charset = Charset::for_name(name).ok_or_else(|| {
            Error::Fatal(format!("-Dfile.encoding names an unknown charset, {name}"))
        })?;
        let framing = Framing {
            charset,
            malformed: (charset != Charset::UTF_8).then_some(Malformed::Replace),
            bare_cr_ends_line: true,
            limit: Some(LONGEST_LINE),
            ..Framing::default()
        };
        let headers = headers.into_iter().map(|(name, value)| (name.into(), value)).collect();
        let hop = Hop::open(settings, &context_outside_an_agent())?;
        Ok(Self { accepted: 0, hop, headers, framing })
    }

    /// What one read gives is sent at once, so that a slow pipe is not held back.
    pub async fn send(&mut self, mut input: impl Read + Send + 'static, name: &Path) -> Result<()> {
        let (mut framer, mut stream) =
            (Framer::new(self.framing.clone()), Stream::new(&self.framing));
        let mut buffer = vec![0; READ_BYTES];
        loop {
            // Off this thread, so that a source that hangs up meanwhile is noticed in time.
            let reading =
                tokio::task::spawn_blocking(move || (input.read(&mut buffer), input, buffer));
            let read;
            (read, input, buffer) = reading.await.map_err(Error::failed)?;
            let count = match read {
                Err(cause) if cause.kind() == ErrorKind::Interrupted => continue,
                read => read.at("read", name)?,
            };
            match count {
                0 => framer.finish(&mut stream),
                _ => framer.push(&mut stream, &buffer[..count]),
            }
            let framed = framer.take(None);
            if let Some(letter) = framed.rejected.first() {
                return Err(Error::failed(format_args!("{}: {}", name.display(), letter.detail)));
            }
            self.send_events(framed.events).await?;
            if count == 0 {
                return Ok(());
            }
        }
    }

    async fn send_events(&mut self, mut events: Events) -> Result<()> {
        for (name, value) in &self.headers {
            events.set_constant(name, value, Existing::Replace);
        }
        let (mut call, mut rows) = (self.hop.new_call(), 0..events.len());
        while !rows.is_empty() {
            let count = self.hop.pack(&events, rows.clone(), &mut call);
            self.hop.send(&mut call).await?;
            rows.start += count;
            self.accepted += count as u64;
        }
        Ok(())
    }
}
