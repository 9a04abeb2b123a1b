//! A stretch of a batch's buffer.

use std::ops::Range;

const BINARY: u32 = 1 << 31;

/// Sources and interceptors keep a batch far below the 2 GiB that a span can address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    start: u32,
    end: u32,
}

impl Span {
    /// The event lacks this header.
    pub const ABSENT: Self = Self { start: u32::MAX, end: u32::MAX };

    #[inline]
    pub fn new(range: Range<usize>) -> Self {
        debug_assert!(range.end < BINARY as usize);
        Self { start: range.start as u32, end: range.end as u32 }
    }

    pub(super) fn binary(range: Range<usize>) -> Self {
        let Self { start, end } = Self::new(range);
        Self { start: start | BINARY, end }
    }

    /// A part of this span, given relative to its start.
    #[inline]
    #[must_use]
    pub fn part(self, range: Range<usize>) -> Self {
        Self::new(self.start as usize + range.start..self.start as usize + range.end)
    }

    #[inline]
    pub fn is_present(self) -> bool {
        self.end != u32::MAX
    }

    #[inline]
    pub(super) fn is_binary(self) -> bool {
        self.start & BINARY != 0
    }

    #[inline]
    pub(crate) fn range(self) -> Range<usize> {
        (self.start & !BINARY) as usize..self.end as usize
    }

    pub(super) fn to_bits(self) -> u64 {
        u64::from(self.end) << 32 | u64::from(self.start)
    }

    pub(super) fn from_bits(bits: u64) -> Self {
        Self { start: bits as u32, end: (bits >> 32) as u32 }
    }
}
