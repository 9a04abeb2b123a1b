//! A document with holes, made once for a batch.
//!
//! A field that is the same for every event is written as the template is made, and from then on
//! is only copied. Each field ends with a comma, and closing an object takes the last one back.

use std::ops::Range;

use json_escape_simd::escape_into;
use millrace_core::event::{Events, Values};

use super::Embedding;
use super::json::{self, Checker, Kind};
use crate::elasticsearch::clock::{Clock, IsoDates, filled, is_constant};

/// Which events get a field for a header.
#[derive(Clone, Copy)]
pub enum When<'a> {
    Present,
    /// Those where it is not blank, and the other header is.
    Filled {
        unless: Option<&'a Values>,
    },
    /// Those where it has not become `@timestamp`.
    NotTheDate,
}

enum Hole<'a> {
    Body,
    Header { key: Range<usize>, values: &'a Values, when: When<'a>, is_number: bool },
    Date { key: Range<usize>, or_now: bool },
    Close,
}

pub struct Template<'a> {
    text: Vec<u8>,
    /// Each with the place in `text` where it goes.
    holes: Vec<(usize, Hole<'a>)>,
    filler: Filler<'a>,
}

impl<'a> Template<'a> {
    pub fn new(
        events: &'a Events,
        clock: Clock<'a>,
        embedding: Embedding,
        drops_broken_headers: bool,
    ) -> Self {
        let filler = Filler {
            events,
            clock,
            embedding,
            drops_broken_headers,
            has_dropped_headers: false,
            keys: Vec::with_capacity(256),
            checker: Checker::default(),
            dates: IsoDates::default(),
        };
        Self { text: Vec::with_capacity(768), holes: Vec::with_capacity(8), filler }
    }

    pub fn open_object(&mut self) {
        self.text.push(b'{');
    }

    /// Opens a field that holds an object. It must be the last field of its own object.
    pub fn open_field(&mut self, name: &str) {
        json::write_key(name, &mut self.text);
        self.open_object();
    }

    pub fn close_object(&mut self) {
        let follows_text = self.holes.last().is_none_or(|(place, _)| *place < self.text.len());
        self.add(Hole::Close, follows_text);
    }

    pub fn add_body(&mut self, name: &str) {
        json::write_key(name, &mut self.text);
        self.add(Hole::Body, false);
        self.text.push(b',');
    }

    pub fn add_date(&mut self, name: &str, or_now: bool) {
        let key = self.filler.store_key(name);
        self.add(Hole::Date { key, or_now }, self.filler.clock.is_constant());
    }

    pub fn add_header(&mut self, name: &str, values: &'a Values, when: When<'a>) {
        let is_decided = match when {
            When::Present => true,
            When::Filled { unless } => is_constant(unless),
            When::NotTheDate => self.filler.clock.is_constant(),
        };
        let key = self.filler.store_key(name);
        self.add(
            Hole::Header { key, values, when, is_number: false },
            is_decided && is_constant(Some(values)),
        );
    }

    /// A header that is written as a number wherever it is one.
    pub fn add_number(&mut self, name: &str, values: &'a Values) {
        let key = self.filler.store_key(name);
        self.add(
            Hole::Header { key, values, when: When::Present, is_number: true },
            is_constant(Some(values)),
        );
    }

    fn add(&mut self, hole: Hole<'a>, is_constant: bool) {
        if is_constant {
            self.filler.fill(&hole, 0, &mut self.text);
        } else {
            self.holes.push((self.text.len(), hole));
        }
    }

    #[inline]
    pub fn write(&mut self, row: usize, out: &mut Vec<u8>) {
        let mut copied = 0;
        for (place, hole) in &self.holes {
            if *place > copied {
                out.extend_from_slice(&self.text[copied..*place]);
                copied = *place;
            }
            self.filler.fill(hole, row, out);
        }
        out.extend_from_slice(&self.text[copied..]);
    }

    pub fn has_dropped_headers(&self) -> bool {
        self.filler.has_dropped_headers
    }
}

struct Filler<'a> {
    events: &'a Events,
    clock: Clock<'a>,
    embedding: Embedding,
    drops_broken_headers: bool,
    has_dropped_headers: bool,
    keys: Vec<u8>,
    checker: Checker,
    dates: IsoDates,
}

impl<'a> Filler<'a> {
    fn store_key(&mut self, name: &str) -> Range<usize> {
        let start = self.keys.len();
        json::write_key(name, &mut self.keys);
        start..self.keys.len()
    }

    #[inline(always)]
    fn fill(&mut self, hole: &Hole<'_>, row: usize, out: &mut Vec<u8>) {
        match hole {
            Hole::Body => {
                let body = self.events.body_text(row);
                let kind = self.checker.classify(&body);
                self.write_value(&body, kind, out);
            }
            Hole::Header { key, values, when, is_number } => {
                if let Some(text) = self.header(values, *when, row) {
                    self.write_header(key.clone(), text, *is_number, out);
                }
            }
            Hole::Date { key, or_now } => {
                if let Some(millis) = self.clock.document_millis(row, *or_now) {
                    out.extend_from_slice(&self.keys[key.clone()]);
                    self.dates.write(millis, out);
                    out.push(b',');
                }
            }
            Hole::Close => json::close_object(out),
        }
    }

    #[inline]
    fn header(&self, values: &Values, when: When<'_>, row: usize) -> Option<&'a str> {
        let is_wanted = match when {
            When::Present => true,
            When::Filled { unless } => {
                filled(self.events, Some(values), row).is_some()
                    && filled(self.events, unless, row).is_none()
            }
            When::NotTheDate => self.clock.document_millis(row, false).is_none(),
        };
        self.events.text(values.at(row)).filter(|_| is_wanted)
    }

    #[inline]
    fn write_header(&mut self, key: Range<usize>, text: &str, is_number: bool, out: &mut Vec<u8>) {
        let kind = self.checker.classify(text);
        if kind == Kind::Broken && self.drops_broken_headers {
            self.has_dropped_headers = true;
            return;
        }
        out.extend_from_slice(&self.keys[key]);
        match is_number.then(|| text.parse::<i64>()) {
            Some(Ok(number)) => {
                out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes())
            }
            _ => self.write_value(text, kind, out),
        }
        out.push(b',');
    }

    #[inline]
    fn write_value(&self, text: &str, kind: Kind, out: &mut Vec<u8>) {
        if kind == Kind::Object && self.embedding == Embedding::Objects {
            json::write_on_one_line(text, out);
        } else {
            escape_into(text, out);
        }
    }
}
