//! One `AvroFlumeEvent` in Avro's binary encoding: a map of headers, then the body.

use millrace_avro::binary::{put_bytes, put_long};
use millrace_core::event::{Events, Rows};

use super::binary::{bytes, items};
use crate::wire::{Decoded, Headers, Input, Malformed};

/// Appends one event to `out`.
#[inline]
pub fn encode(events: &Events, row: usize, out: &mut Vec<u8>) {
    let count = events.headers(row).count();
    if count > 0 {
        put_long(out, count as i64);
        for (name, value) in events.headers(row) {
            put_bytes(out, name.as_bytes());
            put_bytes(out, value.as_bytes());
        }
    }
    put_long(out, 0);
    put_bytes(out, events.body(row));
}

/// Decodes any number of events with no allocation for each.
#[derive(Default)]
pub struct Decoder<'a>(Headers<'a>);

impl<'a> Decoder<'a> {
    /// Adds the event at the start of `encoded` to `rows`, and returns the bytes that follow it.
    /// After an error, `rows` is as it was.
    #[inline]
    pub fn decode(&mut self, encoded: &'a [u8], rows: &mut Rows) -> Result<&'a [u8], Malformed> {
        let mut input = Input(encoded);
        self.read(&mut input, rows)?;
        Ok(input.0)
    }

    #[inline]
    pub(super) fn read(&mut self, input: &mut Input<'a>, rows: &mut Rows) -> Decoded<()> {
        let read = items(input, |input| self.0.push(bytes(input)?, bytes(input)?));
        let headers = self.0.drain();
        read?;
        rows.push(headers, bytes(input)?);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ENCODED: &[u8] = b"\x02\x02k\x02v\x00\x04hi";

    #[test]
    fn an_event_is_a_map_and_then_bytes() {
        let mut rows = Rows::default();
        assert_eq!(
            Decoder::default().decode(&[ENCODED, b"rest"].concat(), &mut rows).unwrap(),
            b"rest"
        );
        let events = rows.finish().remove(0);
        assert_eq!((events.header(0, "k"), events.body(0)), (Some("v"), &b"hi"[..]));
        let mut out = Vec::new();
        encode(&events, 0, &mut out);
        assert_eq!(out, ENCODED);
    }

    #[test]
    fn a_cut_event_leaves_nothing_behind() {
        let (mut rows, mut decoder) = (Rows::default(), Decoder::default());
        for length in 0..ENCODED.len() {
            assert!(decoder.decode(&ENCODED[..length], &mut rows).is_err());
        }
        decoder.decode(b"\0\0", &mut rows).unwrap();
        let events = rows.finish().remove(0);
        assert_eq!((events.len(), events.headers(0).count()), (1, 0));
    }
}
