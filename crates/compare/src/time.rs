//! Times in documents and on the command line, as milliseconds since 1970.

use std::ops::Range;

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, SecondsFormat};
use serde_json::Value;

use crate::Result;

/// Where a document's time lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    Inside,
    /// It may be the copy of a document inside, and is otherwise of no interest.
    Near,
    Outside,
}

pub struct Window {
    asked: Range<i64>,
    /// With the slack at both ends.
    pub widened: Range<i64>,
}

impl Window {
    /// `None` if neither end is given.
    pub fn new(from: Option<i64>, to: Option<i64>, slack_seconds: u32) -> Result<Option<Self>> {
        if from.is_none() && to.is_none() {
            return Ok(None);
        }
        let asked = from.unwrap_or(i64::MIN)..to.unwrap_or(i64::MAX);
        if asked.is_empty() {
            return Err("--from must be earlier than --to".to_owned());
        }
        let slack = i64::from(slack_seconds) * 1000;
        let widened = asked.start.saturating_sub(slack)..asked.end.saturating_add(slack);
        Ok(Some(Self { asked, widened }))
    }

    pub fn position(&self, millis: i64) -> Position {
        match (self.asked.contains(&millis), self.widened.contains(&millis)) {
            (true, _) => Position::Inside,
            (_, true) => Position::Near,
            _ => Position::Outside,
        }
    }
}

pub fn of_value(value: &Value) -> Option<i64> {
    value.as_i64().or_else(|| parse(value.as_str()?))
}

pub fn parse_argument(text: &str) -> Result<i64> {
    // `20240501` and a count of seconds would both pass for a moment in 1970.
    let is_short_number = text.trim().len() < 12 && text.trim().parse::<i64>().is_ok();
    parse(text).filter(|_| !is_short_number).ok_or_else(|| {
        "write a time such as 2024-05-01, 2024-05-01T10:00:00+02:00, or milliseconds since 1970"
            .to_owned()
    })
}

/// `None` for an open end.
pub fn to_iso(millis: i64) -> Option<String> {
    Some(DateTime::from_timestamp_millis(millis)?.to_rfc3339_opts(SecondsFormat::Millis, true))
}

/// A time without a zone is in UTC, as it is for Elasticsearch.
fn parse(text: &str) -> Option<i64> {
    let text = text.trim();
    if let Ok(millis) = text.parse() {
        return Some(millis);
    }
    if let Ok(time) = DateTime::parse_from_rfc3339(text) {
        return Some(time.timestamp_millis());
    }
    let text = text.replacen(' ', "T", 1);
    let in_utc = |time: NaiveDateTime| time.and_utc().timestamp_millis();
    let with_clock = ["%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%dT%H:%M"].into_iter().find_map(|format| {
        let zoned = DateTime::parse_from_str(&text, &format!("{format}%#z"));
        let zoned = zoned.map(|time| time.timestamp_millis());
        zoned.or_else(|_| NaiveDateTime::parse_from_str(&text, format).map(in_utc)).ok()
    });
    with_clock.or_else(|| Some(in_utc(text.parse::<NaiveDate>().ok()?.and_time(NaiveTime::MIN))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usual_ways_to_write_a_time_agree() {
        let ways = [
            "1714521600000",
            "2024-05-01",
            "2024-05-01 00:00",
            "2024-05-01T00:00Z",
            "2024-05-01T02:00+02:00",
            "2024-05-01T08:00:00.000+0800",
            " 2024-05-01T00:00:00.000Z",
        ];
        for way in ways {
            assert_eq!(parse_argument(way), Ok(1_714_521_600_000), "{way}");
        }
        for bad in ["20240501", "1714521600", "yesterday", "2024-13-01", ""] {
            assert!(parse_argument(bad).is_err(), "{bad}");
        }
    }
}
