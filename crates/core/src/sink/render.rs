//! Showing what a sink would send.

use std::ops::Range;

use serde::Serialize;
use serde::ser::Serializer;

use crate::event::Events;

pub trait Render {
    /// Appends one line of JSON for each row.
    fn render(&mut self, events: &Events, rows: Range<usize>, out: &mut Vec<u8>);
}

/// Writes `{"headers":{…},"body":"…"}`.
pub struct RenderEvents;

impl Render for RenderEvents {
    fn render(&mut self, events: &Events, rows: Range<usize>, out: &mut Vec<u8>) {
        #[derive(Serialize)]
        struct Shown<'a> {
            #[serde(serialize_with = "as_map")]
            headers: (&'a Events, usize),
            body: &'a str,
        }
        fn as_map<S: Serializer>(
            (events, row): &(&Events, usize),
            to: S,
        ) -> Result<S::Ok, S::Error> {
            to.collect_map(events.headers(*row))
        }
        for row in rows {
            let shown = Shown { headers: (events, row), body: &events.body_text(row) };
            // Neither strings nor a vector can fail.
            let _ = serde_json::to_writer(&mut *out, &shown);
            out.push(b'\n');
        }
    }
}
