//! The events of one request or call, within bounds that its size alone does not set.

use millrace_core::event::{Events, Rows};

const MOST_EVENTS: usize = 1 << 22;
/// More than any real event has. It bounds the memory that decoding one event takes.
const MOST_HEADERS: usize = 1 << 16;
/// What the events may take in memory, beyond a few times the size of their input.
const SPARE_WEIGHT: usize = 64 << 20;

/// The bound that an input has passed.
pub struct Excess(pub &'static str);

pub struct Gathered {
    rows: Rows,
    count: usize,
    most_weight: usize,
}

impl Gathered {
    pub fn new(input_bytes: usize) -> Self {
        let most_weight = input_bytes.saturating_mul(4).saturating_add(SPARE_WEIGHT);
        Self { rows: Rows::default(), count: 0, most_weight }
    }

    /// Where one more event goes.
    #[inline]
    pub fn one_more(&mut self) -> Result<&mut Rows, Excess> {
        self.count += 1;
        if self.count > MOST_EVENTS {
            return Err(Excess("it holds more than 4,194,304 events"));
        }
        if self.rows.finished_weight() > self.most_weight {
            return Err(Excess("its events have too many different header names"));
        }
        Ok(&mut self.rows)
    }

    pub fn finish(self) -> Vec<Events> {
        self.rows.finish()
    }
}

/// Adds to the headers of the event that is being decoded.
#[inline]
pub fn add_header<T>(headers: &mut Vec<T>, header: T) -> Result<(), Excess> {
    if headers.len() == MOST_HEADERS {
        return Err(Excess("an event has more than 65,536 headers"));
    }
    headers.push(header);
    Ok(())
}
