//! The time of an event, as its headers give it.

use std::sync::LazyLock;

use millrace_core::event::{Events, Values};
use millrace_java::{DateFormat, Zone};

pub(super) const MILLIS_HEADER: &str = "timestamp";
pub(super) const DATE_HEADER: &str = "@timestamp";

/// The text of a header that an event has, unless it is blank.
#[inline]
pub(super) fn filled<'a>(
    events: &'a Events,
    values: Option<&Values>,
    row: usize,
) -> Option<&'a str> {
    events.text(values?.at(row)).filter(|text| !text.trim_start().is_empty())
}

pub(super) fn is_constant(values: Option<&Values>) -> bool {
    !matches!(values, Some(Values::Each(_)))
}

#[derive(Clone, Copy)]
pub(super) struct Clock<'a> {
    events: &'a Events,
    millis: Option<&'a Values>,
    date: Option<&'a Values>,
    now_millis: i64,
}

impl<'a> Clock<'a> {
    pub fn new(events: &'a Events, now_millis: i64) -> Self {
        Self {
            events,
            millis: events.column(MILLIS_HEADER),
            date: events.column(DATE_HEADER),
            now_millis,
        }
    }

    pub fn is_constant(&self) -> bool {
        is_constant(self.millis) && is_constant(self.date)
    }

    /// The time that decides an event's index.
    pub fn index_millis(&self, row: usize) -> i64 {
        let text =
            filled(self.events, self.millis, row).or_else(|| filled(self.events, self.date, row));
        text.and_then(|text| text.parse().ok()).unwrap_or(self.now_millis)
    }

    /// The time to write as `@timestamp`, unless the event brings that header itself.
    pub fn document_millis(&self, row: usize, or_now: bool) -> Option<i64> {
        if filled(self.events, self.date, row).is_some() {
            return None;
        }
        let given = filled(self.events, self.millis, row).and_then(|text| text.parse().ok());
        given.or(or_now.then_some(self.now_millis))
    }
}

/// Writes `"2016-04-20T06:33:00.734Z"`, and consults the calendar only when the minute changes.
#[derive(Default)]
pub(super) struct IsoDates {
    minute: Option<i64>,
    up_to_seconds: String,
}

impl IsoDates {
    pub fn write(&mut self, millis: i64, out: &mut Vec<u8>) {
        static UP_TO_SECONDS: LazyLock<DateFormat> = LazyLock::new(|| {
            DateFormat::parse("\"yyyy-MM-dd'T'HH:mm:").expect("the pattern is valid")
        });
        let minute = Some(millis.div_euclid(60_000));
        if self.minute != minute {
            self.minute = minute;
            self.up_to_seconds.clear();
            UP_TO_SECONDS.format(millis, &Zone::utc(), &mut self.up_to_seconds);
        }
        let within = millis.rem_euclid(60_000);
        let digit = |unit: i64| b'0' + (within / unit % 10) as u8;
        out.extend_from_slice(self.up_to_seconds.as_bytes());
        out.extend_from_slice(&[
            digit(10_000),
            digit(1000),
            b'.',
            digit(100),
            digit(10),
            digit(1),
            b'Z',
            b'"',
        ]);
    }
}
