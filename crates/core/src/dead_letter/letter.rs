//! One dead letter: a line of JSON. `docs/stored-formats.md` has the fields.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use millrace_java::Charset;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::event::{Event, Events};

pub const VERSION: u32 = 1;

/// Where an event was turned away, and so where a replay puts it back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    /// The body is raw input that a source could not turn into an event.
    Source,
    /// The event as it reached the interceptor at this place in a source's chain, from 0.
    Interceptor(usize),
    Sink,
    /// A channel's store would never take it.
    Channel,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Letter {
    pub version: u32,
    pub time: String,
    pub stage: Stage,
    /// The name of the source, sink or channel.
    pub component: String,
    /// A short label that many letters share, such as `mapper_parsing_exception`.
    pub reason: String,
    pub detail: String,
    pub headers: BTreeMap<String, String>,
    #[serde(flatten)]
    pub body: Body,
    /// The charset of a binary body, if it is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub charset: Option<String>,
    /// The stream and offset that the event's stable id is made from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<(Uuid, u64)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Body {
    #[serde(rename = "body")]
    Text(String),
    #[serde(rename = "body_base64")]
    Binary(String),
}

impl Letter {
    /// The component is filled in when the letter is written.
    pub fn new(stage: Stage, reason: &str, detail: impl Into<String>, event: Event) -> Self {
        let body = match String::from_utf8(event.body) {
            Ok(text) => Body::Text(text),
            Err(error) => Body::Binary(BASE64_STANDARD.encode(error.as_bytes())),
        };
        Self {
            version: VERSION,
            time: chrono::Utc::now().to_rfc3339_opts(chrono::SecondsFormat::Millis, true),
            stage,
            component: String::new(),
            reason: reason.to_owned(),
            detail: detail.into(),
            headers: event.headers.into_iter().collect(),
            body,
            charset: None,
            origin: None,
        }
    }

    pub fn of_row(
        stage: Stage,
        reason: &str,
        detail: impl Into<String>,
        events: &Events,
        row: usize,
    ) -> Self {
        let is_encoded = events.body_span(row).is_none() && events.charset() != Charset::UTF_8;
        Self {
            charset: is_encoded.then(|| events.charset().name().to_owned()),
            origin: events.origin().map(|origin| (origin.stream, origin.offsets[row])),
            ..Self::new(stage, reason, detail, events.event(row))
        }
    }

    /// `None` if someone has damaged the base64.
    pub fn event(&self) -> Option<Event> {
        let body = match &self.body {
            Body::Text(text) => text.clone().into_bytes(),
            Body::Binary(encoded) => BASE64_STANDARD.decode(encoded).ok()?,
        };
        Some(Event { headers: self.headers.clone().into_iter().collect(), body })
    }
}
