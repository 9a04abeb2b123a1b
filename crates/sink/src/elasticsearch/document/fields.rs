//! Flume's layouts: which field holds the body, and which hold the headers.

use std::borrow::Cow;

use millrace_core::event::{Column, Events};

use super::Embedding;
use super::template::{Template, When};
use crate::elasticsearch::clock::{Clock, DATE_HEADER, MILLIS_HEADER};

/// The headers that the LogStash layout repeats at the top, and their names there.
const LIFTED: [(&str, &str); 4] = [
    ("source", "@source"),
    ("type", "@type"),
    ("host", "@source_host"),
    ("src_path", "@source_path"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// `@message`, `@timestamp`, and the headers under `@fields`.
    LogStash,
    /// `@message`, `@timestamp`, and the headers beside them.
    Flat,
    /// `body`, and the headers beside it.
    Dynamic,
}

#[derive(Clone, Copy, Debug)]
pub struct Fields {
    pub shape: Shape,
    pub drops_broken_headers: bool,
}

impl Fields {
    /// With `needs_date`, every document has `@timestamp`, as a data stream demands.
    pub(super) fn compile<'a>(
        self,
        needs_date: bool,
        embedding: Embedding,
        events: &'a Events,
        clock: Clock<'a>,
    ) -> Template<'a> {
        let mut template = Template::new(events, clock, embedding, self.drops_broken_headers);
        let body_name = if self.shape == Shape::Dynamic { "body" } else { "@message" };
        let has_date = needs_date || self.shape != Shape::Dynamic;
        template.open_object();
        template.add_body(body_name);
        if has_date {
            template.add_date(DATE_HEADER, needs_date);
        }
        if self.shape == Shape::LogStash {
            add_logstash_headers(&mut template, events, needs_date);
        } else {
            let is_flat = self.shape == Shape::Flat;
            for Column { name, values } in events.columns() {
                match &**name {
                    MILLIS_HEADER if is_flat => template.add_header(name, values, When::NotTheDate),
                    "offset" if is_flat => template.add_number(name, values),
                    DATE_HEADER if has_date => {
                        template.add_header(name, values, When::Filled { unless: None })
                    }
                    _ => template.add_header(
                        &free_name(name, body_name, events),
                        values,
                        When::Present,
                    ),
                }
            }
        }
        template.close_object();
        template
    }
}

fn add_logstash_headers<'a>(template: &mut Template<'a>, events: &'a Events, needs_date: bool) {
    if let Some(values) = events.column(DATE_HEADER).filter(|_| needs_date) {
        template.add_header(DATE_HEADER, values, When::Filled { unless: None });
    }
    for (header, field) in LIFTED {
        if let Some(values) = events.column(header) {
            template.add_header(field, values, When::Filled { unless: events.column(field) });
        }
    }
    template.open_field("@fields");
    for Column { name, values } in events.columns() {
        template.add_header(name, values, When::Present);
    }
    template.close_object();
}

/// A header that has the name of the body's field becomes `body_1`, or the next that is free.
fn free_name<'n>(name: &'n str, body_name: &str, events: &Events) -> Cow<'n, str> {
    if name != body_name {
        return Cow::Borrowed(name);
    }
    let mut candidates = (1u64..).map(|number| format!("{name}_{number}"));
    Cow::Owned(candidates.find(|candidate| events.column(candidate).is_none()).unwrap_or_default())
}
