//! Charsets under Java's names, for whole lines of text.

mod multi_byte;
mod names;
mod single_byte;
mod unicode;

use std::fmt;

use names::{CHARSETS, Codec};

/// One of Java's charsets.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Charset(usize);

/// What to do with bytes that are no character, as `CodingErrorAction`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Malformed {
    Fail,
    /// Put U+FFFD in their place.
    Replace,
    Ignore,
}

/// Bytes that are no character in the charset they were read with.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "the bytes at offset {offset} are not valid {charset}; name the charset that the text is written in"
)]
pub struct Undecodable {
    charset: Charset,
    offset: usize,
}

/// The offset at which decoding stopped.
struct BadByte(usize);

impl Malformed {
    fn handle(self, offset: usize, out: &mut String) -> Result<(), BadByte> {
        match self {
            Malformed::Fail => return Err(BadByte(offset)),
            Malformed::Replace => out.push(char::REPLACEMENT_CHARACTER),
            Malformed::Ignore => {}
        }
        Ok(())
    }
}

impl Charset {
    pub const UTF_8: Charset = Charset(0);
    pub const ISO_8859_1: Charset = Charset(1);
    const UTF_16BE: Charset = Charset(2);
    const UTF_16LE: Charset = Charset(3);

    /// As `Charset.forName`: by name or alias, in any case.
    pub fn for_name(name: &str) -> Option<Charset> {
        let is_it = |known: &str| known.eq_ignore_ascii_case(name);
        CHARSETS
            .iter()
            .position(|entry| is_it(entry.name) || entry.aliases.split_whitespace().any(is_it))
            .map(Charset)
    }

    /// The charset that a leading byte-order mark announces, and the mark's length.
    pub fn for_mark(raw: &[u8]) -> Option<(Charset, usize)> {
        match raw {
            [0xEF, 0xBB, 0xBF, ..] => Some((Charset::UTF_8, 3)),
            [0xFE, 0xFF, ..] => Some((Charset::UTF_16BE, 2)),
            [0xFF, 0xFE, ..] => Some((Charset::UTF_16LE, 2)),
            _ => None,
        }
    }

    /// Java's canonical name.
    pub fn name(&self) -> &'static str {
        CHARSETS[self.0].name
    }

    /// An encoded LF. Its length is the size of a code unit.
    pub fn line_feed(&self) -> &'static [u8] {
        self.code_unit(b"\0\n\0")
    }

    /// An encoded CR.
    pub fn carriage_return(&self) -> &'static [u8] {
        self.code_unit(b"\0\r\0")
    }

    /// Appends the text of `raw`, which ends where a character does. An error leaves `out` as it was.
    pub fn decode(
        &self,
        raw: &[u8],
        malformed: Malformed,
        out: &mut String,
    ) -> Result<(), Undecodable> {
        let length_before = out.len();
        match self.codec() {
            Codec::Utf8 => unicode::decode_utf8(raw, malformed, out),
            Codec::Utf16 { .. } => {
                let (big_endian, mark) = self.byte_order(raw);
                unicode::decode_utf16(raw, mark, big_endian, malformed, out)
            }
            Codec::SingleByte(codec) => codec.decode(raw, malformed, out),
            Codec::MultiByte(codec) => codec.decode(raw, malformed, out),
        }
        .map_err(|BadByte(offset)| {
            out.truncate(length_before);
            Undecodable { charset: *self, offset }
        })
    }

    /// Appends `text` as `String.getBytes` gives it, with `?` for what the charset lacks.
    pub fn encode(&self, text: &str, out: &mut Vec<u8>) {
        match self.codec() {
            Codec::Utf16 { big_endian, marked } => {
                unicode::encode_utf16(text, *big_endian, *marked, out)
            }
            Codec::SingleByte(codec) if !text.is_ascii() => codec.encode(text, out),
            Codec::MultiByte(codec) if !text.is_ascii() => codec.encode(text, out),
            _ => out.extend_from_slice(text.as_bytes()),
        }
    }

    /// The last character boundary at or before `max`, given that `raw` starts on one.
    pub fn floor_boundary(&self, raw: &[u8], max: usize) -> usize {
        let max = max.min(raw.len());
        match self.codec() {
            Codec::Utf8 => unicode::floor_utf8(raw, max),
            Codec::Utf16 { .. } => unicode::floor_utf16(raw, max, self.byte_order(raw).0),
            Codec::SingleByte(_) => max,
            Codec::MultiByte(codec) => codec.floor_boundary(raw, max),
        }
    }

    fn codec(&self) -> &'static Codec {
        &CHARSETS[self.0].codec
    }

    /// Whether UTF-16 text is big-endian, and the length of the mark that says so.
    fn byte_order(&self, raw: &[u8]) -> (bool, usize) {
        match (self.codec(), Charset::for_mark(raw)) {
            (Codec::Utf16 { marked: true, .. }, Some((order, 2))) => {
                (order == Charset::UTF_16BE, 2)
            }
            _ => (*self != Charset::UTF_16LE, 0),
        }
    }

    fn code_unit(&self, between_zeros: &'static [u8; 3]) -> &'static [u8] {
        match self.codec() {
            Codec::Utf16 { big_endian: true, .. } => &between_zeros[..2],
            Codec::Utf16 { big_endian: false, .. } => &between_zeros[1..],
            _ => &between_zeros[1..2],
        }
    }
}

impl fmt::Display for Charset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl fmt::Debug for Charset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
