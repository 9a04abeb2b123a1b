//! Finds where each call or reply ends in a stream of bytes.
//!
//! A length is checked as soon as it is seen, and memory is taken only for bytes that have arrived.

use std::io;
use std::pin::pin;

use bytes::BufMut;
use tokio::io::{AsyncRead, AsyncReadExt};

/// Any connection may read this much without asking for room.
pub(crate) const FIRST_READ_BYTES: usize = 4 << 10;
/// The least holds a call of Flume's default size, with events of a usual length.
const LATER_READ_BYTES: (usize, usize) = (32 << 10, 256 << 10);
const WORD: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framing {
    /// Avro's: a serial number, a count of parts, and each part after its length.
    Netty,
    /// One part after its length.
    Thrift,
}

impl Framing {
    fn head_bytes(self) -> usize {
        match self {
            Self::Netty => 2 * WORD,
            Self::Thrift => 0,
        }
    }

    /// Appends a frame of one part, which `payload` writes. Thrift's framing has no serial number.
    pub fn write(self, serial: u32, out: &mut Vec<u8>, payload: impl FnOnce(&mut Vec<u8>)) {
        if self == Self::Netty {
            out.put_u32(serial);
            out.put_u32(1);
        }
        out.put_u32(0);
        let start = out.len();
        payload(out);
        let length = (out.len() - start) as u32;
        out[start - WORD..start].copy_from_slice(&length.to_be_bytes());
    }
}

pub struct Frame<'a> {
    pub serial: u32,
    pub payload: &'a [u8],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TooLarge;

pub struct Frames {
    framing: Framing,
    limit: usize,
    buffer: Vec<u8>,
    /// Where the next frame starts in the buffer.
    start: usize,
    /// The parts of that frame that have not arrived whole, and the offset in it of the first.
    progress: Option<(usize, usize)>,
}

impl Frames {
    pub fn new(framing: Framing, limit: usize) -> Self {
        Self { framing, limit, buffer: Vec::new(), start: 0, progress: None }
    }

    /// The bytes that have arrived and are not yet taken.
    pub fn pending(&self) -> &[u8] {
        &self.buffer[self.start..]
    }

    /// The most bytes that will be pending after the next [`Self::fill`].
    pub fn after_fill(&self) -> usize {
        match self.pending().len() {
            short if short < FIRST_READ_BYTES => FIRST_READ_BYTES,
            long => long + long.clamp(LATER_READ_BYTES.0, LATER_READ_BYTES.1),
        }
    }

    /// Reads once, and says whether the stream goes on. An idle stream costs no buffer. Cancel-safe.
    pub async fn fill(&mut self, stream: &mut (impl AsyncRead + Unpin)) -> io::Result<bool> {
        let room = self.after_fill() - self.pending().len();
        self.buffer.drain(..std::mem::take(&mut self.start));
        let count = std::future::poll_fn(|context| {
            self.buffer.reserve(room);
            let read = pin!(stream.read_buf(&mut (&mut self.buffer).limit(room))).poll(context);
            if self.buffer.is_empty() {
                self.buffer = Vec::new();
            }
            read
        });
        Ok(count.await? > 0)
    }

    /// Whether a whole frame has arrived.
    pub fn is_ready(&mut self) -> Result<bool, TooLarge> {
        let pending = &self.buffer[self.start..];
        let (parts, offset) = match (&mut self.progress, self.framing) {
            (Some(progress), _) => progress,
            (unset, Framing::Thrift) => unset.insert((1, 0)),
            (unset, Framing::Netty) => match word(pending, WORD) {
                Some(parts) => unset.insert((parts, 2 * WORD)),
                None => return Ok(false),
            },
        };
        while *parts > 0 {
            let length = word(pending, *offset);
            let least = *offset as u64 + (*parts as u64 * WORD as u64) + length.unwrap_or(0) as u64;
            if least > self.limit as u64 {
                return Err(TooLarge);
            }
            match length.map(|length| *offset + WORD + length) {
                Some(end) if end <= pending.len() => (*parts, *offset) = (*parts - 1, end),
                _ => return Ok(false),
            }
        }
        Ok(true)
    }

    /// Gives `read` the frame that [`Self::is_ready`] has found, with its parts joined.
    pub fn take<T>(&mut self, read: impl FnOnce(Frame<'_>) -> T) -> Option<T> {
        let (_, length) = self.progress.take_if(|(parts, _)| *parts == 0)?;
        let frame = &mut self.buffer[self.start..self.start + length];
        let head = self.framing.head_bytes();
        let serial = word(&frame[..head], 0).unwrap_or(0) as u32;
        let first = (head + WORD).min(length);
        let (mut from, mut end) = (head, first);
        while let Some(part) = word(frame, from) {
            from += WORD;
            if from != end {
                frame.copy_within(from..from + part, end);
            }
            (from, end) = (from + part, end + part);
        }
        let result = read(Frame { serial, payload: &frame[first..end] });
        self.start += length;
        if self.start >= self.pending().len() {
            self.buffer = self.buffer.split_off(std::mem::take(&mut self.start));
        }
        Some(result)
    }
}

fn word(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u32::from_be_bytes(*bytes.get(at..)?.first_chunk()?) as usize)
}
