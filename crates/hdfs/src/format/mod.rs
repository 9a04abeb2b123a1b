//! The three file types. Each write ends on a whole event, and on a whole compressed block.

mod bzip2_stream;
mod codec;
mod sequence;

use std::io;
use std::sync::Arc;

use millrace_config::Section;
use millrace_sink::serializer::{Piece, SERIALIZERS, Schema, Screen, Serializer, Stream};

use bzip2_stream::Bzip2Stream;
use codec::Codec;
use sequence::{SequenceFile, Value};

#[derive(Clone, Copy, PartialEq)]
enum FileType {
    Sequence,
    Data,
    Compressed,
}

#[derive(Clone)]
pub(crate) struct Format {
    serializer: Serializer,
    /// Set for a SequenceFile, which has no use for the serializer.
    value: Option<Value>,
    codec: Option<Codec>,
}

impl Format {
    pub fn configure(section: &Section<'_>) -> Option<Self> {
        let keys = section.sub("hdfs");
        let file_type =
            keys.key("fileType", "The kind of file. `DataStream` is a plain file.").choice(&[
                ("SequenceFile", FileType::Sequence),
                ("DataStream", FileType::Data),
                ("CompressedStream", FileType::Compressed),
            ]);
        let key =
            keys.key("codeC", "Compresses a CompressedStream, or the blocks of a SequenceFile.");
        let parsed = key.parsed("gzip, bzip2, deflate, default, snappy or lz4", "", Codec::parse);
        let codec = parsed.flatten();
        if file_type == FileType::Data && codec.is_some() {
            key.error(
                format!("`{}` is set, and a DataStream is never compressed", key.name()),
                "set `hdfs.fileType = CompressedStream`",
            );
        } else if file_type == FileType::Compressed && (!key.is_set() || parsed == Some(None)) {
            key.error(
                format!("a CompressedStream needs a codec in `{}`", key.name()),
                "set it to `gzip`, for one",
            );
        }

        let is_sequence = file_type == FileType::Sequence;
        let key = keys.key("writeFormat", "The class of a SequenceFile's values.");
        let value = if is_sequence {
            key.configure(sequence::VALUES, &keys.sub("writeFormat")).map(Some)
        } else {
            key.no_effect();
            Some(None)
        };

        let key = section.key(
            "serializer",
            "This turns events into lines or records, except in a SequenceFile.",
        );
        let serializer = if is_sequence && key.is_set() {
            key.no_effect();
            key.warn(
                format!("`{}` is not used for a SequenceFile, as in Flume", key.name()),
                "set `hdfs.fileType = DataStream`",
            );
            section.sub("serializer").discard();
            Some(Serializer::default())
        } else {
            key.configure(SERIALIZERS, &section.sub("serializer"))
        };
        Some(Self { serializer: serializer?, value: value?, codec })
    }

    pub fn extension(&self) -> &'static str {
        self.codec.map_or("", Codec::extension)
    }

    pub fn screen(&self) -> Screen {
        self.serializer.screen()
    }

    pub fn encoder(&self, schema: Option<&Arc<Schema>>) -> Option<Encoder> {
        Some(match (self.value, self.codec) {
            (Some(value), codec) => Encoder::Sequence(SequenceFile::new(value, codec)),
            (None, Some(Codec::Bzip2)) => {
                Encoder::Bzip2(self.serializer.stream(schema)?, Bzip2Stream::default())
            }
            (None, codec) => Encoder::Stream(self.serializer.stream(schema)?, codec),
        })
    }
}

/// The state of one file.
pub(crate) enum Encoder {
    Sequence(SequenceFile),
    /// Each write is compressed by itself, and readers take the parts as one.
    Stream(Stream, Option<Codec>),
    Bzip2(Stream, Bzip2Stream),
}

impl Encoder {
    /// `size_hint` is about as many bytes as the events take before compression.
    pub fn encode<'a>(
        &mut self,
        pieces: impl Iterator<Item = Piece<'a>>,
        is_first: bool,
        size_hint: usize,
    ) -> io::Result<Vec<u8>> {
        let mut plain = Vec::with_capacity(size_hint);
        match self {
            Self::Sequence(file) => file.write(pieces, is_first, &mut plain)?,
            Self::Stream(stream, _) | Self::Bzip2(stream, _) => {
                if is_first {
                    stream.write_header(&mut plain);
                }
                stream.write(pieces, &mut plain)?;
            }
        }
        let mut packed = Vec::new();
        match self {
            Self::Sequence(_) | Self::Stream(_, None) => return Ok(plain),
            Self::Stream(_, Some(codec)) => codec.compress(&plain, &mut packed)?,
            Self::Bzip2(_, stream) => stream.write(&plain, &mut packed)?,
        }
        Ok(packed)
    }

    /// What must follow the bytes so far to make the file complete.
    pub fn ending(&self) -> Vec<u8> {
        match self {
            Self::Bzip2(_, stream) => stream.ending(),
            _ => Vec::new(),
        }
    }
}
