//! How sinks that write files turn events into lines.

use std::ops::Range;

use millrace_config::{Component, Section};
use millrace_core::event::Events;

use crate::header_text::HeaderText;

/// The first is the default.
pub static SERIALIZERS: &[&Component<Serializer>] = &[&TEXT, &HEADER_AND_TEXT];

static TEXT: Component<Serializer> = Component {
    aliases: &["text"],
    classes: &["org.apache.flume.serialization.BodyTextEventSerializer$Builder"],
    summary: "Writes each event's body.",
    configure: |section| Some(Serializer::configure(section, false)),
};

static HEADER_AND_TEXT: Component<Serializer> = Component {
    aliases: &["header_and_text"],
    classes: &["org.apache.flume.serialization.HeaderAndBodyTextEventSerializer$Builder"],
    summary: "Writes each event's headers as `{a=1, b=2}`, a space, and its body.",
    configure: |section| Some(Serializer::configure(section, true)),
};

#[derive(Clone, Copy, Debug)]
pub struct Serializer {
    with_headers: bool,
    with_newline: bool,
}

impl Serializer {
    fn configure(section: &Section<'_>, with_headers: bool) -> Self {
        Self {
            with_headers,
            with_newline: section
                .key("appendNewline", "Ends each event with a line feed.")
                .flag(true),
        }
    }

    pub fn write(&self, events: &Events, rows: Range<usize>, out: &mut Vec<u8>) {
        let mut headers = HeaderText::new(events);
        for row in rows {
            if self.with_headers {
                headers.write(row, out);
                out.push(b' ');
            }
            out.extend_from_slice(events.body(row));
            if self.with_newline {
                out.push(b'\n');
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use millrace_core::event::Rows;

    use super::*;

    #[test]
    fn each_event_shows_its_own_headers_in_javas_order() {
        let mut rows = Rows::default();
        rows.push([("b", "2"), ("a", "1")].into_iter(), b"one");
        rows.push([("b", "3")].into_iter(), b"\xff");
        rows.push([("", ""); 0].into_iter(), b"");
        let mut out = Vec::new();
        Serializer { with_headers: true, with_newline: true }.write(
            &rows.finish()[0],
            0..3,
            &mut out,
        );
        assert_eq!(out, b"{a=1, b=2} one\n{b=3} \xff\n{} \n");
    }

    #[test]
    fn bodies_run_together_without_the_newline() {
        let mut out = Vec::new();
        Serializer { with_headers: false, with_newline: false }.write(
            &Events::from_bodies(["a", "b"]),
            0..2,
            &mut out,
        );
        assert_eq!(out, b"ab");
    }
}
