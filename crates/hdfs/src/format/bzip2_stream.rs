//! One bzip2 stream that can be synced after any write.
//!
//! Hadoop 2 reads only the first of several streams in a file, so writes cannot each be a stream as
//! they are for gzip. Blocks within a stream end at any bit. Each is therefore cut out of a stream
//! of its own and padded to a whole byte with table selectors that it never gets to use.

use std::io;
use std::ops::Range;

use super::Codec;

const SIGNATURE: &[u8] = b"BZh9";
const END_MARK: u64 = 0x1772_4538_5090;
/// A block holds 900,000 bytes after a first pass that can add a quarter.
const BLOCK_BYTES: usize = 700_000;

#[derive(Default)]
pub(crate) struct Bzip2Stream {
    is_begun: bool,
    checksum: u32,
}

impl Bzip2Stream {
    pub fn write(&mut self, plain: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
        let mut single = Vec::new();
        for part in plain.chunks(BLOCK_BYTES) {
            if !std::mem::replace(&mut self.is_begun, true) {
                out.extend_from_slice(SIGNATURE);
            }
            single.clear();
            Codec::Bzip2.compress(part, &mut single)?;
            let checksum = copy_block(Bits(&single[SIGNATURE.len()..]), out).ok_or_else(|| {
                io::Error::other("the bzip2 library wrote a block that has no end")
            })?;
            self.checksum = self.checksum.rotate_left(1) ^ checksum;
        }
        Ok(())
    }

    pub fn ending(&self) -> Vec<u8> {
        if self.is_begun {
            [&END_MARK.to_be_bytes()[2..], &self.checksum.to_be_bytes()].concat()
        } else {
            Vec::new()
        }
    }
}

/// Returns the block's checksum. `bits` has one block, the end mark, a checksum and up to 7 zeroes.
fn copy_block(bits: Bits<'_>, out: &mut Vec<u8>) -> Option<u32> {
    let latest_end = (bits.0.len() * 8).checked_sub(80)?;
    let end = (0..8)
        .map(|spare| latest_end.saturating_sub(spare))
        .find(|at| bits.read(*at, 48) == END_MARK)?;
    // A mark, the checksum, a flag and a pointer come before the map of the bytes in use.
    let map = 48 + 32 + 1 + 24;
    let table_count = map + 16 + 16 * bits.read(map, 16).count_ones() as usize;
    let selector_count = table_count + 3;
    let (selectors, count) = (selector_count + 15, bits.read(selector_count, 15));
    // Each selector is some ones and a zero, so a lone zero is one too.
    let tables = (selectors..end)
        .filter(|at| bits.read(*at, 1) == 0)
        .nth((count as usize).checked_sub(1)?)?
        + 1;
    let padding = end.next_multiple_of(8) - end;

    let mut writer = BitWriter { out, pending: 0, width: 0 };
    writer.copy(bits, 0..selector_count);
    writer.write(count + padding as u64, 15);
    writer.copy(bits, selectors..tables);
    writer.write(0, padding);
    writer.copy(bits, tables..end);
    Some(bits.read(48, 32) as u32)
}

#[derive(Clone, Copy)]
struct Bits<'a>(&'a [u8]);

impl Bits<'_> {
    /// From 1 to 48 bits, the highest first. Those past the end are zero.
    fn read(self, at: usize, width: usize) -> u64 {
        let word = (0..8)
            .fold(0, |word, next| word << 8 | u64::from(*self.0.get(at / 8 + next).unwrap_or(&0)));
        word << (at % 8) >> (64 - width)
    }
}

struct BitWriter<'a> {
    out: &'a mut Vec<u8>,
    pending: u64,
    width: usize,
}

impl BitWriter<'_> {
    fn write(&mut self, value: u64, width: usize) {
        self.pending = self.pending << width | value;
        self.width += width;
        while self.width >= 8 {
            self.width -= 8;
            self.out.push((self.pending >> self.width) as u8);
        }
    }

    fn copy(&mut self, bits: Bits<'_>, range: Range<usize>) {
        for at in range.clone().step_by(48) {
            let width = (range.end - at).min(48);
            self.write(bits.read(at, width), width);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[test]
    fn the_file_is_one_stream_after_any_write() {
        let mut random = fastrand::Rng::with_seed(7);
        let (mut stream, mut file, mut plain) = (Bzip2Stream::default(), Vec::new(), Vec::new());
        let mut parts: Vec<Vec<u8>> = (0..40)
            .map(|_| (0..random.usize(..600)).map(|_| random.u8(..) & random.u8(..)).collect())
            .collect();
        // Runs of four are what the first pass makes longer.
        parts.push((0..BLOCK_BYTES + 1).map(|at| (at / 4 * (at / 1024 * 2 + 1)) as u8).collect());
        for part in parts {
            stream.write(&part, &mut file).unwrap();
            plain.extend(part);
            let (whole, mut read) = ([file.clone(), stream.ending()].concat(), Vec::new());
            bzip2::bufread::BzDecoder::new(&whole[..]).read_to_end(&mut read).unwrap();
            assert!(read == plain);
        }
    }
}
