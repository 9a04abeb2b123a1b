//! Events, stored by column.
//!
//! Bodies and header values are spans of one shared text, and a header that is the same on every
//! event is stored once. A body that is not UTF-8 lies in a second, binary buffer.

mod codec;
mod headers;
mod rows;
mod span;

use std::borrow::Cow;
use std::ops::Range;

use millrace_java::{Charset, Malformed};
use uuid::Uuid;

pub use headers::{Column, Existing, Values};
pub use rows::{Event, Rows};
pub use span::Span;

/// Where events came from, in terms that hold over retries and restarts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    /// One generation of one file, or one channel log.
    pub stream: Uuid,
    /// Each event's place in the stream.
    pub offsets: Vec<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Events {
    text: String,
    binary: Vec<u8>,
    /// What the bodies in `binary` are encoded in, as far as is known.
    charset: Charset,
    bodies: Vec<Span>,
    columns: Vec<Column>,
    origin: Option<Origin>,
}

impl Default for Events {
    fn default() -> Self {
        Self::from_text(String::new(), Vec::new())
    }
}

impl Events {
    /// Each of `bodies` must lie in `text`, on character boundaries.
    pub fn from_text(text: String, bodies: Vec<Span>) -> Self {
        Self {
            text,
            binary: Vec::new(),
            charset: Charset::UTF_8,
            bodies,
            columns: Vec::new(),
            origin: None,
        }
    }

    pub fn from_bodies(bodies: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        let mut events = Self::default();
        for body in bodies {
            let span = events.store_bytes(body.as_ref());
            events.bodies.push(span);
        }
        events
    }

    pub fn len(&self) -> usize {
        self.bodies.len()
    }

    pub fn is_empty(&self) -> bool {
        self.bodies.is_empty()
    }

    /// The memory that these events take, near enough to bound a channel by.
    pub fn weight(&self) -> usize {
        let per_event =
            self.columns.iter().filter(|column| matches!(column.values, Values::Each(_))).count()
                + 2;
        size_of::<Self>()
            + self.text.capacity()
            + self.binary.capacity()
            + self.columns.len() * size_of::<Column>()
            + self.len() * per_event * size_of::<Span>()
    }

    #[inline]
    pub fn body(&self, row: usize) -> &[u8] {
        let span = self.bodies[row];
        let buffer = if span.is_binary() { &self.binary } else { self.text.as_bytes() };
        &buffer[span.range()]
    }

    /// The body as text. Bytes that mean nothing in its charset become U+FFFD.
    #[inline]
    pub fn body_text(&self, row: usize) -> Cow<'_, str> {
        match self.body_span(row) {
            Some(span) => Cow::Borrowed(&self.text[span.range()]),
            None => Cow::Owned(self.decode_body(row)),
        }
    }

    fn decode_body(&self, row: usize) -> String {
        let mut text = String::new();
        // Replacing cannot fail.
        let _ = self.charset.decode(self.body(row), Malformed::Replace, &mut text);
        text
    }

    /// Where the body lies in the shared text, unless it is binary.
    #[inline]
    pub fn body_span(&self, row: usize) -> Option<Span> {
        Some(self.bodies[row]).filter(|span| !span.is_binary())
    }

    pub fn set_body(&mut self, row: usize, body: &[u8]) {
        self.bodies[row] = self.store_bytes(body);
    }

    /// The charset of the bodies that are not UTF-8.
    pub fn charset(&self) -> Charset {
        self.charset
    }

    /// Says what the bodies are encoded in already.
    pub fn declare_charset(&mut self, charset: Charset) {
        for row in 0..if charset == Charset::ISO_8859_1 { 0 } else { self.len() } {
            let body = self.body(row).to_vec();
            self.bodies[row] = self.store_binary(&body);
        }
        self.charset = charset;
    }

    /// Turns the bodies into `charset`, as a source's `outputCharset` asks.
    pub fn encode_bodies(&mut self, charset: Charset) {
        if charset == Charset::UTF_8 {
            return;
        }
        let mut encoded = Vec::new();
        for row in 0..self.len() {
            encoded.clear();
            charset.encode(&self.body_text(row), &mut encoded);
            if encoded == self.body(row) {
                continue;
            }
            // Latin-1 in and out is how confs pass bytes through, so those may well be UTF-8.
            self.bodies[row] = if charset == Charset::ISO_8859_1 {
                self.store_bytes(&encoded)
            } else {
                self.store_binary(&encoded)
            };
        }
        self.charset = charset;
    }

    /// The text of a header's span, or `None` if the event lacks the header.
    #[inline]
    pub fn text(&self, span: Span) -> Option<&str> {
        span.is_present().then(|| &self.text[span.range()])
    }

    /// Adds to the shared text.
    #[inline]
    pub fn store(&mut self, text: &str) -> Span {
        let start = self.text.len();
        self.text.push_str(text);
        Span::new(start..self.text.len())
    }

    fn store_bytes(&mut self, bytes: &[u8]) -> Span {
        match simdutf8::basic::from_utf8(bytes) {
            Ok(text) => self.store(text),
            Err(_) => self.store_binary(bytes),
        }
    }

    fn store_binary(&mut self, bytes: &[u8]) -> Span {
        let start = self.binary.len();
        self.binary.extend_from_slice(bytes);
        Span::binary(start..self.binary.len())
    }

    pub fn origin(&self) -> Option<&Origin> {
        self.origin.as_ref()
    }

    /// There must be an offset for each event.
    pub fn set_origin(&mut self, origin: Origin) {
        debug_assert_eq!(origin.offsets.len(), self.len());
        self.origin = Some(origin);
    }

    /// Keeps the events whose flag is set.
    pub fn retain(&mut self, keep: &[bool]) {
        fn thin<T>(items: &mut Vec<T>, keep: &[bool]) {
            let mut keep = keep.iter();
            items.retain(|_| keep.next() == Some(&true));
        }
        thin(&mut self.bodies, keep);
        for column in &mut self.columns {
            if let Values::Each(spans) = &mut column.values {
                thin(spans, keep);
            }
        }
        if let Some(origin) = &mut self.origin {
            thin(&mut origin.offsets, keep);
        }
    }

    /// A copy of some events that holds none of the others' text.
    pub fn select(&self, rows: impl Iterator<Item = usize> + Clone) -> Self {
        let mut copy = Self { charset: self.charset, ..Self::default() };
        for row in rows.clone() {
            let span = match self.body_span(row) {
                Some(span) => copy.store(&self.text[span.range()]),
                None => copy.store_binary(self.body(row)),
            };
            copy.bodies.push(span);
        }
        for column in &self.columns {
            let mut moved = |span| self.text(span).map_or(Span::ABSENT, |text| copy.store(text));
            let values = match &column.values {
                Values::Constant(span) => Values::Constant(moved(*span)),
                Values::Each(spans) => {
                    Values::Each(rows.clone().map(|row| moved(spans[row])).collect())
                }
            };
            copy.columns.push(Column { name: column.name.clone(), values });
        }
        copy.origin = self.origin.as_ref().map(|origin| Origin {
            stream: origin.stream,
            offsets: rows.map(|row| origin.offsets[row]).collect(),
        });
        copy
    }

    /// These events themselves if `rows` is all of them.
    pub fn slice(&self, rows: Range<usize>) -> Cow<'_, Self> {
        if rows.len() == self.len() { Cow::Borrowed(self) } else { Cow::Owned(self.select(rows)) }
    }
}
