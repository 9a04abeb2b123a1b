//! How the blocks of a container are compressed.

use std::borrow::Cow;
use std::io::{self, Read};

use crate::{LARGEST_BLOCK_BYTES, Result, invalid};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Codec {
    Null,
    Deflate,
    Snappy,
    Bzip2,
}

impl Codec {
    pub const NAMED: [(&str, Self); 4] = [
        ("null", Self::Null),
        ("deflate", Self::Deflate),
        ("snappy", Self::Snappy),
        ("bzip2", Self::Bzip2),
    ];

    pub(crate) fn name(self) -> &'static str {
        Self::NAMED[self as usize].0
    }

    pub(crate) fn compress(self, plain: &[u8]) -> io::Result<Cow<'_, [u8]>> {
        let mut packed = Vec::new();
        match self {
            Self::Null => return Ok(plain.into()),
            Self::Deflate => {
                flate2::bufread::DeflateEncoder::new(plain, flate2::Compression::default())
                    .read_to_end(&mut packed)?;
            }
            Self::Snappy => {
                packed = snap::raw::Encoder::new().compress_vec(plain)?;
                packed.extend(crc32fast::hash(plain).to_be_bytes());
            }
            Self::Bzip2 => {
                bzip2::bufread::BzEncoder::new(plain, bzip2::Compression::best())
                    .read_to_end(&mut packed)?;
            }
        }
        Ok(packed.into())
    }

    pub(crate) fn expand(self, packed: &[u8]) -> Result<Cow<'_, [u8]>> {
        match self {
            Self::Null => Ok(packed.into()),
            Self::Deflate => read_within_limit(flate2::bufread::DeflateDecoder::new(packed)),
            Self::Bzip2 => read_within_limit(bzip2::bufread::BzDecoder::new(packed)),
            Self::Snappy => {
                let (packed, checksum) =
                    packed.split_last_chunk().ok_or_else(|| invalid("a block has no checksum"))?;
                check_size(snap::raw::decompress_len(packed).map_err(invalid)?)?;
                let plain = snap::raw::Decoder::new().decompress_vec(packed).map_err(invalid)?;
                if crc32fast::hash(&plain).to_be_bytes() != *checksum {
                    return Err(invalid("a block does not match its checksum"));
                }
                Ok(plain.into())
            }
        }
    }
}

fn read_within_limit(decoder: impl Read) -> Result<Cow<'static, [u8]>> {
    let mut plain = Vec::new();
    decoder.take(LARGEST_BLOCK_BYTES as u64 + 1).read_to_end(&mut plain).map_err(invalid)?;
    check_size(plain.len()).map(|()| plain.into())
}

pub(crate) fn check_size(bytes: usize) -> Result<()> {
    if bytes > LARGEST_BLOCK_BYTES {
        return Err(invalid(format_args!("a block is larger than {LARGEST_BLOCK_BYTES} bytes")));
    }
    Ok(())
}
