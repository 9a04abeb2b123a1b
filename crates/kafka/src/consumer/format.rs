//! How records become events.

use std::ffi::{CStr, CString};
use std::sync::Arc;

use millrace_core::dead_letter::{Letter, Stage};
use millrace_core::event::{Event, Events, Existing, Origin, Rows, Span, Values};
use millrace_rpc::avro::event::Decoder;

use super::run::{Record, Run};
use crate::KEY_HEADER;

const OFFSET_BITS: u32 = 40;

pub struct Format {
    as_flume_event: bool,
    stamps: Option<Stamps>,
    /// An event header, and the record header that fills it.
    headers: Vec<(Arc<str>, CString)>,
    stage: Stage,
}

/// The headers that say where a record was. One that the event has already is kept.
pub struct Stamps {
    pub topic_header: Option<Arc<str>>,
}

impl Format {
    pub fn new(
        as_flume_event: bool,
        stamps: Option<Stamps>,
        headers: Vec<(String, String)>,
        stage: Stage,
    ) -> Self {
        let pair = |(name, from): (String, String)| Some((name.into(), CString::new(from).ok()?));
        let headers = headers.into_iter().filter_map(pair).collect();
        Self { as_flume_event, stamps, headers, stage }
    }

    pub fn record_headers(&self) -> impl Iterator<Item = &CStr> {
        self.headers.iter().map(|(_, name)| name.as_c_str())
    }

    /// Each batch comes with the offset that follows it.
    pub fn decode(&self, run: &Run) -> (Vec<(Events, i64)>, Vec<Letter>) {
        let (mut rows, mut decoder, mut letters) =
            (Rows::default(), Decoder::default(), Vec::new());
        // For each row, the place of its record in the run.
        let mut places = Vec::with_capacity(run.records.len());
        let mut whole = Vec::with_capacity(run.records.len());
        for (place, record) in run.records.iter().enumerate() {
            let value = run.field(&record.value).unwrap_or_default();
            let rest = if self.as_flume_event {
                decoder.decode(value, &mut rows).ok()
            } else {
                rows.push(std::iter::empty::<(&str, &str)>(), value);
                Some(&[][..])
            };
            // Other formats can begin like an empty event, and Java then drops the rest.
            let is_whole = rest.is_some_and(<[u8]>::is_empty);
            if rest.is_some() {
                places.push(place);
                whole.push(is_whole);
            }
            if !is_whole {
                letters.push(self.letter(run, record));
            }
        }
        let mut first = 0;
        let batches = rows.finish().into_iter().map(|mut events| {
            let rows = first..first + events.len();
            first = rows.end;
            self.add_headers(&mut events, run, &places[rows.clone()]);
            if !letters.is_empty() {
                events.retain(&whole[rows.clone()]);
            }
            (events, run.records[places[rows.end - 1]].offset + 1)
        });
        (batches.collect(), letters)
    }

    fn add_headers(&self, events: &mut Events, run: &Run, places: &[usize]) {
        let records = || places.iter().map(|place| &run.records[*place]);
        if let Some(stamps) = &self.stamps {
            set_numbers(events, "timestamp", records().map(|record| record.timestamp));
            if let Some(name) = &stamps.topic_header {
                events.set_constant(name, &run.holding.topic, Existing::Keep);
            }
            let partition = run.holding.partition.to_string();
            events.set_constant(&"partition".into(), &partition, Existing::Keep);
            set_numbers(events, "offset", records().map(|record| record.offset));
        }
        for (column, (name, _)) in self.headers.iter().enumerate() {
            let fields =
                places.iter().map(|place| &run.headers[place * self.headers.len() + column]);
            set_texts(events, name, fields.map(|field| run.field(field)));
        }
        set_texts(events, &KEY_HEADER.into(), records().map(|record| run.field(&record.key)));
        if records().all(|record| record.timestamp >= 0) {
            let offsets = records().map(place_in_stream).collect();
            events.set_origin(Origin { stream: run.holding.stream, offsets });
        }
    }

    fn letter(&self, run: &Run, record: &Record) -> Letter {
        let key = run.field(&record.key).map(String::from_utf8_lossy);
        let event = Event {
            headers: key.map(|key| (KEY_HEADER.to_owned(), key.into_owned())).into_iter().collect(),
            body: run.field(&record.value).unwrap_or_default().to_vec(),
        };
        let setting =
            if self.stamps.is_some() { "useFlumeEventFormat" } else { "parseAsFlumeEvent" };
        let detail = format!(
            "offset {} of topic {}, partition {}, is not an AvroFlumeEvent; if no record is, set `{setting} = false`",
            record.offset, run.holding.topic, run.holding.partition
        );
        Letter::new(self.stage, "not_a_flume_event", detail, event)
    }
}

/// A topic that is deleted and made again repeats its offsets, so the record's time is mixed in.
fn place_in_stream(record: &Record) -> u64 {
    (record.timestamp as u64) << OFFSET_BITS | record.offset as u64 & ((1 << OFFSET_BITS) - 1)
}

fn set_numbers(events: &mut Events, name: &str, numbers: impl Iterator<Item = i64>) {
    let mut digits = itoa::Buffer::new();
    let spans = numbers.map(|number| events.store(digits.format(number))).collect();
    events.set_values(&name.into(), Values::Each(spans), Existing::Keep);
}

fn set_texts<'a>(
    events: &mut Events,
    name: &Arc<str>,
    texts: impl Iterator<Item = Option<&'a [u8]>>,
) {
    let mut store = |bytes| events.store(&String::from_utf8_lossy(bytes));
    let spans: Vec<Span> = texts.map(|text| text.map_or(Span::ABSENT, &mut store)).collect();
    if spans.iter().any(|span| span.is_present()) {
        events.set_values(name, Values::Each(spans), Existing::Replace);
    }
}
