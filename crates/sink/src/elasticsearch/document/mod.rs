//! The layouts of documents.

mod csv;
mod fields;
mod json;
mod template;

use millrace_core::event::Events;

use super::clock::Clock;
use super::encoder::Unfit;
pub(super) use csv::Csv;
pub(super) use fields::{Fields, Shape};
use json::{Checker, Kind};
use template::Template;

pub(super) enum Layout {
    /// The body and the headers are fields.
    Fields(Fields),
    /// The body is the document.
    Body,
    Csv(Csv),
}

/// What becomes of a value that is a JSON object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Embedding {
    Objects,
    /// For a second try, when the index's mapping has refused an object.
    Text,
}

impl Layout {
    /// Whether [`Embedding::Text`] would give this event a different document.
    pub fn embeds_json(&self, events: &Events, row: usize) -> bool {
        let mut checker = Checker::default();
        matches!(self, Self::Fields(_))
            && (checker.classify(&events.body_text(row)) == Kind::Object
                || events.headers(row).any(|(_, value)| checker.classify(value) == Kind::Object))
    }
}

/// The headers that a layout which drops broken JSON leaves out.
pub(super) fn broken_headers(events: &Events, row: usize) -> impl Iterator<Item = (&str, &str)> {
    let mut checker = Checker::default();
    events.headers(row).filter(move |(_, value)| checker.classify(value) == Kind::Broken)
}

/// Writes the documents of one batch.
pub(super) enum Documents<'a> {
    Fields(Box<Template<'a>>),
    Body(&'a Events, Checker),
    Csv(&'a Events, &'a Csv),
}

impl<'a> Documents<'a> {
    pub fn new(
        layout: &'a Layout,
        needs_date: bool,
        embedding: Embedding,
        events: &'a Events,
        clock: Clock<'a>,
    ) -> Self {
        match layout {
            Layout::Fields(fields) => {
                Self::Fields(Box::new(fields.compile(needs_date, embedding, events, clock)))
            }
            Layout::Body => Self::Body(events, Checker::default()),
            Layout::Csv(csv) => Self::Csv(events, csv),
        }
    }

    #[inline]
    pub fn write(&mut self, row: usize, out: &mut Vec<u8>) -> Result<(), Unfit> {
        match self {
            Self::Fields(template) => template.write(row, out),
            Self::Body(events, checker) => write_body(&events.body_text(row), checker, out)?,
            Self::Csv(events, csv) => csv.write(&events.body_text(row), out)?,
        }
        Ok(())
    }

    pub fn has_dropped_headers(&self) -> bool {
        matches!(self, Self::Fields(template) if template.has_dropped_headers())
    }
}

fn write_body(body: &str, checker: &mut Checker, out: &mut Vec<u8>) -> Result<(), Unfit> {
    let detail = match checker.classify(body) {
        Kind::Object => {
            json::write_on_one_line(body, out);
            return Ok(());
        }
        Kind::Text | Kind::Broken => "the body is not a JSON object",
        Kind::Unwelcome => {
            "the body's JSON has a duplicate key or half a character, or is nested too deep"
        }
    };
    Err(Unfit::new("invalid_json_body", detail))
}
