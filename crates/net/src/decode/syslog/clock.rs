//! The two forms of time in syslog.

use chrono::{DateTime, Datelike, Months, NaiveDate};
use millrace_java::Zone;

use super::is_space;

const DAY_MILLIS: i64 = 86_400_000;
const MONTHS: [&[u8; 3]; 12] = [
    b"Jan", b"Feb", b"Mar", b"Apr", b"May", b"Jun", b"Jul", b"Aug", b"Sep", b"Oct", b"Nov", b"Dec",
];

pub(super) struct Clock {
    pub(super) zone: Zone,
    pub(super) now: i64,
    year: i32,
    /// A date without a year is taken to lie from eleven months ago to a month from now.
    earliest: i64,
    latest: i64,
    /// The last local time that was turned into an instant, and that instant.
    last: Option<(i64, i64)>,
}

/// Text that has the shape of a time.
pub(super) struct Stamp<'a> {
    pub(super) text: &'a str,
    /// `None` if there is no such date.
    pub(super) millis: Option<i64>,
    pub(super) has_offset: bool,
}

impl Clock {
    pub(super) fn new(zone: Zone) -> Self {
        Self { zone, now: 0, year: 0, earliest: 0, latest: 0, last: None }
    }

    pub(super) fn set(&mut self, millis: i64) {
        let now = DateTime::from_timestamp_millis(millis).unwrap_or_default();
        self.earliest = now.checked_sub_months(Months::new(11)).unwrap_or(now).timestamp_millis();
        self.latest = now.checked_add_months(Months::new(1)).unwrap_or(now).timestamp_millis();
        (self.now, self.year) = (millis, now.year());
    }

    /// Reads `2016-04-20T06:33:00.734+08:00` at the start of `text`.
    pub(super) fn rfc_5424<'a>(
        &mut self,
        text: &'a [u8],
        most_decimals: usize,
    ) -> Option<Stamp<'a>> {
        let mut reader = Reader(text);
        let (year, month, day) = (reader.number(4)?, reader.after(b'-')?, reader.after(b'-')?);
        reader.eat(b'T').then_some(())?;
        let time = reader.time_of_day()?;
        let mut fraction = 0;
        if reader.eat(b'.') {
            let digits = reader.run(most_decimals, |byte| byte.is_ascii_digit())?;
            let padded = digits.iter().chain(b"00").take(3);
            fraction = padded.fold(0, |sum, digit| sum * 10 + i64::from(digit - b'0'));
        }
        let offset = match reader.run(1, |byte| b"Z+-".contains(&byte)) {
            None => None,
            Some(b"Z") => Some(0),
            Some(sign) => {
                let millis = i64::from(reader.number(2)? * 60 + reader.after(b':')?) * 60_000;
                Some(if sign == b"-" { -millis } else { millis })
            }
        };
        let millis = local_millis(year as i32, month, day, time)
            .map(|local| offset.map_or_else(|| self.instant(local), |offset| local - offset));
        reader.stamp(text, millis.map(|millis| millis + fraction), offset.is_some())
    }

    /// Reads `Oct 11 22:14:15` at the start of `text`.
    pub(super) fn rfc_3164<'a>(&mut self, text: &'a [u8]) -> Option<Stamp<'a>> {
        let (name @ [b'A'..=b'Z', b'a'..=b'z', b'a'..=b'z'], rest) = text.split_first_chunk()?
        else {
            return None;
        };
        let mut reader = Reader(rest);
        reader.run(2, is_space)?;
        let day = reader.number(2).or_else(|| reader.number(1))?;
        reader.run(1, is_space)?;
        let time = reader.time_of_day()?;
        let millis = MONTHS.iter().position(|month| *month == name).and_then(|place| {
            let (year, earliest, latest) = (self.year, self.earliest, self.latest);
            let mut in_year =
                |year| Some(self.instant(local_millis(year, place as u32 + 1, day, time)?));
            match in_year(year)? {
                millis if millis > latest => in_year(year - 1),
                millis if millis < earliest => in_year(year + 1),
                millis => Some(millis),
            }
        });
        reader.stamp(text, millis, false)
    }

    /// As Java's calendar: a repeated hour is the later one, and a skipped one runs on.
    fn instant(&mut self, local: i64) -> i64 {
        if let Some((_, instant)) = self.last.filter(|(last, _)| *last == local) {
            return instant;
        }
        let offset = |instant| i64::from(self.zone.offset_seconds(instant)) * 1000;
        let later = offset(local + DAY_MILLIS);
        let instant =
            local - if offset(local - later) == later { later } else { offset(local - DAY_MILLIS) };
        self.last = Some((local, instant));
        instant
    }
}

/// A day or a second too many runs on into the next, as for Java's `SimpleDateFormat`.
fn local_millis(year: i32, month: u32, day: u32, time_of_day: i64) -> Option<i64> {
    let first = NaiveDate::from_ymd_opt(year, month, 1)?.to_epoch_days();
    Some((i64::from(first) + i64::from(day) - 1) * DAY_MILLIS + time_of_day)
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn eat(&mut self, byte: u8) -> bool {
        self.run(1, |found| found == byte).is_some()
    }

    /// From one to `most` bytes that pass the test.
    fn run(&mut self, most: usize, test: impl Fn(u8) -> bool) -> Option<&'a [u8]> {
        let length = self.0.iter().take(most).take_while(|byte| test(**byte)).count();
        self.0.split_off(..length).filter(|run| !run.is_empty())
    }

    fn number(&mut self, length: usize) -> Option<u32> {
        let digits = self.0.get(..length).filter(|digits| digits.iter().all(u8::is_ascii_digit))?;
        self.0 = &self.0[length..];
        Some(digits.iter().fold(0, |sum, digit| sum * 10 + u32::from(digit - b'0')))
    }

    /// Two digits after a separator.
    fn after(&mut self, separator: u8) -> Option<u32> {
        self.eat(separator).then(|| self.number(2))?
    }

    fn time_of_day(&mut self) -> Option<i64> {
        let (hour, minute, second) = (self.number(2)?, self.after(b':')?, self.after(b':')?);
        Some(i64::from(hour * 3600 + minute * 60 + second) * 1000)
    }

    fn stamp(self, start: &'a [u8], millis: Option<i64>, has_offset: bool) -> Option<Stamp<'a>> {
        let text = str::from_utf8(&start[..start.len() - self.0.len()]).ok()?;
        Some(Stamp { text, millis, has_offset })
    }
}
