//! A class of characters, laid out for measuring runs of them.

use std::ops::RangeInclusive;

use crate::regex::ahead::{ByteSet, leading_bytes};
use crate::regex::probe::{ByteRange, LANES, load};
use crate::regex::tree::{Class, complement};

#[derive(Debug)]
pub(super) struct CharSet {
    class: Class,
    /// Bytes that end a run, or that start a character which must be looked up.
    stops: ByteSet,
    /// Ranges that cover `stops`, if so few do it closely.
    stop_ranges: Option<[ByteRange; 3]>,
}

impl CharSet {
    pub fn new(class: &Class) -> CharSet {
        let mut stops = leading_bytes(&complement(class.clone()));
        // A character is judged at its first byte, so the later ones can be whatever suits the ranges.
        let stops_all_wide = stops[0xC2..=0xF4].iter().all(|stop| *stop);
        stops[0x80..0xC2].fill(stops_all_wide);
        stops[0xF5..].fill(stops_all_wide);
        CharSet { class: class.clone(), stop_ranges: cover(&stops), stops }
    }

    /// Where the run that starts at `at` ends.
    #[inline]
    pub fn run_end(&self, text: &str, mut at: usize) -> usize {
        loop {
            at = self.skip_plain(text.as_bytes(), at);
            match self.after_one(text, at) {
                Some(next) => at = next,
                None => return at,
            }
        }
    }

    /// Where the run ends if it may hold `most` characters.
    #[inline]
    pub fn short_run_end(&self, text: &str, mut at: usize, most: u32) -> usize {
        for _ in 0..most {
            let Some(next) = self.after_one(text, at) else { break };
            at = next;
        }
        at
    }

    /// The position after the character at `at`, if that is in the set.
    #[inline]
    pub fn after_one(&self, text: &str, at: usize) -> Option<usize> {
        match *text.as_bytes().get(at)? {
            byte @ ..0x80 => (!self.stops[usize::from(byte)]).then_some(at + 1),
            _ => self.after_wide(text, at),
        }
    }

    fn after_wide(&self, text: &str, at: usize) -> Option<usize> {
        let c = text[at..].chars().next()?;
        let ranges = self.class.ranges();
        let range = ranges.get(ranges.partition_point(|range| range.end() < c))?;
        (range.start() <= c).then(|| at + c.len_utf8())
    }

    /// Moves to a character boundary no later than the next of `stops`.
    #[inline]
    fn skip_plain(&self, bytes: &[u8], at: usize) -> usize {
        let (Some([a, b, c]), Some(last_chunk)) = (&self.stop_ranges, bytes.last_chunk()) else {
            return at
                + bytes[at..].iter().take_while(|byte| !self.stops[usize::from(**byte)]).count();
        };
        let hits = |chunk| {
            let chunk = load(chunk);
            (a.misses(chunk) & b.misses(chunk) & c.misses(chunk)).to_bitmask() ^ 0xFFFF
        };
        let (chunks, tail) = bytes[at..].as_chunks();
        for (index, chunk) in chunks.iter().enumerate() {
            if let hits @ 1.. = hits(chunk) {
                return at + index * LANES + hits.trailing_zeros() as usize;
            }
        }
        let tail_hits = (hits(last_chunk) | 1 << LANES) >> (LANES - tail.len());
        bytes.len() - tail.len() + tail_hits.trailing_zeros() as usize
    }
}

/// Bridges narrow gaps among ASCII bytes, such as the one between LF and CR.
fn cover(stops: &ByteSet) -> Option<[ByteRange; 3]> {
    const WIDEST_GAP: u8 = 2;
    let mut ranges: Vec<RangeInclusive<u8>> = Vec::new();
    for byte in (0..=u8::MAX).filter(|byte| stops[usize::from(*byte)]) {
        let gap = if byte.is_ascii() { WIDEST_GAP } else { 0 };
        match ranges.last_mut() {
            Some(last) if byte - last.end() <= gap + 1 => *last = *last.start()..=byte,
            _ => ranges.push(byte..=byte),
        }
    }
    // No UTF-8 text holds 0xFF.
    let range = |index: usize| ByteRange::new(ranges.get(index).unwrap_or(&(0xFF..=0xFF)));
    (ranges.len() <= 3).then(|| std::array::from_fn(range))
}
