//! Takes the next piece from the files that have something to give.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;

use rustix::fs::SeekFrom;
use tokio::time::Instant;

use super::follower::{Follower, Serial};
use super::identity::{BEFORE_BYTES, HEAD_BYTES, Sample, read_at};
use super::tracked::{Place, STILL, Tracked};
use crate::Mode;
use crate::metrics::Count;
use crate::queue::Replay;
use crate::source::framer::{Framed, Framer, Framing, READ_BYTES};

/// After this much a followed file lets the others have a turn.
const BYTES_PER_TURN: usize = 4 << 20;
const SMALLEST_READ: usize = 4 << 10;
/// No text begins so, in any charset.
const HOLE: [u8; 4] = [0; 4];

pub(super) struct Piece {
    pub framed: Framed,
    pub replay: Replay,
    pub bytes: usize,
    pub position: Position,
}

/// Where reading would go on, once a piece is settled.
pub(super) struct Position {
    pub serial: Serial,
    pub offset: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Urge {
    /// Read on, and flush when a time-out says so.
    None,
    /// Read on, and flush everything at the end.
    Drain,
    /// Read nothing, and flush a record that looks whole.
    Stop,
}

impl Follower<'_> {
    pub fn next_piece(&mut self) -> Option<Piece> {
        let urge = if self.context.mode == Mode::Preview { Urge::Drain } else { Urge::None };
        loop {
            while self.queue.is_empty() && self.admit_arrivals() {}
            let serial = *self.queue.front()?;
            let piece = self.piece_of(serial, urge);
            self.bytes_in_turn += piece.as_ref().map_or(0, |piece| piece.bytes);
            let Some(tracked) = self.files.get_mut(&serial) else {
                self.queue.pop_front();
                continue;
            };
            let keeps_order =
                tracked.found.is_spooled || tracked.place != Place::Listed || urge == Urge::Drain;
            // A trickle waits for the next scan, which makes fewer and larger batches.
            let has_more = piece.is_some() && (keeps_order || tracked.has_unread());
            if !has_more {
                tracked.is_queued = false;
                let next = tracked.next_flush(self.rules).or(super::scan::completion(tracked));
                next.into_iter().for_each(|moment| self.scan_by(moment));
                self.queue.pop_front();
                self.bytes_in_turn = 0;
            } else if self.bytes_in_turn >= BYTES_PER_TURN && !keeps_order {
                self.queue.rotate_left(1);
                self.bytes_in_turn = 0;
            }
            if piece.is_some() {
                return piece;
            }
        }
    }

    pub fn piece_of(&mut self, serial: Serial, urge: Urge) -> Option<Piece> {
        let (tracked, framing) = (self.files.get_mut(&serial)?, &self.rules.framing);
        let mut bytes = 0;
        if urge == Urge::None && tracked.awaits_its_end(self.rules) {
            let moment = tracked.stirred + STILL;
            self.scan_by(moment);
            return None;
        } else if urge == Urge::Stop && !tracked.is_cut {
            let is_whole = tracked.stream.has_open_record() && !tracked.stream.has_partial_line();
            let size =
                is_whole.then(|| tracked.file().and_then(|file| file.metadata()))?.ok()?.len();
            (size == tracked.sample.offset)
                .then(|| self.framer.flush_record(&mut tracked.stream))?;
        } else if tracked.is_reachable() && !tracked.is_cut {
            match tracked.read(&mut self.buffer, &mut self.framer, framing) {
                Ok(read) => bytes = read,
                Err(error) => {
                    tracked.is_suspect = true;
                    if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::UnexpectedEof) {
                        self.scan_by(Instant::now());
                    } else {
                        self.context.metrics.add(Count::Failures, 1);
                        self.context.warn(format_args!(
                            "cannot read {}: {error}",
                            tracked.found.path.display()
                        ));
                    }
                    return None;
                }
            }
        }
        // Only a read that has just found nothing shows that the writer is idle.
        if bytes == 0 && (urge != Urge::Stop || tracked.is_cut) {
            let is_due =
                |moment: Option<Instant>| moment.is_some_and(|moment| moment <= Instant::now());
            let has_ended = urge == Urge::Drain || is_due(tracked.end_of_input(self.rules));
            if has_ended && (tracked.holds_text() || tracked.is_cut) {
                self.framer.finish(&mut tracked.stream);
                if std::mem::take(&mut tracked.is_cut) {
                    tracked.restart_stream(framing);
                }
            } else if is_due(tracked.end_of_record(self.rules)) {
                self.framer.flush_record(&mut tracked.stream);
            } else {
                return None;
            }
        }
        let mut framed = self.framer.take(Some(tracked.id));
        for letter in &mut framed.rejected {
            letter.detail = format!("{}: {}", tracked.found.name.display(), letter.detail);
        }
        self.inputs.label(tracked.found.group, &tracked.found.name, &mut framed);
        tracked.unsettled += 1;
        let is_only_here = matches!(tracked.place, Place::Unlinked | Place::Ended);
        Some(Piece {
            framed,
            replay: if is_only_here { Replay::Impossible } else { Replay::Possible },
            bytes,
            position: Position { serial, offset: tracked.stream.safe_offset() },
        })
    }
}

