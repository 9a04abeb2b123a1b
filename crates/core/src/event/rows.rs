//! Events one at a time, for inputs where each brings its own headers.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Column, Events, Span, Values};

/// A batch ends before its grid of events and header names would be mostly empty cells.
const MOST_EMPTY_CELLS: usize = 16 << 10;
const LARGEST_BATCH_BYTES: usize = 1 << 20;

/// One event that owns its parts, for the slow paths.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Event {
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Events {
    pub fn event(&self, row: usize) -> Event {
        let headers =
            self.headers(row).map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        Event { headers, body: self.body(row).to_vec() }
    }
}

/// Gathers events into batches. Memory stays in proportion to the input, whatever the headers.
#[derive(Default)]
pub struct Rows {
    finished: Vec<Events>,
    finished_weight: usize,
    open: Events,
    columns: HashMap<Arc<str>, usize>,
    cells: usize,
}

impl Rows {
    /// A name that is given twice keeps its last value.
    pub fn push<N: AsRef<str>, V: AsRef<str>>(
        &mut self,
        headers: impl ExactSizeIterator<Item = (N, V)>,
        body: &[u8],
    ) {
        let bytes = self.open.text.len() + self.open.binary.len();
        let grid = self.open.len() * self.open.columns.len().max(headers.len());
        if bytes > LARGEST_BATCH_BYTES || grid > self.cells * 2 + MOST_EMPTY_CELLS {
            self.finish_batch();
        }
        let row = self.open.len();
        let span = self.open.store_bytes(body);
        self.open.bodies.push(span);
        for (position, (name, value)) in headers.enumerate() {
            let index = self.column_index(name.as_ref(), position);
            let span = self.open.store(value.as_ref());
            if let Values::Each(spans) = &mut self.open.columns[index].values {
                spans.resize(row, Span::ABSENT);
                spans.push(span);
            }
            self.cells += 1;
        }
    }

    pub fn push_event(&mut self, event: &Event) {
        self.push(event.headers.iter().map(|(name, value)| (name, value)), &event.body);
    }

    /// The memory that the batches before the open one take, for a decoder that bounds it.
    pub fn finished_weight(&self) -> usize {
        self.finished_weight
    }

    pub fn finish(mut self) -> Vec<Events> {
        self.finish_batch();
        self.finished
    }

    fn column_index(&mut self, name: &str, position: usize) -> usize {
        // Senders mostly give the same names in the same order.
        if self.open.columns.get(position).is_some_and(|column| &*column.name == name) {
            return position;
        }
        if let Some(index) = self.columns.get(name) {
            return *index;
        }
        let name: Arc<str> = name.into();
        self.columns.insert(Arc::clone(&name), self.open.columns.len());
        self.open.columns.push(Column { name, values: Values::Each(Vec::new()) });
        self.open.columns.len() - 1
    }

    fn finish_batch(&mut self) {
        let mut events = std::mem::take(&mut self.open);
        let rows = events.len();
        for column in &mut events.columns {
            if let Values::Each(spans) = &mut column.values {
                spans.resize(rows, Span::ABSENT);
            }
        }
        self.columns.clear();
        self.cells = 0;
        if rows > 0 {
            self.finished_weight += events.weight();
            self.finished.push(events);
        }
    }
}
