//! Turns bytes into events for every source that reads text: charset, lines, records, size limit.
//!
//! The events are the same however the input is divided into reads. No byte is dropped but line
//! breaks and a leading mark: what cannot become an event becomes a dead letter.

mod binary;
#[cfg(test)]
mod binary_tests;
mod breaks;
mod lines;
mod records;
mod settings;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use millrace_java::{Charset, Malformed, Matcher, Regex};
use uuid::Uuid;

pub use binary::Binary;
pub use lines::Stream;
pub use settings::limit;
pub(crate) use settings::{joiner, most_bytes, start_regex};

use crate::dead_letter::Letter;
use crate::event::{Events, Existing, Origin, Span};
use crate::metrics::Count;
use crate::queue::Replay;
use crate::receipt::Outcome;
use crate::{Outlet, Result};

/// How much a source reads at once, and so about the size of a batch.
pub const READ_BYTES: usize = 256 << 10;
/// The size limit of an event, unless the conf sets one.
pub const DEFAULT_LIMIT_BYTES: usize = 1 << 20;

#[derive(Clone, Debug)]
pub struct Framing {
    pub charset: Charset,
    /// `None` lets bytes that are not UTF-8 through as they are.
    pub malformed: Option<Malformed>,
    pub output_charset: Charset,
    /// As for Java's `readLine`. Otherwise only a CR before LF is special.
    pub bare_cr_ends_line: bool,
    /// In UTF-16 code units, as Flume counts.
    pub limit: Option<usize>,
    /// The limit where that is unset.
    pub most_bytes: usize,
    /// Each line is Docker's JSON, and stands for its `log`.
    pub docker: bool,
    /// `None` makes each line an event.
    pub records: Option<Records>,
    pub offset_header: Option<Arc<str>>,
    /// Set for input that is not text. The other settings then mean nothing.
    pub binary: Option<Binary>,
}

impl Default for Framing {
    fn default() -> Self {
        Self {
            charset: Charset::UTF_8,
            malformed: None,
            output_charset: Charset::UTF_8,
            bare_cr_ends_line: false,
            limit: None,
            most_bytes: DEFAULT_LIMIT_BYTES,
            docker: false,
            records: None,
            offset_header: None,
            binary: None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Records {
    pub boundary: Boundary,
    /// Goes between the lines of a record.
    pub joiner: String,
}

#[derive(Clone, Debug)]
pub enum Boundary {
    /// A line that starts with this begins a record.
    StartPrefix(String),
    /// A line in which this is found begins a record.
    StartRegex(Regex),
    /// A record begins where this is first found in a line, and never with a blank line.
    AtMatch(Regex),
    /// A line that ends with this ends a record. The next blank line is left out.
    EndSuffix(String),
}

/// One for each source. What belongs to a single input is in its [`Stream`].
pub struct Framer {
    framing: Framing,
    start_matcher: Option<Matcher>,
    decoded: String,
    /// The bodies so far, then the newest part of the open record.
    arena: Vec<u8>,
    /// Where the finished bodies end.
    closed: usize,
    has_invalid_utf8: bool,
    bodies: Vec<Span>,
    offsets: Vec<u64>,
    /// A header that all the events so far have.
    shared_header: Option<(Arc<str>, String)>,
    rejected: Vec<Letter>,
    splits: usize,
}

/// What a framer has made of its input since it was last asked.
pub struct Framed {
    pub events: Events,
    pub rejected: Vec<Letter>,
    splits: usize,
}

impl Framer {
    pub fn new(framing: Framing) -> Self {
        let start_matcher = match &framing.records {
            Some(Records {
                boundary: Boundary::StartRegex(regex) | Boundary::AtMatch(regex),
                ..
            }) => Some(regex.matcher()),
            _ => None,
        };
        Self {
            framing,
            start_matcher,
            decoded: String::new(),
            arena: Vec::new(),
            closed: 0,
            has_invalid_utf8: false,
            bodies: Vec::new(),
            offsets: Vec::new(),
            shared_header: None,
            rejected: Vec::new(),
            splits: 0,
        }
    }

    pub fn release_memory(&mut self) {
        self.arena.shrink_to_fit();
        self.bodies.shrink_to_fit();
        self.offsets.shrink_to_fit();
    }

    /// The events, all from one stream, which has the id `origin` if it can be read again.
    pub fn take(&mut self, origin: Option<Uuid>) -> Framed {
        let expected = self.bodies.len();
        let bodies = std::mem::replace(&mut self.bodies, Vec::with_capacity(expected));
        let offsets = std::mem::replace(&mut self.offsets, Vec::with_capacity(expected));
        let text = simdutf8::basic::from_utf8(&self.arena).ok().filter(|_| !self.has_invalid_utf8);
        let mut events = match text {
            Some(text) => Events::from_text(with_room_for_headers(text), bodies),
            None => Events::from_bodies(bodies.iter().map(|span| &self.arena[span.range()])),
        };
        self.arena.clear();
        self.arena.shrink_to(2 * READ_BYTES);
        (self.closed, self.has_invalid_utf8) = (0, false);
        events.encode_bodies(self.framing.output_charset);
        if let Some((name, value)) = self.shared_header.take() {
            events.set_constant(&name, &value, Existing::Replace);
        }
        if let Some(name) = &self.framing.offset_header {
            events.set_numbers(name, &offsets);
        }
        if let Some(stream) = origin {
            events.set_origin(Origin { stream, offsets });
        }
        Framed {
            events,
            rejected: std::mem::take(&mut self.rejected),
            splits: std::mem::take(&mut self.splits),
        }
    }
}

/// Without it the first header would double the buffer, and copy it.
fn with_room_for_headers(text: &str) -> String {
    let mut owned = String::with_capacity(text.len() + text.len() / 8 + 128);
    owned.push_str(text);
    owned
}

impl Framed {
    pub fn is_empty(&self) -> bool {
        self.events.is_empty() && self.rejected.is_empty()
    }

    /// Dead letters get it too, so that it is there after a replay.
    pub fn set_header(&mut self, name: &Arc<str>, value: &str, existing: Existing) {
        self.events.set_constant(name, value, existing);
        for letter in &mut self.rejected {
            letter.headers.insert(name.to_string(), value.to_owned());
        }
    }

    pub async fn send(self, outlet: &Outlet, replay: Replay) -> Result<Outcome> {
        if self.splits > 0 {
            outlet.context.metrics.add(Count::SplitEvents, self.splits);
            outlet
                .context
                .warn("a line or record is longer than the size limit, and is shipped in pieces");
        }
        outlet.context.dead_letter(self.rejected).await?;
        outlet.send(self.events, replay).await
    }
}
