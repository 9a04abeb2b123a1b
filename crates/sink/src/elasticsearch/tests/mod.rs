//! From a conf and events to documents. The integration tests cover what servers answer.

mod any_event;
mod keys;
mod layouts;

use millrace_core::event::{Events, Rows};
use serde_json::Value;

use crate::testing::plan;

const STOCK: &str = "type = elasticsearch\nhostNames = localhost\n";

type Headers<'a> = &'a [(&'a str, &'a str)];

fn events(each: &[(Headers<'_>, &str)]) -> Events {
    let mut rows = Rows::default();
    for (headers, body) in each {
        rows.push(headers.iter().copied(), body.as_bytes());
    }
    rows.finish().remove(0)
}

fn render_text(keys: &str, events: &Events) -> String {
    let mut out = Vec::new();
    plan(keys).renderer().render(events, 0..events.len(), &mut out);
    String::from_utf8(out).unwrap()
}

fn render(keys: &str, events: &Events) -> Vec<Value> {
    render_text(keys, events).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
