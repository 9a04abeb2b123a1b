//! Finds, 16 positions at a time, where the rest of a regex has a chance of matching.

use std::ops::RangeInclusive;

use wide::i8x16;

use super::ahead::{Ahead, ByteSet};

pub(super) const LANES: usize = 16;

/// A range of bytes, ready for a SIMD test.
#[derive(Clone, Copy, Debug)]
pub(super) struct ByteRange {
    // The shift moves the range to the bottom of `i8`, where one comparison tests it.
    shift: i8x16,
    top: i8x16,
}

impl ByteRange {
    pub fn new(range: &RangeInclusive<u8>) -> ByteRange {
        let shift = 0x80u8.wrapping_sub(*range.start());
        ByteRange {
            shift: i8x16::splat(shift as i8),
            top: i8x16::splat(range.end().wrapping_add(shift) as i8),
        }
    }

    /// All ones in each lane that is outside the range.
    #[inline(always)]
    pub fn misses(&self, chunk: i8x16) -> i8x16 {
        (chunk + self.shift).simd_gt(self.top)
    }
}

#[inline(always)]
pub(super) fn load(bytes: &[u8; LANES]) -> i8x16 {
    wide::bytemuck::cast(*bytes)
}

/// Tests the three most telling bytes ahead of a position.
#[derive(Debug)]
pub(super) struct Probe {
    tests: [(usize, ByteRange); 3],
    /// The fewest bytes that must remain after a position.
    needed: usize,
}

impl Probe {
    pub fn new(ahead: &Ahead) -> Probe {
        let mut hulls: Vec<_> = ahead.bytes.iter().map(hull).enumerate().collect();
        hulls.sort_by_key(|(_, hull)| hull.clone().map(commonness).sum::<u32>());
        let test = |rank: usize| {
            let (offset, hull) = hulls.get(rank).cloned().unwrap_or((0, 0..=255));
            (offset, ByteRange::new(&hull))
        };
        Probe { tests: std::array::from_fn(test), needed: ahead.bytes.len() }
    }

    /// The first position from `low` to `high` that may do. It can be inside a character.
    #[inline]
    pub fn first(&self, text: &[u8], low: usize, high: usize) -> Option<usize> {
        let last_possible = text.len().checked_sub(self.needed)?;
        let high = high.min(last_possible);
        if self.needed == 0 || last_possible < LANES {
            return (low <= high).then_some(low);
        }
        let lanes = self.lanes(text, last_possible + 1);
        let mut at = low;
        while at <= high {
            // The last chunk overlaps the one before, rather than running off the end.
            let start = at.min(last_possible + 1 - LANES);
            let hits = self.hits(lanes, start) >> (at - start);
            if hits != 0 {
                return Some(at + hits.trailing_zeros() as usize).filter(|found| *found <= high);
            }
            at += LANES;
        }
        None
    }

    /// As [`first`](Self::first), from the other end.
    #[inline]
    pub fn last(&self, text: &[u8], low: usize, high: usize) -> Option<usize> {
        let last_possible = text.len().checked_sub(self.needed)?;
        let high = high.min(last_possible);
        if self.needed == 0 || last_possible < LANES {
            return (low <= high).then_some(high);
        }
        let lanes = self.lanes(text, last_possible + 1);
        let mut end = high + 1;
        while end >= LANES && end > low {
            end -= LANES;
            if let Some(lane) = self.hits(lanes, end).checked_ilog2() {
                return Some(end + lane as usize).filter(|found| *found >= low);
            }
        }
        if end <= low {
            return None;
        }
        let lane = (self.hits(lanes, 0) & ((1 << end) - 1)).checked_ilog2()?;
        Some(lane as usize).filter(|found| *found >= low)
    }

    /// The text as each test sees it. Equal lengths let the compiler check bounds once.
    #[inline(always)]
    fn lanes<'t>(&self, text: &'t [u8], positions: usize) -> [&'t [u8]; 3] {
        let lane = |test: usize| &text[self.tests[test].0..][..positions];
        [lane(0), lane(1), lane(2)]
    }

    #[inline(always)]
    fn hits(&self, lanes: [&[u8]; 3], start: usize) -> u32 {
        let misses = |test: usize| {
            let chunk = lanes[test][start..].first_chunk().expect("a whole chunk remains");
            self.tests[test].1.misses(load(chunk))
        };
        (misses(0) | misses(1) | misses(2)).to_bitmask() ^ 0xFFFF
    }
}

fn hull(set: &ByteSet) -> RangeInclusive<u8> {
    let members = || (0..=255).filter(|byte| set[usize::from(*byte)]);
    members().next().unwrap_or(0)..=members().next_back().unwrap_or(0)
}

/// A rough weight for how often a byte turns up in logs.
fn commonness(byte: u8) -> u32 {
    match byte {
        b' ' => 80,
        b'a'..=b'z' | b'0'..=b'9' | b'.' => 20,
        b'-' | b':' | b'/' | b'"' | 0xE4..=0xE9 => 12,
        b'!'..=b'~' => 3,
        _ => 1,
    }
}
