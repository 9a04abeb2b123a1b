//! Charsets that add up to 128 characters to ASCII.

use std::sync::OnceLock;

use encoding_rs::Encoding;

use super::{BadByte, Malformed};

/// How bytes from 0x80 up relate to one of the web's encodings, which blur what Java keeps apart.
pub(super) enum HighHalf {
    Empty,
    /// ISO 8859: the C1 controls, then the encoding from 0xA0.
    ControlsThen(&'static Encoding),
    /// A code page, whose gaps the web fills with C1 controls.
    WithoutControls(&'static Encoding),
}

pub(super) struct SingleByte {
    high_half: HighHalf,
    table: OnceLock<Vec<Option<char>>>,
}

impl SingleByte {
    pub const fn new(high_half: HighHalf) -> Self {
        Self { high_half, table: OnceLock::new() }
    }

    pub fn decode(
        &self,
        raw: &[u8],
        malformed: Malformed,
        out: &mut String,
    ) -> Result<(), BadByte> {
        if raw.is_ascii() {
            return super::unicode::decode_utf8(raw, malformed, out);
        }
        let table = self.table();
        for (at, &byte) in raw.iter().enumerate() {
            match table[usize::from(byte)] {
                Some(c) => out.push(c),
                None => malformed.handle(at, out)?,
            }
        }
        Ok(())
    }

    pub fn encode(&self, text: &str, out: &mut Vec<u8>) {
        let table = self.table();
        out.extend(text.chars().map(|c| match u8::try_from(c) {
            Ok(byte) if table[usize::from(byte)] == Some(c) => byte,
            _ => (0x80..=0xFF).find(|&byte| table[usize::from(byte)] == Some(c)).unwrap_or(b'?'),
        }));
    }

    fn table(&self) -> &[Option<char>] {
        self.table.get_or_init(|| (0..=0xFF).map(|byte| self.character(byte)).collect())
    }

    fn character(&self, byte: u8) -> Option<char> {
        match self.high_half {
            _ if byte.is_ascii() => Some(byte.into()),
            HighHalf::Empty => None,
            HighHalf::ControlsThen(_) if byte < 0xA0 => Some(byte.into()),
            HighHalf::ControlsThen(encoding) | HighHalf::WithoutControls(encoding) => encoding
                .decode_without_bom_handling_and_without_replacement(&[byte])?
                .chars()
                .find(|c| !c.is_control()),
        }
    }
}
