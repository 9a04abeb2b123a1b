//! The second stage: joins lines into records, and splits what passes the size limit.

use millrace_java::{Charset, MatchError};

use super::{Boundary, Framer, Framing, Stream};
use crate::event::Span;

/// A line without its break, or a fragment of an overlong one.
pub(super) struct Line<'a> {
    /// What decides whether it begins a record.
    pub text: &'a str,
    /// What goes in the body. It differs from `text` only where invalid UTF-8 is let through.
    pub bytes: &'a [u8],
    /// `bytes` is as in the input, so a place in it is a place in the input.
    pub is_raw: bool,
    pub begins: bool,
    pub ends: bool,
}

pub(super) struct OpenRecord {
    /// Its text from earlier reads. The rest is at the end of the framer's arena.
    carried: Vec<u8>,
    /// Never the same for two events of a stream.
    offset: u64,
    resume_offset: u64,
    /// In the unit of the limit.
    size: usize,
    has_invalid_utf8: bool,
}

impl OpenRecord {
    fn at(offset: u64) -> Self {
        Self {
            carried: Vec::new(),
            offset,
            resume_offset: offset,
            size: 0,
            has_invalid_utf8: false,
        }
    }

    pub fn resume_offset(&self) -> u64 {
        self.resume_offset
    }
}

impl Framer {
    #[inline]
    pub(super) fn add_line(&mut self, stream: &mut Stream, line: &Line<'_>) {
        let is_short = line.bytes.len() < self.framing.limit.unwrap_or(self.framing.most_bytes);
        let is_valid =
            std::ptr::eq(line.bytes, line.text.as_bytes()) || line.bytes == line.text.as_bytes();
        self.has_invalid_utf8 |= !is_valid;
        if self.framing.records.is_none() && line.begins && line.ends && is_short {
            self.arena.extend_from_slice(line.bytes);
            return self.emit(stream.offset);
        }
        match self.framing.records.as_ref().map(|records| &records.boundary) {
            Some(Boundary::AtMatch(_)) if line.begins => self.add_around_match(stream, line),
            Some(Boundary::EndSuffix(suffix)) => {
                let ends_record = line.ends && line.text.ends_with(suffix);
                if !(line.begins
                    && line.text.is_empty()
                    && std::mem::take(&mut stream.skips_blank_line))
                {
                    self.add_to_record(stream, line);
                }
                if ends_record {
                    self.close_record(stream);
                    stream.skips_blank_line = true;
                }
            }
            _ => self.add_to_record(stream, line),
        }
        if let Some(record) = &mut stream.record {
            record.has_invalid_utf8 |= !is_valid;
        }
    }

    fn add_around_match(&mut self, stream: &mut Stream, line: &Line<'_>) {
        let found = self.start_matcher.as_mut().and_then(|matcher| {
            matcher.find(line.text).ok().filter(|found| *found).and(matcher.group(0))
        });
        match found
            .map(|found| found.start)
            .filter(|at| *at > 0 && line.bytes.len() == line.text.len())
        {
            Some(at) => {
                self.add_joiner(stream);
                self.append(
                    stream,
                    &Line { text: &line.text[..at], bytes: &line.bytes[..at], ..*line },
                );
                self.close_record(stream);
                let (start, rest) = (
                    stream.offset,
                    Line { text: &line.text[at..], bytes: &line.bytes[at..], ..*line },
                );
                if line.is_raw {
                    stream.offset += at as u64;
                } else {
                    stream.record = Some(OpenRecord { offset: start + 1, ..OpenRecord::at(start) });
                }
                self.append(stream, &rest);
                stream.offset = start;
            }
            None if line.text.is_empty() && stream.record.is_none() => {}
            None => self.add_to_record(stream, line),
        }
    }

    fn add_to_record(&mut self, stream: &mut Stream, line: &Line<'_>) {
        if line.begins {
            match self.begins_record(line.text) {
                Ok(true) => self.close_record(stream),
                Ok(false) => self.add_joiner(stream),
                Err(error) => {
                    let detail = format!(
                        "`lineStartRegex` failed on the line at byte {}: {error}",
                        stream.offset
                    );
                    return self.reject("regex_failed", detail, line.bytes);
                }
            }
        }
        self.append(stream, line);
        if line.ends && self.framing.records.is_none() {
            let fills_limit = stream
                .record
                .as_ref()
                .is_some_and(|record| Some(record.size) == self.framing.limit);
            self.close_record(stream);
            // Flume cuts on reaching the limit, and then finds the break alone on a line.
            if fills_limit {
                self.emit(stream.offset);
            }
        }
    }

