//! Time zones, and Java's two dialects of date pattern.

mod format;
mod joda;
mod tokens;
mod zone;

pub use format::DateFormat;
pub use joda::JodaParser;
pub use zone::Zone;

const HOUR_MILLIS: i64 = 3_600_000;
const DAY_MILLIS: i64 = 24 * HOUR_MILLIS;

const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const WEEKDAYS: [&str; 7] =
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

/// Splits days since 1970 into a date from 1970 to 2369 and the years to add to it.
///
/// The calendar repeats every 400 years, weekdays included, so this reaches past chrono's range.
fn date_in_cycle(days: i64) -> (chrono::NaiveDate, i64) {
    const CYCLE_DAYS: i64 = 146_097;
    let date = chrono::NaiveDate::from_epoch_days(days.rem_euclid(CYCLE_DAYS) as i32);
    (date.unwrap_or_default(), days.div_euclid(CYCLE_DAYS) * 400)
}
