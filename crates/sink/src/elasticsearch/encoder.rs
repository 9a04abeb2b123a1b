//! Events as the items of a bulk request, or as lines of a preview.

use std::ops::Range;
use std::sync::Arc;

use millrace_core::event::Events;
use millrace_core::now_millis;
use millrace_core::sink::Render;

use super::action::Actions;
use super::clock::Clock;
use super::cluster::Version;
use super::document::{Documents, Embedding};
use super::settings::Settings;

/// Why an event cannot be indexed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Unfit {
    /// A label that many events share.
    pub reason: String,
    pub detail: String,
}

impl Unfit {
    pub fn new(reason: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { reason: reason.into(), detail: detail.into() }
    }
}

/// Encodes the events of one batch. After an error, the caller cuts off what was written.
pub(super) struct Encoder<'a> {
    actions: Actions<'a>,
    /// The line before each document, once it is known to be the same for all.
    action_line: Vec<u8>,
    documents: Documents<'a>,
}

impl<'a> Encoder<'a> {
    pub fn new(
        settings: &'a Settings,
        version: Version,
        embedding: Embedding,
        events: &'a Events,
    ) -> Self {
        let clock = Clock::new(events, now_millis());
        Self {
            actions: Actions::new(&settings.addressing, version, events, clock),
            action_line: Vec::new(),
            documents: Documents::new(
                &settings.layout,
                settings.addressing.data_stream,
                embedding,
                events,
                clock,
            ),
        }
    }

    #[inline]
    pub fn write_item(&mut self, row: usize, out: &mut Vec<u8>) -> Result<(), Unfit> {
        if self.action_line.is_empty() {
            self.write_action_line(row, out)?;
        } else {
            out.extend_from_slice(&self.action_line);
        }
        self.documents.write(row, out)?;
        out.push(b'\n');
        Ok(())
    }

    fn write_action_line(&mut self, row: usize, out: &mut Vec<u8>) -> Result<(), Unfit> {
        let start = out.len();
        if self.actions.creates(row) {
            out.extend_from_slice(br#"{"create":{"#);
        } else {
            out.extend_from_slice(br#"{"index":{"#);
        }
        self.actions.write_fields(row, out)?;
        out.extend_from_slice(b"}}\n");
        if self.actions.are_uniform() {
            self.action_line = out[start..].to_vec();
        }
        Ok(())
    }

    fn write_preview(&mut self, row: usize, out: &mut Vec<u8>) -> Result<(), Unfit> {
        out.push(b'{');
        self.actions.write_fields(row, out)?;
        out.extend_from_slice(br#","_source":"#);
        self.documents.write(row, out)?;
        out.extend_from_slice(b"}\n");
        Ok(())
    }

    /// Whether any document so far has left a header out.
    pub fn has_dropped_headers(&self) -> bool {
        self.documents.has_dropped_headers()
    }
}

/// Shows what the conf's `serverVersion` would be sent, or else a current server.
pub(super) struct Renderer(pub Arc<Settings>);

impl Render for Renderer {
    fn render(&mut self, events: &Events, rows: Range<usize>, out: &mut Vec<u8>) {
        let version = self.0.connection.version.unwrap_or(Version::NEWEST);
        let mut encoder = Encoder::new(&self.0, version, Embedding::Objects, events);
        for row in rows {
            let start = out.len();
            if let Err(Unfit { reason, detail }) = encoder.write_preview(row, out) {
                out.truncate(start);
                let letter = serde_json::json!({ "reason": reason, "detail": detail, "body": events.body_text(row) });
                out.extend_from_slice(format!("{{\"_dead_letter\":{letter}}}\n").as_bytes());
            }
        }
    }
}