    pub(super) fn begins_record(&mut self, text: &str) -> Result<bool, MatchError> {
        match (
            &mut self.start_matcher,
            self.framing.records.as_ref().map(|records| &records.boundary),
        ) {
            (Some(matcher), _) => matcher.is_match(text),
            (_, Some(Boundary::StartPrefix(prefix))) => Ok(text.starts_with(prefix)),
            (_, Some(Boundary::EndSuffix(_))) => Ok(false),
            _ => Ok(true),
        }
    }

    /// A record with no room for the joiner ends there.
    fn add_joiner(&mut self, stream: &mut Stream) {
        let (Some(record), Some(records)) = (&mut stream.record, &self.framing.records) else {
            return;
        };
        let joiner = records.joiner.as_bytes();
        let (length, size) = fit(joiner, record.size, &self.framing);
        if length == joiner.len() {
            self.arena.extend_from_slice(joiner);
            record.size += size;
        } else {
            self.splits += 1;
            self.close_record(stream);
        }
    }

    fn append(&mut self, stream: &mut Stream, line: &Line<'_>) {
        let (mut rest, mut characters_before) = (line.bytes, 0);
        let mut next = OpenRecord::at(stream.offset);
        loop {
            let record = stream.record.get_or_insert(next);
            let (length, size) = fit(rest, record.size, &self.framing);
            let (piece, later) = rest.split_at(length);
            self.arena.extend_from_slice(piece);
            record.size += size;
            if later.is_empty() {
                return;
            }
            self.splits += 1;
            self.close_record(stream);
            rest = later;
            // Decoded text has no exact place in the input, but it has no more characters than
            // the input has bytes, so counting those keeps offsets apart.
            characters_before += piece.iter().filter(|byte| !is_continuation(**byte)).count();
            next = if line.is_raw {
                OpenRecord::at(stream.offset + (line.bytes.len() - rest.len()) as u64)
            } else {
                OpenRecord {
                    offset: stream.offset + characters_before as u64,
                    ..OpenRecord::at(stream.offset)
                }
            };
        }
    }

    pub(super) fn close_record(&mut self, stream: &mut Stream) {
        let Some(record) = stream.record.take() else { return };
        if !record.carried.is_empty() {
            self.arena.splice(self.closed..self.closed, record.carried);
        }
        self.has_invalid_utf8 |= record.has_invalid_utf8;
        self.emit(record.offset);
    }

    /// Moves the open record out of the arena, which the next stream may use.
    pub(super) fn carry_over(&mut self, stream: &mut Stream) {
        if let Some(record) = &mut stream.record {
            record.carried.extend(self.arena.drain(self.closed..));
        }
    }

    #[inline]
    fn emit(&mut self, offset: u64) {
        self.bodies.push(Span::new(self.closed..self.arena.len()));
        self.offsets.push(offset);
        self.closed = self.arena.len();
    }
}

/// How many bytes of `text` fit in a record of size `used`, and their size. An empty record takes
/// at least one character.
#[inline]
fn fit(text: &[u8], used: usize, framing: &Framing) -> (usize, usize) {
    let limit = framing.limit;
    let room = limit.unwrap_or(framing.most_bytes).saturating_sub(used);
    let front = &text[..text.len().min(room)];
    if limit.is_none() && text.len() > room {
        let boundary = Charset::UTF_8.floor_boundary(text, room);
        let length = if boundary == 0 && used == 0 { room } else { boundary };
        return (length, length);
    }
    if limit.is_none() || front.is_ascii() {
        return (front.len(), front.len());
    }
    let mut size = 0;
    for (at, byte) in text.iter().enumerate().filter(|(_, byte)| !is_continuation(**byte)) {
        let units = if *byte >= 0xF0 { 2 } else { 1 };
        if size + units > room && used + size > 0 {
            return (at, size);
        }
        size += units;
    }
    (text.len(), size)
}

fn is_continuation(byte: u8) -> bool {
    byte & 0xC0 == 0x80
}
