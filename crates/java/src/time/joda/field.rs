//! The fields of a date, and what setting each does on the ISO calendar.

use chrono::{Datelike, NaiveDate, TimeDelta, Weekday};

use crate::time::{DAY_MILLIS, HOUR_MILLIS};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Field {
    Era,
    Year,
    YearOfEra,
    WeekYear,
    Month,
    Week,
    DayOfYear,
    DayOfMonth,
    Weekday,
    HalfDay,
    Hour,
    HourFromOne,
    HalfDayHour,
    HalfDayHourFromOne,
    Minute,
    Second,
    Milli,
}

impl Field {
    /// Fields are set by rising rank, and in the pattern's order within one.
    pub fn rank(self) -> u8 {
        match self {
            Field::YearOfEra | Field::WeekYear => Field::Year as u8,
            Field::HourFromOne => Field::Hour as u8,
            Field::HalfDayHourFromOne => Field::HalfDayHour as u8,
            _ => self as u8,
        }
    }

    pub fn is_within_year(self) -> bool {
        (Field::Month.rank()..=Field::Weekday.rank()).contains(&self.rank())
    }

    pub fn overlaps_others(self) -> bool {
        use Field::*;
        matches!(self, Era | WeekYear | Week | DayOfYear | Weekday | HalfDay)
    }
}

pub(super) struct LocalTime {
    date: NaiveDate,
    hour: i32,
    minute: i32,
    second: i32,
    milli: i32,
}

impl LocalTime {
    pub fn start_of_year(year: i32) -> Option<Self> {
        Some(Self {
            date: NaiveDate::from_yo_opt(year, 1)?,
            hour: 0,
            minute: 0,
            second: 0,
            milli: 0,
        })
    }

    pub fn millis(&self) -> i64 {
        i64::from(self.date.to_epoch_days()) * DAY_MILLIS
            + i64::from(self.hour) * HOUR_MILLIS
            + i64::from((self.minute * 60 + self.second) * 1000 + self.milli)
    }

    /// Changes one field and keeps the others; `None` if the value is out of range.
    #[inline]
    pub fn set(&mut self, field: Field, value: i32) -> Option<()> {
        let within = |first, last| (first..=last).contains(&value).then_some(value);
        let date = self.date;
        let noon_or_midnight = self.hour / 12 * 12;
        match field {
            Field::Era if (date.year() > 0) == (value == 1) => {}
            Field::Era => self.date = clamped(-date.year(), date.month(), date.day())?,
            Field::YearOfEra if date.year() < 0 => {
                self.date = clamped(-value, date.month(), date.day())?
            }
            Field::Year | Field::YearOfEra => self.date = clamped(value, date.month(), date.day())?,
            Field::WeekYear => {
                let in_week = |week| NaiveDate::from_isoywd_opt(value, week, date.weekday());
                self.date = in_week(date.iso_week().week()).or_else(|| in_week(52))?;
            }
            Field::Month => self.date = clamped(date.year(), value as u32, date.day())?,
            Field::Week => {
                self.date = NaiveDate::from_isoywd_opt(
                    date.iso_week().year(),
                    value as u32,
                    date.weekday(),
                )?
            }
            Field::DayOfYear => self.date = date.with_ordinal(value as u32)?,
            Field::DayOfMonth => self.date = date.with_day(value as u32)?,
            Field::Weekday => {
                let days =
                    i64::from(within(1, 7)?) - i64::from(date.weekday().number_from_monday());
                self.date = date.checked_add_signed(TimeDelta::days(days))?;
            }
            Field::HalfDay => self.hour = self.hour % 12 + (value - 1) * 12,
            Field::Hour => self.hour = within(0, 23)?,
            Field::HourFromOne => self.hour = within(1, 24)? % 24,
            Field::HalfDayHour => self.hour = noon_or_midnight + within(0, 11)?,
            Field::HalfDayHourFromOne => self.hour = noon_or_midnight + within(1, 12)? % 12,
            Field::Minute => self.minute = within(0, 59)?,
            Field::Second => self.second = within(0, 59)?,
            Field::Milli => self.milli = value,
        }
        Some(())
    }

    /// Moves to the first day of the field's period. The clock is set last, so it needs no rounding.
    #[inline]
    pub fn round_down(&mut self, field: Field) -> Option<()> {
        let week = || self.date.iso_week();
        self.date = match field {
            Field::Year | Field::YearOfEra => self.date.with_ordinal(1)?,
            Field::WeekYear => NaiveDate::from_isoywd_opt(week().year(), 1, Weekday::Mon)?,
            Field::Month => self.date.with_day(1)?,
            Field::Week => NaiveDate::from_isoywd_opt(week().year(), week().week(), Weekday::Mon)?,
            _ => self.date,
        };
        Some(())
    }
}

/// The date, or the last day of a month that is too short for it.
fn clamped(year: i32, month: u32, day: u32) -> Option<NaiveDate> {
    (day.min(28)..=day).rev().find_map(|day| NaiveDate::from_ymd_opt(year, month, day))
}
