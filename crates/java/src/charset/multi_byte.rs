//! The Chinese, Japanese and Korean charsets.

use encoding_rs::{DecoderResult, EncoderResult, Encoding};

use super::{BadByte, Malformed};

/// How the first bytes of a character tell its length.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Layout {
    Pairs,
    /// The older subset of a `Pairs` charset, in which both bytes are 0xA1 or more.
    HighPairs,
    Gb18030,
    ShiftJis,
    EucJp,
}

/// Characters that the web's tables and Java's give for the same bytes, in that order.
pub(super) type Variants = &'static [(char, char)];

pub(super) struct MultiByte {
    pub encoding: &'static Encoding,
    pub layout: Layout,
    pub variants: Variants,
}

impl MultiByte {
    pub fn decode(
        &self,
        raw: &[u8],
        malformed: Malformed,
        out: &mut String,
    ) -> Result<(), BadByte> {
        if raw.is_ascii() {
            return super::unicode::decode_utf8(raw, malformed, out);
        }
        let mut decoder = self.encoding.new_decoder_without_bom_handling();
        // Decoding straight into `out` would touch all its spare capacity on every call.
        let mut buffer = [0; 512];
        let buffer = str::from_utf8_mut(&mut buffer).expect("zeros are UTF-8");
        let mut at = 0;
        loop {
            let (result, read, written) =
                decoder.decode_to_str_without_replacement(&raw[at..], buffer, true);
            let text = &buffer[..written];
            match self.variants.iter().any(|(web, _)| text.contains(*web)) {
                true => out.extend(text.chars().map(|c| self.as_in_java(c))),
                false => out.push_str(text),
            }
            at += read;
            match result {
                DecoderResult::InputEmpty => return Ok(()),
                DecoderResult::OutputFull => {}
                DecoderResult::Malformed(bad, after) => {
                    malformed.handle(at.saturating_sub(usize::from(bad + after)), out)?
                }
            }
        }
    }

    pub fn encode(&self, text: &str, out: &mut Vec<u8>) {
        let mut encoder = self.encoding.new_encoder();
        for c in text.chars() {
            let mut utf8 = [0; 4];
            let character = self.as_on_the_web(c).encode_utf8(&mut utf8);
            let mut buffer = [0; 8];
            let (result, _, written) =
                encoder.encode_from_utf8_without_replacement(character, &mut buffer, false);
            let bytes = &buffer[..written];
            let in_subset = self.layout != Layout::HighPairs
                || matches!(bytes, [0..=0x7F] | [0xA1..=0xFE, 0xA1..=0xFE]);
            out.extend_from_slice(if result == EncoderResult::InputEmpty && in_subset {
                bytes
            } else {
                b"?"
            });
        }
    }

    /// A trailing byte can look like a leading one, so the walk starts at the front.
    pub fn floor_boundary(&self, raw: &[u8], max: usize) -> usize {
        let mut at = 0;
        loop {
            let next = at + self.width(&raw[at..]);
            if next > max {
                return at;
            }
            at = next;
        }
    }

    fn as_in_java(&self, c: char) -> char {
        self.variants.iter().find(|(web, _)| *web == c).map_or(c, |(_, java)| *java)
    }

    fn as_on_the_web(&self, c: char) -> char {
        self.variants.iter().find(|(_, java)| *java == c).map_or(c, |(web, _)| *web)
    }

    fn width(&self, raw: &[u8]) -> usize {
        match (self.layout, raw) {
            (Layout::Gb18030, [0x81..=0xFE, b'0'..=b'9', ..]) => 4,
            (Layout::EucJp, [0x8F, ..]) => 3,
            (Layout::ShiftJis, [0xA0..=0xDF, ..]) => 1,
            (_, [0x81..=0xFE, ..]) => 2,
            _ => 1,
        }
    }
}
