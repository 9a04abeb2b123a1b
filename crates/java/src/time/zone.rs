//! Time zones under Java's ids.

use std::{env, fs};

use chrono::{DateTime, Datelike, Local, NaiveDate, NaiveDateTime, Offset, TimeZone};
use chrono_tz::{OffsetName, Tz};

use super::{DAY_MILLIS, date_in_cycle};

/// A time zone, with its daylight-saving rules.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Zone(Rules);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Rules {
    Utc,
    Fixed {
        seconds: i32,
    },
    Named(Tz),
    /// The operating system's, when they go by no name that Java knows.
    System,
}

/// Java's three-letter ids that the time zone database lacks.
const SHORT_IDS: [(&str, Tz); 25] = [
    ("ACT", Tz::Australia__Darwin),
    ("AET", Tz::Australia__Sydney),
    ("AGT", Tz::America__Argentina__Buenos_Aires),
    ("ART", Tz::Africa__Cairo),
    ("AST", Tz::America__Anchorage),
    ("BET", Tz::America__Sao_Paulo),
    ("BST", Tz::Asia__Dhaka),
    ("CAT", Tz::Africa__Harare),
    ("CNT", Tz::America__St_Johns),
    ("CST", Tz::America__Chicago),
    ("CTT", Tz::Asia__Shanghai),
    ("EAT", Tz::Africa__Addis_Ababa),
    ("ECT", Tz::Europe__Paris),
    ("IET", Tz::America__Indiana__Indianapolis),
    ("IST", Tz::Asia__Kolkata),
    ("JST", Tz::Asia__Tokyo),
    ("MIT", Tz::Pacific__Apia),
    ("NET", Tz::Asia__Yerevan),
    ("NST", Tz::Pacific__Auckland),
    ("PLT", Tz::Asia__Karachi),
    ("PNT", Tz::America__Phoenix),
    ("PRT", Tz::America__Puerto_Rico),
    ("PST", Tz::America__Los_Angeles),
    ("SST", Tz::Pacific__Guadalcanal),
    ("VST", Tz::Asia__Ho_Chi_Minh),
];

impl Zone {
    pub fn utc() -> Zone {
        Zone(Rules::Utc)
    }

    /// As `TimeZone.getTimeZone`, but `None` where that silently gives GMT.
    pub fn parse(id: &str) -> Option<Zone> {
        match id {
            "UTC" | "Etc/UTC" => Some(Zone::utc()),
            // In the database, but left out of Java.
            "ROC" => None,
            _ => {
                let short = SHORT_IDS.iter().find(|(short, _)| *short == id).map(|(_, tz)| *tz);
                let named = short.or_else(|| id.parse().ok()).map(Zone::named);
                named.or_else(|| custom_offset(id).map(|seconds| Zone(Rules::Fixed { seconds })))
            }
        }
    }

    /// Java's default zone: `-Duser.timezone`, else `TZ`, else the system's setting.
    pub fn system(user_timezone: Option<&str>) -> Zone {
        let chosen = user_timezone.filter(|id| !id.is_empty()).map(str::to_owned);
        chosen.or_else(system_id).and_then(|id| Zone::parse(&id)).unwrap_or(Zone(Rules::System))
    }

    /// How far local time is ahead of UTC at that instant.
    pub fn offset_seconds(&self, millis: i64) -> i32 {
        match self.0 {
            Rules::Utc => 0,
            Rules::Fixed { seconds } => seconds,
            Rules::Named(tz) => {
                tz.offset_from_utc_datetime(&within_tables(millis)).fix().local_minus_utc()
            }
            Rules::System => {
                Local.offset_from_utc_datetime(&within_tables(millis)).local_minus_utc()
            }
        }
    }

    pub(super) fn named(tz: Tz) -> Zone {
        Zone(Rules::Named(tz))
    }

    /// The first instant at which clocks show `local_millis`; `None` if they skip it.
    pub(super) fn instant_of(&self, local_millis: i64) -> Option<i64> {
        // No zone changes twice in two days, so these are the only offsets to try.
        [local_millis - DAY_MILLIS, local_millis + DAY_MILLIS].into_iter().find_map(|nearby| {
            let offset = self.offset_seconds(nearby);
            let instant = local_millis - i64::from(offset) * 1000;
            (self.offset_seconds(instant) == offset).then_some(instant)
        })
    }

    /// Appends a name such as `CST`; false if the zone has none.
    pub(super) fn push_abbreviation(&self, millis: i64, out: &mut String) -> bool {
        let before = out.len();
        match self.0 {
            Rules::Utc => out.push_str("UTC"),
            Rules::Named(tz) => {
                out.extend(tz.offset_from_utc_datetime(&within_tables(millis)).abbreviation())
            }
            Rules::Fixed { .. } | Rules::System => {}
        }
        out.len() > before
    }
}

/// The tables end with 2099. A later instant moves to a tabled year that has the same calendar.
fn within_tables(millis: i64) -> NaiveDateTime {
    const YEAR_1000: i64 = -30_610_224_000_000;
    const YEAR_2100: i64 = 4_102_444_800_000;
    let mut millis = millis.max(YEAR_1000);
    if millis >= YEAR_2100 {
        let (date, _) = date_in_cycle(millis / DAY_MILLIS);
        let twin = (2072..2100)
            .filter_map(|year| NaiveDate::from_yo_opt(year, date.ordinal()))
            .find(|twin| twin.weekday() == date.weekday() && twin.leap_year() == date.leap_year());
        millis = i64::from(twin.unwrap_or(date).to_epoch_days()) * DAY_MILLIS + millis % DAY_MILLIS;
    }
    DateTime::from_timestamp_millis(millis).unwrap_or_default().naive_utc()
}

/// Reads `GMT+8`, `GMT-0330` and `GMT+05:45`.
fn custom_offset(id: &str) -> Option<i32> {
    let (sign, clock) = match id.strip_prefix("GMT")?.split_at_checked(1)? {
        ("+", clock) => (1, clock),
        ("-", clock) => (-1, clock),
        _ => return None,
    };
    if !clock.bytes().all(|byte| byte.is_ascii_digit() || byte == b':') {
        return None;
    }
    let (hours, minutes) = match clock.split_once(':') {
        Some(parts) => parts,
        None if clock.len() <= 2 => (clock, "00"),
        None => clock.split_at(clock.len() - 2),
    };
    if hours.len() > 2 || minutes.len() != 2 {
        return None;
    }
    let (hours, minutes): (i32, i32) = (hours.parse().ok()?, minutes.parse().ok()?);
    (hours < 24 && minutes < 60).then_some(sign * (hours * 60 + minutes) * 60)
}

fn system_id() -> Option<String> {
    let non_empty = |text: String| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
    let setting = env::var("TZ")
        .ok()
        .and_then(non_empty)
        .or_else(|| fs::read_to_string("/etc/timezone").ok().and_then(non_empty))
        .or_else(|| Some(fs::read_link("/etc/localtime").ok()?.to_str()?.to_owned()))?;
    let id = setting.rsplit("zoneinfo/").next()?;
    Some(id.trim_start_matches(':').trim_start_matches("posix/").to_owned())
}
