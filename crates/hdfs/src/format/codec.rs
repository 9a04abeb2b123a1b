//! Hadoop's compression codecs.

use std::io::{self, Write};

use flate2::Compression;
use flate2::write::{GzEncoder, ZlibEncoder};

const PACKAGE: &str = "org.apache.hadoop.io.compress";
/// Hadoop reads snappy and lz4 through buffers of 256 KiB, which a block must fit even if it grows.
const BLOCK_BYTES: usize = 128 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Codec {
    Gzip,
    Bzip2,
    Deflate,
    /// The same bytes as `Deflate`, under another class name.
    Default,
    Snappy,
    Lz4,
}

impl Codec {
    /// Takes `gzip` and `GzipCodec` in any case, or the class name.
    pub fn parse(text: &str) -> Result<Option<Self>, String> {
        let all = [Self::Gzip, Self::Bzip2, Self::Deflate, Self::Default, Self::Snappy, Self::Lz4];
        let found = all.into_iter().find(|codec| {
            let name = codec.name();
            text == codec.class()
                || [name, &format!("{name}Codec")]
                    .iter()
                    .any(|name| name.eq_ignore_ascii_case(text))
        });
        if found.is_some() || text.eq_ignore_ascii_case("none") {
            return Ok(found);
        }
        Err(format!("Millrace has no codec `{text}`"))
    }

    fn name(self) -> &'static str {
        match self {
            Self::Gzip => "Gzip",
            Self::Bzip2 => "BZip2",
            Self::Deflate => "Deflate",
            Self::Default => "Default",
            Self::Snappy => "Snappy",
            Self::Lz4 => "Lz4",
        }
    }

    pub fn class(self) -> String {
        format!("{PACKAGE}.{}Codec", self.name())
    }

    pub fn extension(self) -> &'static str {
        match self {
            Self::Gzip => ".gz",
            Self::Bzip2 => ".bz2",
            Self::Deflate | Self::Default => ".deflate",
            Self::Snappy => ".snappy",
            Self::Lz4 => ".lz4",
        }
    }

    /// Appends one complete compressed stream.
    pub fn compress(self, plain: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
        match self {
            Self::Gzip => {
                let mut encoder = GzEncoder::new(out, Compression::default());
                encoder.write_all(plain).and_then(|()| encoder.try_finish())
            }
            Self::Deflate | Self::Default => {
                let mut encoder = ZlibEncoder::new(out, Compression::default());
                encoder.write_all(plain).and_then(|()| encoder.try_finish())
            }
            Self::Bzip2 => {
                let mut encoder = bzip2::write::BzEncoder::new(out, bzip2::Compression::best());
                encoder.write_all(plain).and_then(|()| encoder.try_finish())
            }
            Self::Snappy => {
                let mut encoder = snap::raw::Encoder::new();
                frame(plain, out, |block| Ok(encoder.compress_vec(block)?))
            }
            Self::Lz4 => frame(plain, out, |block| Ok(lz4_flex::block::compress(block))),
        }
    }
}

/// Hadoop's own framing: each block has its plain and its compressed length in front.
fn frame(
    plain: &[u8],
    out: &mut Vec<u8>,
    mut compress: impl FnMut(&[u8]) -> io::Result<Vec<u8>>,
) -> io::Result<()> {
    for block in plain.chunks(BLOCK_BYTES) {
        let packed = compress(block)?;
        out.extend((block.len() as u32).to_be_bytes());
        out.extend((packed.len() as u32).to_be_bytes());
        out.extend(packed);
    }
    Ok(())
}
