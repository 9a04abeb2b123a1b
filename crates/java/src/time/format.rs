//! Printing an instant by a `SimpleDateFormat` pattern, in the US English locale.

use chrono::{Datelike, Days, NaiveDate};

use super::tokens::{Token, tokenize, unknown_letter};
use super::{DAY_MILLIS, HOUR_MILLIS, MONTHS, WEEKDAYS, Zone, date_in_cycle};
use crate::PatternError;

/// A `SimpleDateFormat` pattern.
#[derive(Clone, Debug)]
pub struct DateFormat {
    tokens: Vec<Token>,
    resolution_millis: i64,
}

impl DateFormat {
    pub fn parse(pattern: &str) -> Result<DateFormat, PatternError> {
        let tokens = tokenize(pattern)?;
        if tokens.quote_left_open {
            return Err(PatternError::new(
                "a quote in the date pattern is not closed",
                "close it, or write '' for a quote",
            ));
        }
        let mut resolution_millis = i64::MAX;
        for token in &tokens.list {
            if let Token::Letter { letter, count } = *token {
                resolution_millis = resolution_millis.min(resolution(letter, count)?);
            }
        }
        Ok(DateFormat { tokens: tokens.list, resolution_millis })
    }

    /// The output stays the same while `millis.div_euclid(resolution)` does.
    ///
    /// It is `i64::MAX` for a pattern of text alone, and otherwise a minute at most,
    /// since a zone's offset can be any number of minutes.
    pub fn resolution_millis(&self) -> i64 {
        self.resolution_millis
    }

    /// Appends the instant as it reads in `zone`.
    pub fn format(&self, millis: i64, zone: &Zone, out: &mut String) {
        let moment = Moment::new(millis, zone);
        for token in &self.tokens {
            match *token {
                Token::Text(ref text) => out.push_str(text),
                Token::Letter { letter, count } => moment.push_field(letter, count, out),
            }
        }
    }
}

fn resolution(letter: char, count: usize) -> Result<i64, PatternError> {
    match letter {
        'S' => Ok(1),
        's' => Ok(1000),
        'X' if count > 3 => Err(PatternError::new(
            "the date pattern has more than three X in a row",
            "use X, XX or XXX",
        )),
        'z' if count > 3 => Err(PatternError::new(
            "long time zone names (zzzz) are not supported",
            "use z, Z or XXX",
        )),
        _ if "GyYMLwWDdFEuaHkKhmzZX".contains(letter) => Ok(60_000),
        _ => Err(unknown_letter(letter)),
    }
}

/// An instant on a zone's calendar and clock.
struct Moment<'z> {
    millis: i64,
    zone: &'z Zone,
    offset_minutes: i64,
    date: NaiveDate,
    years_to_add: i64,
    millis_of_day: i64,
}

impl<'z> Moment<'z> {
    fn new(millis: i64, zone: &'z Zone) -> Self {
        let offset = i64::from(zone.offset_seconds(millis));
        // The offset is added to the time of day alone, where it cannot overflow.
        let clock = millis.rem_euclid(DAY_MILLIS) + offset * 1000;
        let (date, years_to_add) =
            date_in_cycle(millis.div_euclid(DAY_MILLIS) + clock.div_euclid(DAY_MILLIS));
        Self {
            millis,
            zone,
            offset_minutes: offset / 60,
            date,
            years_to_add,
            millis_of_day: clock.rem_euclid(DAY_MILLIS),
        }
    }

    fn push_field(&self, letter: char, count: usize, out: &mut String) {
        let name = |full: &'static str| if count >= 4 { full } else { &full[..3] };
        match letter {
            'G' => out.push_str(if self.year_of(self.date) > 0 { "AD" } else { "BC" }),
            'M' | 'L' if count >= 3 => out.push_str(name(MONTHS[self.date.month0() as usize])),
            'E' => out.push_str(name(WEEKDAYS[self.date.weekday() as usize])),
            'a' => out.push_str(if self.millis_of_day < DAY_MILLIS / 2 { "AM" } else { "PM" }),
            'y' | 'Y' if count == 2 => push_padded(self.number(letter) % 100, 2, out),
            'z' if self.zone.push_abbreviation(self.millis, out) => {}
            'z' => {
                out.push_str("GMT");
                self.push_offset(Some(":"), out);
            }
            'X' if self.offset_minutes == 0 => out.push('Z'),
            'X' => self.push_offset([None, Some(""), Some(":")][count - 1], out),
            'Z' => self.push_offset(Some(""), out),
            _ => push_padded(self.number(letter), count, out),
        }
    }

    fn number(&self, letter: char) -> i64 {
        let hour = self.millis_of_day / HOUR_MILLIS;
        let within_era = |year: i64| if year > 0 { year } else { 1 - year };
        // A US week starts on Sunday, and belongs to the year in which it ends.
        let days_to_saturday = 6 - self.date.weekday().num_days_from_sunday();
        let saturday = || self.date + Days::new(days_to_saturday.into());
        match letter {
            'y' => within_era(self.year_of(self.date)),
            'Y' => within_era(self.year_of(saturday())),
            'M' | 'L' => self.date.month().into(),
            'w' => (saturday().ordinal0() / 7 + 1).into(),
            'W' => ((self.date.day0() + days_to_saturday) / 7 + 1).into(),
            'D' => self.date.ordinal().into(),
            'd' => self.date.day().into(),
            'F' => (self.date.day0() / 7 + 1).into(),
            'u' => self.date.weekday().number_from_monday().into(),
            'H' => hour,
            'k' => (hour + 23) % 24 + 1,
            'K' => hour % 12,
            'h' => (hour + 11) % 12 + 1,
            'm' => self.millis_of_day / 60_000 % 60,
            's' => self.millis_of_day / 1000 % 60,
            _ => self.millis_of_day % 1000,
        }
    }

    fn year_of(&self, date: NaiveDate) -> i64 {
        i64::from(date.year()) + self.years_to_add
    }

    fn push_offset(&self, before_minutes: Option<&str>, out: &mut String) {
        out.push(if self.offset_minutes < 0 { '-' } else { '+' });
        push_padded(self.offset_minutes.abs() / 60, 2, out);
        if let Some(separator) = before_minutes {
            out.push_str(separator);
            push_padded(self.offset_minutes.abs() % 60, 2, out);
        }
    }
}

fn push_padded(value: i64, width: usize, out: &mut String) {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(value);
    out.extend(std::iter::repeat_n('0', width.saturating_sub(digits.len())));
    out.push_str(digits);
}
