//! The parser of `syslogtcp` and `syslogudp`. Any line with a priority is valid; one that fits
//! neither RFC has no other fields.

use super::clock::Clock;
use super::custom::CustomParser;
use super::{Fields, Message, is_space, priority};

const MOST_DECIMALS: usize = 6;

pub(super) fn parse<'a>(
    message: &'a [u8],
    custom: Option<&mut CustomParser>,
    clock: &mut Clock,
) -> Message<'a> {
    let Some((digits, code, rest)) = priority(message, 3) else {
        return Message { code: Some(0), fields: None, is_invalid: true };
    };
    let Ok(own) = custom.map_or(Ok(None), |custom| custom.parse(message, &clock.zone)) else {
        return Message { code: Some(code), fields: None, is_invalid: true };
    };
    // A leading digit is the version, or else the start of the year.
    let fields = own.or_else(|| {
        let versioned = rest.first().is_some_and(u8::is_ascii_digit).then(|| read(rest, 1, clock));
        let fields = versioned.flatten().or_else(|| read(rest, 0, clock))?;
        Some(Fields { priority: Some(digits), ..fields })
    });
    Message { code: Some(code), fields, is_invalid: false }
}

fn read<'a>(text: &'a [u8], version_length: usize, clock: &mut Clock) -> Option<Fields<'a>> {
    let (version, rest) = text.split_at(version_length);
    let rest = after_space(rest).unwrap_or(rest);
    let (stamp, is_3164) = match rest.first()? {
        b'-' => (None, false),
        b'0'..=b'9' => (Some(clock.rfc_5424(rest, MOST_DECIMALS)?), false),
        _ => (Some(clock.rfc_3164(rest)?), true),
    };
    let rest = after_space(&rest[stamp.as_ref().map_or(1, |stamp| stamp.text.len())..])?;
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let length = rest.iter().take_while(|byte| is_word(byte) || b".@-".contains(byte)).count();
    let host = match &rest[..length] {
        b"-" if !is_3164 => None,
        name if name.first().is_some_and(is_word) => str::from_utf8(name).ok(),
        _ => return None,
    };
    let body = after_space(&rest[length..]).filter(|body| !has_other_break(body))?;
    Some(Fields {
        priority: None,
        version: str::from_utf8(version).ok(),
        millis: stamp.as_ref().and_then(|stamp| stamp.millis),
        stamp: stamp.map(|stamp| stamp.text),
        host,
        body,
    })
}

fn after_space(text: &[u8]) -> Option<&[u8]> {
    text.split_first().filter(|(first, _)| is_space(**first)).map(|(_, rest)| rest)
}

/// Flume's patterns end in `.*`, which fails on these. It never sees what follows a line feed.
fn has_other_break(body: &[u8]) -> bool {
    let is_break = |place| {
        let is_one =
            matches!(body[place..], [b'\r', ..] | [0xC2, 0x85, ..] | [0xE2, 0x80, 0xA8 | 0xA9, ..]);
        is_one.then_some(place)
    };
    let first = memchr::memchr3_iter(b'\r', 0xC2, 0xE2, body).find_map(is_break);
    first.is_some_and(|place| !body[..place].contains(&b'\n'))
}
