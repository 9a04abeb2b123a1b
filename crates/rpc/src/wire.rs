//! What both encodings are made of: bytes that may run out, and variable-length integers.

use std::borrow::Cow;

use millrace_net::decode::gathered::{Excess, add_header};

/// Why bytes could not be decoded. It never quotes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Malformed(pub(crate) &'static str);

impl From<Excess> for Malformed {
    fn from(Excess(cause): Excess) -> Self {
        Self(cause)
    }
}

pub(crate) type Decoded<T> = Result<T, Malformed>;

const CUT_SHORT: Malformed = Malformed("it ends in the middle of a value");

/// The bytes that are still to be decoded.
pub(crate) struct Input<'a>(pub &'a [u8]);

impl<'a> Input<'a> {
    #[inline]
    pub fn take(&mut self, count: usize) -> Decoded<&'a [u8]> {
        self.0.split_off(..count).ok_or(CUT_SHORT)
    }

    #[inline]
    pub fn byte(&mut self) -> Decoded<u8> {
        self.0.split_off_first().copied().ok_or(CUT_SHORT)
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Decoded<[u8; N]> {
        self.take(N)?.try_into().map_err(|_| CUT_SHORT)
    }

    #[inline]
    pub fn varint(&mut self) -> Decoded<u64> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(Malformed("a number is longer than ten bytes"))
    }

    #[inline]
    pub fn zigzag(&mut self) -> Decoded<i64> {
        self.varint().map(|value| (value >> 1) as i64 ^ -((value & 1) as i64))
    }

    /// A count of bytes or items. An item takes at least a byte, so no more can follow than are left.
    #[inline]
    pub fn bounded(&self, count: impl TryInto<usize>) -> Decoded<usize> {
        match count.try_into() {
            Ok(count) if count <= self.0.len() => Ok(count),
            Ok(_) => Err(CUT_SHORT),
            Err(_) => Err(Malformed("a length is negative")),
        }
    }
}

/// The headers of the event that is being decoded. One list serves every event of a call.
#[derive(Default)]
pub(crate) struct Headers<'a>(Vec<(Cow<'a, str>, Cow<'a, str>)>);

impl<'a> Headers<'a> {
    #[inline]
    pub fn push(&mut self, name: &'a [u8], value: &'a [u8]) -> Decoded<()> {
        Ok(add_header(&mut self.0, (text(name), text(value)))?)
    }

    #[inline]
    pub fn drain(&mut self) -> impl ExactSizeIterator<Item = (Cow<'a, str>, Cow<'a, str>)> {
        self.0.drain(..)
    }
}

/// As in Java, bytes that are not UTF-8 become U+FFFD.
#[inline]
fn text(bytes: &[u8]) -> Cow<'_, str> {
    simdutf8::basic::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}
