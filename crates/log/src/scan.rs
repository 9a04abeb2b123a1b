//! Finding valid records in one segment.
//!
//! Nothing is allocated for a length until its header's checksum has passed and the file is known
//! to hold that many bytes.

use memchr::memmem;

use crate::fs::{CHUNK_BYTES, File};
use crate::record::{HEADER_BYTES, Header, MAGIC};
use crate::segment::Segment;
use crate::{Error, Position};

#[derive(Debug)]
pub(crate) struct Scanner {
    pub segment: Segment,
    pub file: File,
}

impl Scanner {
    /// The address just past the file's last byte.
    pub fn file_end(&self) -> Result<u64, Error> {
        Ok(self.segment.start.address + self.file.len()?)
    }

    /// Reads the record at `address`, if it is intact and ends by `limit`.
    pub fn read(
        &self,
        address: u64,
        limit: u64,
        payload: &mut Vec<u8>,
    ) -> Result<Option<Header>, Error> {
        let offset = self.segment.offset_of(address);
        let mut bytes = [0; HEADER_BYTES];
        let read = self.file.read_at(&mut bytes, offset)?;
        let Some(header) = self.decode(address, &bytes[..read]) else {
            return Ok(None);
        };
        let end = header.end(self.segment.number(), address).address;
        let len = header.payload_bytes as usize;
        if end > limit || (len > payload.capacity() && end > self.file_end()?) {
            return Ok(None);
        }
        payload.resize(len, 0);
        let read = self.file.read_at(payload, offset + HEADER_BYTES as u64)?;
        let intact = read == len && crc32fast::hash(payload) == header.payload_checksum;
        Ok(intact.then_some(header))
    }

    /// The start of the first intact record after `address`, if one ends by `limit`.
    pub fn resynchronise(
        &self,
        address: u64,
        limit: u64,
        scratch: &mut Vec<u8>,
    ) -> Result<Option<Position>, Error> {
        let limit = limit.min(self.file_end()?);
        // Chunks overlap, so that every header lies whole in one of them.
        let mut buffer = vec![0; CHUNK_BYTES + HEADER_BYTES - 1];
        for chunk_address in (address + 1..limit).step_by(CHUNK_BYTES) {
            let offset = self.segment.offset_of(chunk_address);
            let read = self.file.read_at(&mut buffer, offset)?;
            let chunk = &buffer[..read];
            for found in memmem::find_iter(chunk, &MAGIC) {
                let address = chunk_address + found as u64;
                if self.decode(address, &chunk[found..]).is_some()
                    && let Some(header) = self.read(address, limit, scratch)?
                {
                    return Ok(Some(Position {
                        segment: self.segment.number(),
                        address,
                        events: header.events_before,
                    }));
                }
            }
        }
        Ok(None)
    }

    fn decode(&self, address: u64, bytes: &[u8]) -> Option<Header> {
        Header::decode(self.segment.log_id, self.segment.number(), address, bytes)
    }
}
