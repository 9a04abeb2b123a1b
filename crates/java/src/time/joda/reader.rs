//! Takes numbers, names and zones off the front of a date's text.

use chrono_tz::{TZ_VARIANTS, Tz};

use super::Notation;
use crate::Zone;

pub(super) struct Reader<'t> {
    rest: &'t [u8],
}

impl<'t> Reader<'t> {
    pub fn new(text: &'t str) -> Self {
        Self { rest: text.as_bytes() }
    }

    pub fn is_done(&self) -> bool {
        self.rest.is_empty()
    }

    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.rest.first() == Some(&byte);
        self.rest = &self.rest[usize::from(found)..];
        found
    }

    pub fn text_in_any_case(&mut self, text: &str) -> Option<()> {
        let (front, rest) = self.rest.split_at_checked(text.len())?;
        front.eq_ignore_ascii_case(text.as_bytes()).then(|| self.rest = rest)
    }

    #[inline]
    pub fn value(&mut self, notation: Notation) -> Option<i32> {
        match notation {
            Notation::Digits { most } => self.digits(1, most),
            Notation::SignedDigits { most } => {
                Some(self.sign().unwrap_or(1) * self.digits(1, most)?)
            }
            Notation::ShortYear { earliest, exact } => {
                let length_before = self.rest.len();
                let sign = if exact { None } else { self.sign() };
                let year = if exact { self.digits(2, 2)? } else { self.digits(1, usize::MAX)? };
                if sign.is_none() && length_before - self.rest.len() == 2 {
                    Some(earliest + (year - earliest).rem_euclid(100))
                } else {
                    Some(sign.unwrap_or(1) * year)
                }
            }
            Notation::Fraction { most } => self.fraction_millis(most),
            Notation::Name(names) => (1..).zip(names).find_map(|(number, name)| {
                (self.name(name) || self.name(name.get(..3)?)).then_some(number)
            }),
            Notation::Era => [("BCE", 0), ("BC", 0), ("CE", 1), ("AD", 1)]
                .into_iter()
                .find_map(|(name, era)| self.name(name).then_some(era)),
        }
    }

    /// `Z`, or a sign and hours with optional minutes, seconds and fraction.
    pub fn offset_millis(&mut self) -> Option<i64> {
        if self.eat(b'Z') || self.eat(b'z') {
            return Some(0);
        }
        let sign = self.sign()?;
        let mut millis = self.digits(2, 2).filter(|hours| *hours < 24)? * 3_600_000;
        let separated = self.rest.starts_with(b":");
        let goes_on = |reader: &mut Self, separators: &[u8]| match separated {
            true => separators.iter().any(|separator| reader.eat(*separator)),
            false => reader.rest.first().is_some_and(u8::is_ascii_digit),
        };
        for unit in [60_000, 1000] {
            if !goes_on(self, b":") {
                return Some((sign * millis).into());
            }
            millis += self.digits(2, 2).filter(|value| *value < 60)? * unit;
        }
        if goes_on(self, b".,") {
            millis += self.fraction_millis(3)?;
        }
        Some((sign * millis).into())
    }

    /// Joda knows these names alone, and takes each for a place, whatever the season.
    pub fn zone_name(&mut self) -> Option<Zone> {
        let (length, tz) = match self.rest {
            [b'U', b'T', b'C', ..] | [b'G', b'M', b'T', ..] => (3, Tz::UTC),
            [b'U', b'T', ..] => (2, Tz::UTC),
            [b'E', b'S' | b'D', b'T', ..] => (3, Tz::America__New_York),
            [b'C', b'S' | b'D', b'T', ..] => (3, Tz::America__Chicago),
            [b'M', b'S' | b'D', b'T', ..] => (3, Tz::America__Denver),
            [b'P', b'S' | b'D', b'T', ..] => (3, Tz::America__Los_Angeles),
            _ => return None,
        };
        self.rest = &self.rest[length..];
        Some(Zone::named(tz))
    }

    pub fn zone_id(&mut self) -> Option<Zone> {
        let candidates =
            TZ_VARIANTS.iter().filter(|tz| self.rest.starts_with(tz.name().as_bytes()));
        let tz = *candidates.max_by_key(|tz| tz.name().len())?;
        self.rest = &self.rest[tz.name().len()..];
        Some(Zone::named(tz))
    }

    fn sign(&mut self) -> Option<i32> {
        if self.eat(b'-') { Some(-1) } else { self.eat(b'+').then_some(1) }
    }

    #[inline]
    fn digits(&mut self, least: usize, most: usize) -> Option<i32> {
        let (mut value, mut count) = (0i32, 0);
        while count < most
            && let Some(digit @ b'0'..=b'9') = self.rest.get(count)
        {
            value = value.checked_mul(10)?.checked_add((digit - b'0').into())?;
            count += 1;
        }
        self.rest = &self.rest[count..];
        (count >= least).then_some(value)
    }

    fn fraction_millis(&mut self, most: usize) -> Option<i32> {
        let count = self.rest.iter().take(most).take_while(|byte| byte.is_ascii_digit()).count();
        let (digits, rest) = self.rest.split_at(count);
        self.rest = rest;
        let millis =
            digits.iter().zip([100, 10, 1]).map(|(digit, unit)| i32::from(digit - b'0') * unit);
        (count > 0).then(|| millis.sum())
    }

    /// A name counts as written, in capitals or in small letters, but not in a mix.
    fn name(&mut self, name: &str) -> bool {
        let found = self.rest.get(..name.len()).is_some_and(|front| {
            front.eq_ignore_ascii_case(name.as_bytes())
                && (front == name.as_bytes()
                    || front.iter().all(u8::is_ascii_uppercase)
                    || front.iter().all(u8::is_ascii_lowercase))
        });
        if found {
            self.rest = &self.rest[name.len()..];
        }
        found
    }
}
