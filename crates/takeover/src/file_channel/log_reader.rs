//! Reading the records of one log. Each is framed by a marker byte and a big-endian length.
//!
//! A log may end in a write that was cut short, since Flume never returns to a log after a crash.
//! Anything else that cannot be read is an error, because a commit could be hidden in it.

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::path::PathBuf;

use super::Event;
use super::log_file::LogFile;
use super::record::{Action, Record, SIGNATURE};
use crate::Error;

const RECORD: u8 = 0x7f;
/// What Flume's integrity tool puts in place of the marker to strike out a damaged record.
const STRUCK_OUT: u8 = 0x00;
const FRAME_BYTES: u64 = 5;
/// The content of a commit, and of a rollback, which is the shortest record.
const COMMIT_BYTES: u64 = 31;
const ROLLBACK_BYTES: u64 = 26;
/// No record ends in this many zeros, but a file can after a power cut.
const UNWRITTEN: [u8; 16] = [0; 16];

/// What starts at an offset, and where it ends.
enum Frame {
    Record(Record, u64),
    StruckOut(u64),
    /// The end is given if the frame is sound and only its content is not.
    Invalid(Option<u64>),
}

#[derive(Debug)]
pub struct LogReader {
    path: PathBuf,
    end: u64,
    file: BufReader<File>,
    /// `None` after a failed read.
    position: Option<u64>,
    content: Vec<u8>,
}

impl LogReader {
    pub fn open(log: &LogFile) -> Result<Self, Error> {
        let file = File::open(&log.path).map_err(Error::io(&log.path))?;
        Ok(Self {
            path: log.path.clone(),
            end: log.end,
            file: BufReader::with_capacity(64 << 10, file),
            position: Some(0),
            content: Vec::new(),
        })
    }

    /// The event that was put at `offset`; `None` if it has been struck out.
    pub fn event(&mut self, offset: u64) -> Result<Option<Event>, Error> {
        match self.frame(offset)? {
            Frame::Record(Record { action: Action::Put(event), .. }, _) => Ok(Some(event)),
            Frame::StruckOut(_) => Ok(None),
            _ => Err(self.corrupt(offset, "an undelivered event is damaged or cut off")),
        }
    }

    /// Passes each record from `offset` on to `visit`, with its offset.
    pub fn scan(
        &mut self,
        mut offset: u64,
        mut visit: impl FnMut(u32, Record),
    ) -> Result<(), Error> {
        while offset < self.end {
            offset = match self.frame(offset)? {
                Frame::Record(record, end) => {
                    let too_long = |_| self.corrupt(offset, "the log is longer than Flume's limit");
                    visit(offset.try_into().map_err(too_long)?, record);
                    end
                }
                Frame::StruckOut(end) => end,
                Frame::Invalid(end) if self.is_torn(offset, end)? => break,
                Frame::Invalid(_) => return Err(self.corrupt(offset, "a record is damaged")),
            };
        }
        Ok(())
    }

    pub fn corrupt(&self, offset: u64, reason: &'static str) -> Error {
        Error::CorruptLog { path: self.path.clone(), offset, reason }
    }

    /// Whether the invalid bytes at `offset` are an unfinished last write.
    fn is_torn(&mut self, offset: u64, frame_end: Option<u64>) -> Result<bool, Error> {
        if frame_end == Some(self.end) {
            let tail = self.end - UNWRITTEN.len() as u64;
            return Ok(self.read(tail, UNWRITTEN.len() as u64)? == UNWRITTEN);
        }
        // A last commit whose frame is damaged.
        if self.end - offset == FRAME_BYTES + COMMIT_BYTES
            && Record::decode(self.read(offset + FRAME_BYTES, COMMIT_BYTES)?).is_some()
        {
            return Ok(false);
        }
        for later in offset + 1..self.end {
            if let Frame::Record(..) = self.frame(later)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn frame(&mut self, offset: u64) -> Result<Frame, Error> {
        if offset + FRAME_BYTES + ROLLBACK_BYTES > self.end {
            return Ok(Frame::Invalid(None));
        }
        let start = self.read(offset, FRAME_BYTES + SIGNATURE.len() as u64)?;
        let len = u32::from_be_bytes([start[1], start[2], start[3], start[4]]).into();
        let (marker, signed) = (start[0], start.ends_with(&SIGNATURE));
        let end = offset + FRAME_BYTES + len;
        Ok(match marker {
            _ if len < ROLLBACK_BYTES || end > self.end => Frame::Invalid(None),
            STRUCK_OUT => Frame::StruckOut(end),
            RECORD if signed => match Record::decode(self.read(offset + FRAME_BYTES, len)?) {
                Some(record) => Frame::Record(record, end),
                None => Frame::Invalid(Some(end)),
            },
            RECORD => Frame::Invalid(Some(end)),
            _ => Frame::Invalid(None),
        })
    }

    /// The caller has checked that the range lies within the log.
    fn read(&mut self, offset: u64, len: u64) -> Result<&[u8], Error> {
        self.content.resize(len as usize, 0);
        // A relative seek keeps what is buffered.
        let sought = match self.position.take() {
            Some(position) => self.file.seek_relative(offset as i64 - position as i64),
            None => self.file.seek(SeekFrom::Start(offset)).map(drop),
        };
        let read = sought.and_then(|()| self.file.read_exact(&mut self.content));
        read.map_err(Error::io(&self.path))?;
        self.position = Some(offset + len);
        Ok(&self.content)
    }
}
