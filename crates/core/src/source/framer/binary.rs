//! Files that are not text: each is one blob, or an Avro container of records.

use std::io;
use std::sync::Arc;

use millrace_avro::{Container, Error, MOST_RECORDS_IN_A_BLOCK};

use super::{DEFAULT_LIMIT_BYTES, Framer, Framing, READ_BYTES, Stream};
use crate::event::Span;

/// A schema has a few kilobytes.
const LARGEST_HEADER_BYTES: usize = 4 << 20;
/// For a caller that never uses [`Framer::catch_up`]. It is well within what a batch can hold.
const LARGEST_BATCH_BYTES: usize = 512 << 20;

#[derive(Clone, Copy, Debug)]
pub enum Binary {
    /// With the size at which a file is split.
    Blob(usize),
    /// With whether events carry the whole schema, and not its hash.
    Avro(bool),
}

/// The bytes from the stream's offset on, which are not events yet.
#[derive(Default)]
pub(super) struct Held {
    pub bytes: Vec<u8>,
    container: Option<Container>,
    /// Why the bytes up to the next marker cannot be read.
    damage: Option<String>,
    /// Whole blocks are waiting, because the batch was large enough.
    is_behind: bool,
}

impl Stream {
    /// An Avro file that is taken up in its middle needs its header. `read` gives the first bytes.
    pub fn recall_header(
        &mut self,
        framing: &Framing,
        read: impl Fn(usize) -> io::Result<Vec<u8>>,
    ) -> io::Result<()> {
        if !matches!(framing.binary, Some(Binary::Avro(_)))
            || self.offset == 0
            || self.held.container.is_some()
        {
            return Ok(());
        }
        for length in [4 << 10, LARGEST_HEADER_BYTES] {
            match Container::read_header(&read(length)?) {
                Err(Error::CutShort) => continue,
                found => self.held.container = found.ok().map(|(container, _)| container),
            }
            break;
        }
        Ok(())
    }
}

impl Framer {
    /// Goes on with input that is here already, if a few bytes have made many events. Returns how
    /// many bytes that has used, which is 0 when it is time to read.
    pub fn catch_up(&mut self, stream: &mut Stream) -> usize {
        let before = stream.offset;
        if stream.held.is_behind {
            self.push(stream, &[]);
        }
        (stream.offset - before) as usize
    }

    pub(super) fn push_binary(
        &mut self,
        stream: &mut Stream,
        kind: Binary,
        data: &[u8],
        is_last: bool,
    ) {
        // Bodies may be cut within a character.
        self.has_invalid_utf8 = true;
        let mut bytes = std::mem::take(&mut stream.held.bytes);
        bytes.extend_from_slice(data);
        let mut rest = &bytes[..];
        stream.held.is_behind = false;
        while !rest.is_empty() {
            let used = match kind {
                Binary::Blob(limit) => self.pass_blob(stream, rest, limit, is_last),
                Binary::Avro(is_literal) => self.pass_avro(stream, rest, is_literal, is_last),
            };
            let Some(used) = used else { break };
            stream.offset += used as u64;
            rest = &rest[used..];
        }
        if !rest.is_empty() {
            bytes.drain(..bytes.len() - rest.len());
            stream.held.bytes = bytes;
        }
    }

    /// This and the next two return how many bytes they have used, or `None` to wait.
    fn pass_blob(
        &mut self,
        stream: &Stream,
        bytes: &[u8],
        limit: usize,
        is_last: bool,
    ) -> Option<usize> {
        let is_split = bytes.len() > limit;
        (is_split || is_last).then(|| {
            let body = &bytes[..bytes.len().min(limit)];
            self.splits += usize::from(is_split);
            self.add_body(body, stream.offset);
            body.len()
        })
    }

    fn pass_avro(
        &mut self,
        stream: &mut Stream,
        bytes: &[u8],
        is_literal: bool,
        is_last: bool,
    ) -> Option<usize> {
        if stream.held.damage.is_some() {
            return self.pass_damage(stream, bytes, is_last);
        }
        let weight = self.arena.len() + self.bodies.len() * size_of::<Span>();
        let result = match &stream.held.container {
            None if stream.offset > 0 => Err(Error::Invalid("it has no Avro header".to_owned())),
            None => Container::read_header(&bytes[..bytes.len().min(LARGEST_HEADER_BYTES)]).map(
                |(container, length)| {
                    stream.held.container = Some(container);
                    length
                },
            ),
            // Flume's tracker points at the marker before a block.
            Some(container) if bytes.starts_with(container.marker()) => {
                Ok(container.marker().len())
            }
            Some(container) if container.marker().starts_with(bytes) => Err(Error::CutShort),
            Some(_) if !is_last && weight >= READ_BYTES => {
                stream.held.is_behind = true;
                return None;
            }
            Some(_) if weight >= LARGEST_BATCH_BYTES => {
                Err(Error::Invalid("it expands to too much at once".to_owned()))
            }
            Some(container) => self.add_block(container, bytes, stream.offset, is_literal),
        };
        let has_endless_header =
            stream.held.container.is_none() && bytes.len() > LARGEST_HEADER_BYTES;
        match result {
            Ok(used) => Some(used),
            Err(Error::CutShort) if !is_last && !has_endless_header => None,
            Err(cause) => {
                stream.held.damage = Some(format!(
                    "the Avro file cannot be read from byte {}: {cause}",
                    stream.offset
                ));
                Some(0)
            }
        }
    }

    /// Makes dead letters of everything up to the next marker, where reading can go on.
    fn pass_damage(&mut self, stream: &mut Stream, bytes: &[u8], is_last: bool) -> Option<usize> {
        let marker = stream.held.container.as_ref().map(Container::marker);
        let end =
            marker.and_then(|marker| Some(memchr::memmem::find(bytes, marker)? + marker.len()));
        let length = match end {
            Some(end) => end,
            None if is_last => bytes.len(),
            // What is kept back may be the start of a marker.
            None if bytes.len() > DEFAULT_LIMIT_BYTES + 16 => bytes.len() - 16,
            None => return None,
        };
        let detail = stream.held.damage.clone().unwrap_or_default();
        stream.held.damage.take_if(|_| end.is_some());
        self.reject("not_avro", detail, &bytes[..length]);
        Some(length)
    }

    fn add_block(
        &mut self,
        container: &Container,
        bytes: &[u8],
        offset: u64,
        is_literal: bool,
    ) -> Result<usize, Error> {
        let length = container.block_length(bytes)?;
        let block = container.read_block(bytes)?;
        // A compressed block can have more records than bytes, and each needs a place of its own.
        let first = offset.wrapping_mul(MOST_RECORDS_IN_A_BLOCK as u64);
        for (index, record) in block.records.into_iter().enumerate() {
            self.add_body(&block.bytes[record], first + index as u64);
        }
        self.shared_header.get_or_insert_with(|| match container.schema() {
            schema if is_literal => {
                (Arc::from("flume.avro.schema.literal"), schema.text().to_owned())
            }
            schema => (Arc::from("flume.avro.schema.hash"), schema.fingerprint()),
        });
        Ok(length)
    }

    fn add_body(&mut self, body: &[u8], offset: u64) {
        self.arena.extend_from_slice(body);
        self.bodies.push(Span::new(self.closed..self.arena.len()));
        self.offsets.push(offset);
        self.closed = self.arena.len();
    }
}
