//! Longs, byte strings and the blocks of arrays and maps.

use crate::{Error, Result, invalid};

/// The bytes that are still unread.
pub struct Input<'a>(pub &'a [u8]);

impl<'a> Input<'a> {
    #[inline]
    pub fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        self.0.split_off(..count).ok_or(Error::CutShort)
    }

    #[inline]
    pub fn long(&mut self) -> Result<i64> {
        let mut folded = 0;
        for place in 0..10 {
            let byte = self.take(1)?[0];
            folded |= u64::from(byte & 0x7f) << (7 * place);
            if byte < 0x80 {
                return Ok((folded >> 1) as i64 ^ -((folded & 1) as i64));
            }
        }
        Err(invalid("a number is longer than ten bytes"))
    }

    #[inline]
    pub fn size(&mut self) -> Result<usize> {
        self.long()?.try_into().map_err(|_| invalid("a length or an index is negative"))
    }

    #[inline]
    pub fn bytes(&mut self) -> Result<&'a [u8]> {
        let length = self.size()?;
        self.take(length)
    }

    /// Reads an array or a map. Items that take no bytes are visited once for each block.
    pub fn items(&mut self, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        loop {
            let count = match self.long()? {
                0 => return Ok(()),
                count @ 1.. => count,
                // The size of the items follows.
                negated => self.long().map(|_| negated)?,
            };
            for _ in 0..count.unsigned_abs() {
                let before = self.0.len();
                item(self)?;
                if self.0.len() == before {
                    break;
                }
            }
        }
    }
}

/// Seven bits in each byte, the lowest first.
#[inline]
pub fn put_varint(out: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

/// An `int`, a `long`, an enum's symbol, a union's branch or a block's count.
#[inline]
pub fn put_long(out: &mut Vec<u8>, value: i64) {
    put_varint(out, (value << 1 ^ value >> 63) as u64);
}

/// `bytes` or a `string`.
#[inline]
pub fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    put_long(out, bytes.len() as i64);
    out.extend_from_slice(bytes);
}
