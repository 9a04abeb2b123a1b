//! UTF-8 and UTF-16.

use super::{BadByte, Malformed};

pub(super) fn decode_utf8(
    raw: &[u8],
    malformed: Malformed,
    out: &mut String,
) -> Result<(), BadByte> {
    if let Ok(text) = simdutf8::basic::from_utf8(raw) {
        out.push_str(text);
        return Ok(());
    }
    let mut at = 0;
    while let Some(chunk) = raw[at..].utf8_chunks().next() {
        out.push_str(chunk.valid());
        at += chunk.valid().len();
        if chunk.invalid().is_empty() {
            break;
        }
        malformed.handle(at, out)?;
        // Java takes an encoded surrogate for one bad character, and Rust for three.
        at += match raw[at..] {
            [0xED, 0xA0..=0xBF, 0x80..=0xBF, ..] => 3,
            [0xED, 0xA0..=0xBF, ..] => 2,
            _ => chunk.invalid().len(),
        };
    }
    Ok(())
}

pub(super) fn floor_utf8(raw: &[u8], max: usize) -> usize {
    let cut_short = |start: &usize| {
        let width = raw[*start].leading_ones() as usize;
        (2..=4).contains(&width) && start + width > max
    };
    (max.saturating_sub(3)..max)
        .rfind(|&at| raw[at] & 0xC0 != 0x80)
        .filter(cut_short)
        .unwrap_or(max)
}

pub(super) fn decode_utf16(
    raw: &[u8],
    start: usize,
    big_endian: bool,
    malformed: Malformed,
    out: &mut String,
) -> Result<(), BadByte> {
    let (pairs, odd_byte) = raw[start..].as_chunks();
    let mut at = start;
    for decoded in char::decode_utf16(pairs.iter().map(|pair| unit(*pair, big_endian))) {
        match decoded {
            Ok(c) => out.push(c),
            Err(_) => malformed.handle(at, out)?,
        }
        at += 2 * decoded.map_or(1, char::len_utf16);
    }
    if odd_byte.is_empty() { Ok(()) } else { malformed.handle(at, out) }
}

pub(super) fn encode_utf16(text: &str, big_endian: bool, marked: bool, out: &mut Vec<u8>) {
    let mark = (marked && !text.is_empty()).then_some(0xFEFF);
    for unit in mark.into_iter().chain(text.encode_utf16()) {
        out.extend(if big_endian { unit.to_be_bytes() } else { unit.to_le_bytes() });
    }
}

pub(super) fn floor_utf16(raw: &[u8], max: usize, big_endian: bool) -> usize {
    let even = max & !1;
    match raw[..even].last_chunk().map(|pair| unit(*pair, big_endian)) {
        Some(0xD800..=0xDBFF) => even - 2,
        _ => even,
    }
}

fn unit(pair: [u8; 2], big_endian: bool) -> u16 {
    if big_endian { u16::from_be_bytes(pair) } else { u16::from_le_bytes(pair) }
}
