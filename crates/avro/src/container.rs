//! A container file: a header with the schema, then blocks of records that each end with a marker.

use std::borrow::Cow;
use std::io;
use std::ops::Range;
use std::sync::Arc;

use crate::binary::{Input, put_bytes, put_long};
use crate::codec::check_size;
use crate::{Codec, Error, Result, Schema, invalid};

/// Writers use 64 KB to 2 MB.
pub const LARGEST_BLOCK_BYTES: usize = 128 << 20;
pub const MOST_RECORDS_IN_A_BLOCK: usize = 1 << 22;
const SIGNATURE: &[u8] = b"Obj\x01";

/// What the header of one file says.
#[derive(Clone, Debug)]
pub struct Container {
    schema: Arc<Schema>,
    codec: Codec,
    marker: [u8; 16],
}

/// The records of one block.
pub struct Block<'a> {
    pub bytes: Cow<'a, [u8]>,
    /// Where each record lies in `bytes`.
    pub records: Vec<Range<usize>>,
}

impl Container {
    /// For a new file.
    pub fn new(schema: Arc<Schema>, codec: Codec) -> Self {
        Self { schema, codec, marker: fastrand::u128(..).to_be_bytes() }
    }

    pub fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    /// What the header and each block end with.
    pub fn marker(&self) -> &[u8] {
        &self.marker
    }

    pub fn write_header(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(SIGNATURE);
        put_long(out, 2);
        for text in ["avro.schema", self.schema.text(), "avro.codec", self.codec.name()] {
            put_bytes(out, text.as_bytes());
        }
        put_long(out, 0);
        out.extend(self.marker);
    }

    /// `records` holds `count` encoded records, one after the other.
    pub fn write_block(&self, count: usize, records: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
        let packed = self.codec.compress(records)?;
        put_long(out, count as i64);
        put_bytes(out, &packed);
        out.extend(self.marker);
        Ok(())
    }

    /// Reads the header that `bytes` starts with, and gives its length too.
    pub fn read_header(bytes: &[u8]) -> Result<(Self, usize)> {
        if !bytes.iter().zip(SIGNATURE).all(|(found, wanted)| found == wanted) {
            return Err(invalid("it does not start as an Avro container file does"));
        }
        let mut input = Input(bytes);
        input.take(SIGNATURE.len())?;
        let (mut schema, mut codec) = (None, &b"null"[..]);
        input.items(|input| {
            match (input.bytes()?, input.bytes()?) {
                (b"avro.schema", text) => schema = Some(text),
                (b"avro.codec", name) => codec = name,
                _ => {}
            }
            Ok(())
        })?;
        let marker = *input.0.first_chunk().ok_or(Error::CutShort)?;
        let schema = Schema::parse(schema.ok_or_else(|| invalid("its header has no schema"))?)?;
        let Some((_, codec)) = Codec::NAMED.into_iter().find(|(name, _)| name.as_bytes() == codec)
        else {
            return Err(invalid(format_args!(
                "its codec is {:.20}, and Millrace reads only null, deflate, snappy and bzip2",
                codec.escape_ascii().to_string()
            )));
        };
        let length = bytes.len() - input.0.len() + marker.len();
        Ok((Self { schema: Arc::new(schema), codec, marker }, length))
    }

    /// The length of the block that `bytes` starts with. Its first twenty bytes are enough.
    pub fn block_length(&self, bytes: &[u8]) -> Result<usize> {
        let mut input = Input(bytes);
        let (_count, size) = (input.size()?, input.size()?);
        check_size(size)?;
        Ok(bytes.len() - input.0.len() + size + self.marker.len())
    }

    /// Reads the block that `bytes` starts with.
    pub fn read_block<'a>(&self, bytes: &'a [u8]) -> Result<Block<'a>> {
        let mut input = Input(bytes);
        let (count, packed) = (input.size()?, input.bytes()?);
        if input.take(self.marker.len())? != self.marker {
            return Err(invalid("a block does not end with the file's marker"));
        }
        let bytes = self.codec.expand(packed)?;
        let mismatch = || invalid("a block does not hold the records that it announces");
        if count > MOST_RECORDS_IN_A_BLOCK {
            return Err(invalid(format_args!(
                "a block has more than {MOST_RECORDS_IN_A_BLOCK} records"
            )));
        }
        let (mut records, mut end) = (Vec::new(), 0);
        for _ in 0..count {
            let length = match self.schema.record_length(&bytes[end..]) {
                Err(Error::CutShort) => return Err(mismatch()),
                result => result?,
            };
            records.push(end..end + length);
            end += length;
        }
        if end == bytes.len() { Ok(Block { bytes, records }) } else { Err(mismatch()) }
    }
}
