//! A batch as the payload of a channel log record. `docs/stored-formats.md` has the layout.

use millrace_java::Charset;
use uuid::Uuid;

use super::{Column, Events, Origin, Span, Values};

const VERSION: u8 = 1;
const CONSTANT: u8 = 0;
const EACH: u8 = 1;

impl Events {
    /// Appends all but the text, which is returned with the place in `out` where it belongs.
    pub fn encode(&self, out: &mut Vec<u8>) -> (usize, &[u8]) {
        out.push(VERSION);
        put_bytes(out, self.charset.name().as_bytes());
        put_length(out, self.text.len());
        let place_of_text = out.len();
        put_bytes(out, &self.binary);
        put_length(out, self.len());
        put_spans(out, &self.bodies);
        put_length(out, self.columns.len());
        for column in &self.columns {
            put_bytes(out, column.name.as_bytes());
            let (kind, spans) = match &column.values {
                Values::Constant(span) => (CONSTANT, std::slice::from_ref(span)),
                Values::Each(spans) => (EACH, spans.as_slice()),
            };
            out.push(kind);
            put_spans(out, spans);
        }
        if let Some(origin) = &self.origin {
            out.extend_from_slice(origin.stream.as_bytes());
            out.extend(origin.offsets.iter().flat_map(|offset| offset.to_le_bytes()));
        }
        (place_of_text, self.text.as_bytes())
    }

    /// `None` unless `payload` is a whole batch in a version that this release knows.
    pub fn decode(payload: &[u8]) -> Option<Self> {
        let mut input = Input(payload);
        input.take(1).filter(|version| version[0] == VERSION)?;
        let charset = Charset::for_name(input.text()?)?;
        let text = input.text()?.to_owned();
        let binary = input.bytes()?.to_vec();
        let rows = input.length()?;
        let bodies = input.spans(rows)?;
        let mut columns = Vec::new();
        for _ in 0..input.length()? {
            let name = input.text()?.into();
            let values = match input.take(1)?[0] {
                CONSTANT => Values::Constant(input.spans(1)?[0]),
                EACH => Values::Each(input.spans(rows)?),
                _ => return None,
            };
            columns.push(Column { name, values });
        }
        let origin = match input.0 {
            [] => None,
            _ => Some(Origin {
                stream: Uuid::from_slice(input.take(16)?).ok()?,
                offsets: input.numbers(rows)?.collect(),
            }),
        };
        Some(Self { text, binary, charset, bodies, columns, origin }).filter(Self::spans_are_sound)
    }

    fn spans_are_sound(&self) -> bool {
        let in_text = |span: &Span| !span.is_binary() && self.text.get(span.range()).is_some();
        let in_binary = |span: &Span| span.is_binary() && self.binary.get(span.range()).is_some();
        self.bodies.iter().all(|span| in_text(span) || in_binary(span))
            && self.columns.iter().all(|column| match &column.values {
                Values::Constant(span) => in_text(span),
                Values::Each(spans) => spans.iter().all(|span| !span.is_present() || in_text(span)),
            })
    }
}

fn put_length(out: &mut Vec<u8>, length: usize) {
    out.extend_from_slice(&(length as u32).to_le_bytes());
}

fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    put_length(out, bytes.len());
    out.extend_from_slice(bytes);
}

fn put_spans(out: &mut Vec<u8>, spans: &[Span]) {
    out.extend(spans.iter().flat_map(|span| span.to_bits().to_le_bytes()));
}

struct Input<'a>(&'a [u8]);

impl<'a> Input<'a> {
    fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        self.0.split_off(..length)
    }

    fn length(&mut self) -> Option<usize> {
        Some(u32::from_le_bytes(self.take(4)?.try_into().ok()?) as usize)
    }

    fn bytes(&mut self) -> Option<&'a [u8]> {
        let length = self.length()?;
        self.take(length)
    }

    fn text(&mut self) -> Option<&'a str> {
        simdutf8::basic::from_utf8(self.bytes()?).ok()
    }

    fn numbers(&mut self, count: usize) -> Option<impl Iterator<Item = u64> + use<'a>> {
        let (words, _) = self.take(count.checked_mul(8)?)?.as_chunks();
        Some(words.iter().map(|word| u64::from_le_bytes(*word)))
    }

    fn spans(&mut self, count: usize) -> Option<Vec<Span>> {
        Some(self.numbers(count)?.map(Span::from_bits).collect())
    }
}

#[cfg(test)]
mod tests {
    use crate::event::{Event, Events, Rows};

    fn any_events(rng: &mut fastrand::Rng) -> Events {
        let mut rows = Rows::default();
        for _ in 0..rng.usize(1..6) {
            let headers = (0..rng.u8(..3))
                .map(|_| (rng.char('a'..='c').to_string(), rng.char(..).to_string()))
                .collect();
            rows.push_event(&Event {
                headers,
                body: (0..rng.u8(..4)).map(|_| rng.u8(..)).collect(),
            });
        }
        rows.finish().remove(0)
    }

    #[test]
    fn a_batch_survives_encoding_and_a_damaged_one_is_refused_or_safe_to_read() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let (events, mut payload) = (any_events(&mut rng), Vec::new());
            let (place, text) = events.encode(&mut payload);
            payload.splice(place..place, text.iter().copied());
            assert_eq!(Events::decode(&payload).as_ref(), Some(&events));
            assert_eq!(Events::decode(&payload[..rng.usize(..payload.len())]), None);
            let at = rng.usize(..payload.len());
            payload[at] = rng.u8(..);
            if let Some(damaged) = Events::decode(&payload) {
                let copy = damaged.select(0..damaged.len());
                assert!((0..damaged.len()).all(|row| copy.event(row) == damaged.event(row)));
            }
        }
    }
}
