//! The parser of `multiport_syslogtcp`. A line is valid only if it has a time and a host.

use super::clock::Clock;
use super::{Fields, Message, priority};

const MOST_DECIMALS: usize = 18;

pub(super) fn parse<'a>(line: &'a [u8], clock: &mut Clock) -> Message<'a> {
    let (code, fields) = read(line, clock).unzip();
    Message { code, is_invalid: fields.is_none(), fields }
}

fn read<'a>(line: &'a [u8], clock: &mut Clock) -> Option<(u32, Fields<'a>)> {
    let (digits, code, rest) = priority(line, 5)?;
    let (version, rest) = rest.strip_prefix(b"1 ").map_or((None, rest), |rest| (Some("1"), rest));
    let (stamp, millis) = match rest.first()? {
        b'-' => ("-", clock.now),
        b'A'..=b'Z' => clock.rfc_3164(rest).and_then(|stamp| Some((stamp.text, stamp.millis?)))?,
        _ => {
            let stamp = clock.rfc_5424(rest, MOST_DECIMALS).filter(|stamp| stamp.has_offset)?;
            (stamp.text, stamp.millis?)
        }
    };
    let rest = rest[stamp.len()..].strip_prefix(b" ")?;
    let rest = simdutf8::basic::from_utf8(rest).ok()?;
    let (host, body) = rest.split_once(' ')?;
    let (priority, stamp, millis, host) = (Some(digits), Some(stamp), Some(millis), Some(host));
    Some((code, Fields { priority, version, stamp, millis, host, body: body.as_bytes() }))
}
