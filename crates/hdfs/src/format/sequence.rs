//! Hadoop's SequenceFile, version 6, with each event's time as the key and its body as the value.

use std::io;

use millrace_config::Component;
use millrace_core::now_millis;
use millrace_sink::serializer::Piece;

use super::Codec;
use crate::path::timestamp;

/// Readers that take a part of a file start at a marker.
const MARKER_INTERVAL_BYTES: usize = 100 << 10;
const BLOCK_BYTES: usize = 1_000_000;
const KEY_BYTES: usize = 8;

pub(super) static VALUES: &[&Component<Value>] = &[
    &Component {
        aliases: &["Writable"],
        classes: &["org.apache.flume.sink.hdfs.HDFSWritableSerializer$Builder"],
        summary: "Bodies are `BytesWritable`.",
        configure: |_| Some(Value::Bytes),
    },
    &Component {
        aliases: &["Text"],
        classes: &["org.apache.flume.sink.hdfs.HDFSTextSerializer$Builder"],
        summary: "Bodies are `Text`.",
        configure: |_| Some(Value::Text),
    },
];

#[derive(Clone, Copy)]
pub(crate) enum Value {
    Bytes,
    Text,
}

pub(crate) struct SequenceFile {
    value: Value,
    codec: Option<Codec>,
    marker: [u8; 16],
    bytes_since_marker: usize,
}

/// The records of one compressed block, by column.
#[derive(Default)]
struct Block {
    key_lengths: Vec<u8>,
    keys: Vec<u8>,
    value_lengths: Vec<u8>,
    values: Vec<u8>,
}

impl SequenceFile {
    pub fn new(value: Value, codec: Option<Codec>) -> Self {
        Self { value, codec, marker: fastrand::u128(..).to_be_bytes(), bytes_since_marker: 0 }
    }

    pub fn write<'a>(
        &mut self,
        pieces: impl Iterator<Item = Piece<'a>>,
        is_first: bool,
        out: &mut Vec<u8>,
    ) -> io::Result<()> {
        if is_first {
            self.write_header(out);
        }
        let (now, mut block) = (now_millis(), Block::default());
        for (events, rows) in pieces {
            let stamps = events.column("timestamp");
            for row in rows {
                let key = timestamp(events, stamps, row).unwrap_or(now).to_be_bytes();
                let Some(codec) = self.codec else {
                    self.write_record(key, events.body(row), out);
                    continue;
                };
                block.key_lengths.push(KEY_BYTES as u8);
                block.keys.extend(key);
                let length = self.value.write(events.body(row), &mut block.values);
                put_size(&mut block.value_lengths, length);
                if block.keys.len() + block.values.len() >= BLOCK_BYTES {
                    self.write_block(codec, &mut block, out)?;
                }
            }
        }
        match self.codec {
            Some(codec) if !block.keys.is_empty() => self.write_block(codec, &mut block, out),
            _ => Ok(()),
        }
    }

    fn write_header(&self, out: &mut Vec<u8>) {
        let value_class = match self.value {
            Value::Bytes => "org.apache.hadoop.io.BytesWritable",
            Value::Text => "org.apache.hadoop.io.Text",
        };
        out.extend_from_slice(b"SEQ\x06");
        put_bytes(out, b"org.apache.hadoop.io.LongWritable");
        put_bytes(out, value_class.as_bytes());
        // Whether it is compressed, and whether by block.
        out.extend([u8::from(self.codec.is_some()); 2]);
        if let Some(codec) = self.codec {
            put_bytes(out, codec.class().as_bytes());
        }
        // No metadata.
        out.extend(0_u32.to_be_bytes());
        out.extend(self.marker);
    }

    fn write_marker(&mut self, out: &mut Vec<u8>) {
        out.extend((-1_i32).to_be_bytes());
        out.extend(self.marker);
        self.bytes_since_marker = 0;
    }

    fn write_record(&mut self, key: [u8; KEY_BYTES], body: &[u8], out: &mut Vec<u8>) {
        if self.bytes_since_marker >= MARKER_INTERVAL_BYTES {
            self.write_marker(out);
        }
        let start = out.len();
        out.extend([0; 4]);
        out.extend((KEY_BYTES as u32).to_be_bytes());
        out.extend(key);
        let length = KEY_BYTES + self.value.write(body, out);
        out[start..start + 4].copy_from_slice(&(length as u32).to_be_bytes());
        self.bytes_since_marker += out.len() - start;
    }

    fn write_block(
        &mut self,
        codec: Codec,
        block: &mut Block,
        out: &mut Vec<u8>,
    ) -> io::Result<()> {
        self.write_marker(out);
        put_size(out, block.key_lengths.len());
        let mut packed = Vec::new();
        for column in
            [&mut block.key_lengths, &mut block.keys, &mut block.value_lengths, &mut block.values]
        {
            packed.clear();
            codec.compress(column, &mut packed)?;
            put_bytes(out, &packed);
            column.clear();
        }
        Ok(())
    }
}

impl Value {
    /// Returns how many bytes it has added.
    fn write(self, body: &[u8], out: &mut Vec<u8>) -> usize {
        let start = out.len();
        match self {
            Self::Bytes => out.extend((body.len() as u32).to_be_bytes()),
            Self::Text => put_size(out, body.len()),
        }
        out.extend_from_slice(body);
        out.len() - start
    }
}

/// Hadoop's variable-length number: itself if it is small, else a count of bytes and those bytes.
fn put_size(out: &mut Vec<u8>, size: usize) {
    if size <= 127 {
        return out.push(size as u8);
    }
    let unused = size.leading_zeros() as usize / 8;
    let bytes = &size.to_be_bytes()[unused..];
    out.push((-112 - bytes.len() as i8) as u8);
    out.extend_from_slice(bytes);
}

fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    put_size(out, bytes.len());
    out.extend_from_slice(bytes);
}