impl Tracked {
    /// Each read takes the last bytes again, so a file that was truncated and refilled is noticed.
    fn read(
        &mut self,
        buffer: &mut Vec<u8>,
        framer: &mut Framer,
        framing: &Framing,
    ) -> io::Result<usize> {
        if let used @ 1.. = framer.catch_up(&mut self.stream) {
            return Ok(used);
        }
        let file = self.file()?;
        self.keep(&file);
        self.stream.recall_header(framing, |length| read_at(&file, 0, length))?;
        let (overlap, unread) =
            (self.sample.before.len(), self.found.stat.size.saturating_sub(self.sample.offset));
        let wanted = overlap + (unread.min(READ_BYTES as u64) as usize).max(SMALLEST_READ);
        buffer.resize(buffer.len().max(wanted), 0);
        let length = file.read_at(&mut buffer[..wanted], self.sample.offset - overlap as u64)?;
        let read = &buffer[..length];
        let data = read.strip_prefix(&*self.sample.before).ok_or(ErrorKind::UnexpectedEof)?;
        if self.sample.offset == 0 && !data.starts_with(&self.sample.head) {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        if data.is_empty() {
            return Ok(0);
        }
        if !self.found.is_spooled || self.sample.offset + data.len() as u64 > self.found.stat.size {
            self.stirred = Instant::now();
        }
        if self.is_in_hole(data) {
            return self.skip_hole(&file, data, framing).map(|()| data.len());
        }
        if self.sample.head.len() < HEAD_BYTES
            && self.sample.offset <= self.sample.head.len() as u64
        {
            let new = data.iter().skip(self.sample.head.len() - self.sample.offset as usize);
            self.sample.head.extend(new.take(HEAD_BYTES - self.sample.head.len()));
        }
        framer.push(&mut self.stream, data);
        self.sample.offset += data.len() as u64;
        self.sample.before.clear();
        self.sample.before.extend_from_slice(&read[length.saturating_sub(BEFORE_BYTES)..]);
        Ok(data.len())
    }

    /// A writer that does not append leaves zeroes up to its old offset after a truncation.
    fn is_in_hole(&self, data: &[u8]) -> bool {
        let is_all_zeroes_so_far = self.sample.before.iter().all(|byte| *byte == 0);
        let begins_hole = self.sample.offset > 0 || data.starts_with(&HOLE);
        let unit = self.stream.code_unit();
        !self.found.is_spooled
            && is_all_zeroes_so_far
            && begins_hole
            && data.starts_with(&HOLE[..unit])
            && !self.holds_text()
    }

    fn skip_hole(&mut self, file: &File, data: &[u8], framing: &Framing) -> io::Result<()> {
        let zeroes = data.iter().take_while(|byte| **byte == 0).count();
        let mut offset = self.sample.offset + (zeroes - zeroes % self.stream.code_unit()) as u64;
        if zeroes == data.len() {
            offset = rustix::fs::seek(file, SeekFrom::Data(offset)).unwrap_or(offset);
        }
        self.sample = Sample::take(file, offset)?;
        self.restart_stream(framing);
        Ok(())
    }
}
