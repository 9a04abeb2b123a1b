//! Reading an instant by a Joda-Time pattern, in the English locale.

mod field;
mod reader;

use chrono::{Datelike, Utc};

use super::tokens::{Token, tokenize, unknown_letter};
use super::{MONTHS, WEEKDAYS, Zone};
use crate::PatternError;
use field::{Field, LocalTime};
use reader::Reader;

const MAX_FIELDS: usize = 16;
/// For a date without a year. It is a leap year, so that February 29 can be read.
const DEFAULT_YEAR: i32 = 2000;

/// A pattern of Joda's `DateTimeFormat`.
#[derive(Clone, Debug)]
pub struct JodaParser {
    items: Vec<Item>,
    /// Each field with its place among the values read, largest field first.
    fields: Vec<(Field, usize)>,
    lacks_year: bool,
    has_overlapping_fields: bool,
}

#[derive(Clone, Debug)]
enum Item {
    /// ASCII punctuation, which has no other case to allow for.
    Separator(u8),
    Text(String),
    Value(Notation),
    Offset,
    ZoneName,
    ZoneId,
}

#[derive(Clone, Copy, Debug)]
enum Notation {
    Digits {
        most: usize,
    },
    SignedDigits {
        most: usize,
    },
    /// Two digits name a year in the century from `earliest`; unless `exact`, so does a full year.
    ShortYear {
        earliest: i32,
        exact: bool,
    },
    Fraction {
        most: usize,
    },
    Name(&'static [&'static str]),
    Era,
}

impl JodaParser {
    pub fn parse(pattern: &str) -> Result<JodaParser, PatternError> {
        if pattern.is_empty() {
            return Err(PatternError::new(
                "the date pattern is empty",
                "give one such as yyyy-MM-dd HH:mm:ss",
            ));
        }
        let tokens = tokenize(pattern)?.list;
        let (mut items, mut fields) = (Vec::new(), Vec::new());
        for (index, token) in tokens.iter().enumerate() {
            items.push(match *token {
                Token::Text(ref text) => match text.as_bytes() {
                    [byte] if !byte.is_ascii_alphabetic() => Item::Separator(*byte),
                    _ => Item::Text(text.clone()),
                },
                Token::Letter { letter: 'Z', count: ..=2 } => Item::Offset,
                Token::Letter { letter: 'Z', .. } => Item::ZoneId,
                Token::Letter { letter: 'z', count: ..=3 } => Item::ZoneName,
                Token::Letter { letter, count } => {
                    let (field, notation) =
                        value(letter, count, tokens.get(index + 1).is_some_and(is_numeric))?;
                    fields.push((field, fields.len()));
                    Item::Value(notation)
                }
            });
        }
        if fields.len() > MAX_FIELDS {
            return Err(PatternError::new(
                format!("the date pattern has more than {MAX_FIELDS} fields"),
                "capture one date only",
            ));
        }
        fields.sort_by_key(|(field, _)| field.rank());
        let lacks_year = fields.first().is_some_and(|(field, _)| field.is_within_year());
        Ok(JodaParser {
            has_overlapping_fields: fields.iter().any(|(field, _)| field.overlaps_others()),
            lacks_year,
            items,
            fields,
        })
    }

    /// The instant that the whole of `text` names. `zone` applies unless the text gives its own.
    ///
    /// `None` where Joda throws, which includes a local time that daylight saving skips.
    pub fn millis(&self, text: &str, zone: &Zone) -> Option<i64> {
        let mut reader = Reader::new(text);
        let mut values = [0; MAX_FIELDS];
        let mut free_values = values.iter_mut();
        let (mut offset, mut own_zone) = (None, None);
        for item in &self.items {
            match item {
                Item::Separator(byte) => reader.eat(*byte).then_some(())?,
                Item::Text(text) => reader.text_in_any_case(text)?,
                Item::Value(notation) => *free_values.next()? = reader.value(*notation)?,
                Item::Offset => offset = Some(reader.offset_millis()?),
                Item::ZoneName => own_zone = Some(reader.zone_name()?),
                Item::ZoneId => own_zone = Some(reader.zone_id()?),
            }
        }
        if !reader.is_done() {
            return None;
        }
        let local = self.local_millis(&values)?;
        match offset {
            Some(offset) => Some(local - offset),
            None => own_zone.as_ref().unwrap_or(zone).instant_of(local),
        }
    }

    fn local_millis(&self, values: &[i32]) -> Option<i64> {
        let mut time = LocalTime::start_of_year(if self.lacks_year { DEFAULT_YEAR } else { 1970 })?;
        for &(field, place) in &self.fields {
            time.set(field, values[place])?;
            time.round_down(field)?;
        }
        // Joda sets every field a second time, which matters when one has disturbed another.
        if self.has_overlapping_fields {
            if self.lacks_year {
                time.set(Field::Year, DEFAULT_YEAR)?;
            }
            for &(field, place) in &self.fields {
                time.set(field, values[place])?;
            }
            time.round_down(self.fields.last()?.0)?;
        }
        Some(time.millis())
    }
}

fn is_numeric(token: &Token) -> bool {
    match *token {
        Token::Letter { letter: 'M', count } => count <= 2,
        Token::Letter { letter, .. } => "xyYwDdeHkKhmsS".contains(letter),
        Token::Text(_) => false,
    }
}

/// With `before_number`, a year must leave the digits after it to the next field.
fn value(
    letter: char,
    count: usize,
    before_number: bool,
) -> Result<(Field, Notation), PatternError> {
    let digits = |most: usize| Notation::Digits { most: most.max(count) };
    let short_year =
        || Notation::ShortYear { earliest: Utc::now().year() - 80, exact: before_number };
    let most = if before_number { count } else { count.max(9) };
    Ok(match letter {
        'G' => (Field::Era, Notation::Era),
        'y' | 'Y' if count == 2 => (Field::Year, short_year()),
        'x' if count == 2 => (Field::WeekYear, short_year()),
        'y' => (Field::Year, Notation::SignedDigits { most }),
        'x' => (Field::WeekYear, Notation::SignedDigits { most }),
        'Y' => (Field::YearOfEra, Notation::Digits { most }),
        'M' if count >= 3 => (Field::Month, Notation::Name(&MONTHS)),
        'M' => (Field::Month, digits(2)),
        'w' => (Field::Week, digits(2)),
        'D' => (Field::DayOfYear, digits(3)),
        'd' => (Field::DayOfMonth, digits(2)),
        'E' => (Field::Weekday, Notation::Name(&WEEKDAYS)),
        'e' => (Field::Weekday, digits(1)),
        'a' => (Field::HalfDay, Notation::Name(&["AM", "PM"])),
        'H' => (Field::Hour, digits(2)),
        'k' => (Field::HourFromOne, digits(2)),
        'K' => (Field::HalfDayHour, digits(2)),
        'h' => (Field::HalfDayHourFromOne, digits(2)),
        'm' => (Field::Minute, digits(2)),
        's' => (Field::Second, digits(2)),
        'S' => (Field::Milli, Notation::Fraction { most: count.min(18) }),
        'z' => {
            return Err(PatternError::new(
                "Joda cannot read long time zone names (zzzz)",
                "use z, Z or ZZZ",
            ));
        }
        'C' => {
            return Err(PatternError::new(
                "the century (C) is not supported",
                "read the year with yyyy",
            ));
        }
        'X' => {
            return Err(PatternError::new(
                "`X` is not a letter of Joda's date patterns",
                "use Z for an offset",
            ));
        }
        _ => return Err(unknown_letter(letter)),
    })
}
