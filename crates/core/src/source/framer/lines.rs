//! The first stage: finds the lines in raw bytes, and decodes them.

use std::borrow::Cow;

use millrace_java::Charset;
use serde::Deserialize;

use super::binary::Held;
use super::breaks::Breaks;
use super::records::{Line, OpenRecord};
use super::{DEFAULT_LIMIT_BYTES, Framer, Framing};
use crate::dead_letter::{Letter, Stage};
use crate::event::Event;

/// A longer line goes to the second stage in fragments, so that memory stays flat.
const LONGEST_FRAGMENT: usize = DEFAULT_LIMIT_BYTES;
/// Enough to tell that a fragment does not end inside a character or a CRLF.
const LOOKAHEAD: usize = 8;
const MARKS: [&[u8]; 3] = [b"\xEF\xBB\xBF", b"\xFF\xFE", b"\xFE\xFF"];

/// The state of one input between reads.
pub struct Stream {
    charset: Charset,
    /// Where `partial` starts in the input.
    pub(super) offset: u64,
    /// Bytes with no line break after them yet.
    partial: Vec<u8>,
    /// Half of a UTF-16 code unit, which comes after `partial`.
    odd_byte: Option<u8>,
    awaits_mark: bool,
    /// The last line ended in a bare CR, so an LF that comes next belongs to it.
    after_cr: bool,
    /// A fragment of the current line has been passed on.
    mid_line: bool,
    pub(super) record: Option<OpenRecord>,
    pub(super) skips_blank_line: bool,
    pub(super) held: Held,
}

impl Stream {
    pub fn new(framing: &Framing) -> Self {
        Self::resume(framing, 0, &[], &[])
    }

    /// Goes on at `offset`, given the first bytes of the input and those just before `offset`.
    pub fn resume(framing: &Framing, offset: u64, head: &[u8], before: &[u8]) -> Self {
        let (charset, _) = marked_charset(framing, head);
        Self {
            charset,
            offset,
            partial: Vec::new(),
            odd_byte: None,
            awaits_mark: offset == 0,
            after_cr: framing.bare_cr_ends_line && before.ends_with(charset.carriage_return()),
            mid_line: false,
            record: None,
            skips_blank_line: offset > 0,
            held: Held::default(),
        }
    }

    /// All before this offset has become events. Reading again from here loses nothing.
    pub fn safe_offset(&self) -> u64 {
        self.record.as_ref().map_or(self.offset, OpenRecord::resume_offset)
    }

    pub fn has_open_record(&self) -> bool {
        self.record.is_some() && !self.mid_line
    }

    pub fn has_partial_line(&self) -> bool {
        !self.partial.is_empty()
            || self.odd_byte.is_some()
            || self.mid_line
            || !self.held.bytes.is_empty()
    }

    pub fn code_unit(&self) -> usize {
        self.charset.line_feed().len()
    }
}

fn marked_charset(framing: &Framing, head: &[u8]) -> (Charset, usize) {
    let passes_bytes_through =
        [framing.charset, framing.output_charset] == [Charset::ISO_8859_1; 2];
    match Charset::for_mark(head) {
        Some((Charset::UTF_8, length)) if passes_bytes_through => (framing.charset, length),
        marked => marked.unwrap_or((framing.charset, 0)),
    }
}

impl Framer {
    pub fn push(&mut self, stream: &mut Stream, data: &[u8]) {
        if let Some(kind) = self.framing.binary {
            return self.push_binary(stream, kind, data, false);
        }
        let joined;
        let mut data = data;
        if stream.awaits_mark {
            if !stream.partial.is_empty() {
                joined = [&std::mem::take(&mut stream.partial), data].concat();
                data = &joined;
            }
            if MARKS.iter().any(|mark| mark.len() > data.len() && mark.starts_with(data)) {
                return stream.partial.extend_from_slice(data);
            }
            let (charset, length) = marked_charset(&self.framing, data);
            (stream.charset, stream.offset, stream.awaits_mark) = (charset, length as u64, false);
            data = &data[length..];
        }
        if let Some((first, rest)) = data.split_first().filter(|_| stream.odd_byte.is_some()) {
            let unit = [stream.odd_byte.take().unwrap_or_default(), *first];
            self.push_units(stream, &unit);
            data = rest;
        }
        let (units, odd) = data.split_at(data.len() - data.len() % stream.code_unit());
        self.push_units(stream, units);
        stream.odd_byte = stream.odd_byte.or(odd.first().copied());
        self.carry_over(stream);
    }

    /// Ships the open record, because the input has gone quiet.
    pub fn flush_record(&mut self, stream: &mut Stream) {
        if stream.has_open_record() {
            self.close_record(stream);
        }
    }

    /// Ships all that the stream holds, a last line without a break included.
    pub fn finish(&mut self, stream: &mut Stream) {
        if let Some(kind) = self.framing.binary {
            return self.push_binary(stream, kind, &[], true);
        }
        let mut raw = std::mem::take(&mut stream.partial);
        raw.extend(stream.odd_byte.take());
        let content = raw.strip_suffix(stream.charset.carriage_return()).unwrap_or(&raw);
        if !raw.is_empty() {
            stream.awaits_mark = false;
            let end = stream.offset + raw.len() as u64;
            let rest = self.pass_fragments(stream, content);
            self.pass_raw(stream, rest, false);
            stream.offset = end;
        }
        stream.mid_line = false;
        self.close_record(stream);
    }

    fn push_units(&mut self, stream: &mut Stream, mut data: &[u8]) {
        let breaks = Breaks::new(stream.charset, self.framing.bare_cr_ends_line);
        if !stream.partial.is_empty() {
            let end = breaks.first_end(data);
            let (line_end, rest) = data.split_at(end.unwrap_or(data.len()));
            stream.partial.extend_from_slice(line_end);
            if end.is_some() {
                let line = std::mem::take(&mut stream.partial);
                self.pass_block(stream, &line, &breaks);
            }
            data = rest;
        }
        let (block, rest) = data.split_at(breaks.last_end(data).unwrap_or(0));
        self.pass_block(stream, block, &breaks);
        stream.partial.extend_from_slice(rest);
        stream.after_cr &= rest.is_empty();
        if stream.partial.len() > LONGEST_FRAGMENT + LOOKAHEAD {
            let partial = std::mem::take(&mut stream.partial);
            stream.partial = self.pass_fragments(stream, &partial).to_vec();
        }
    }

    /// `block` is whole lines. Valid UTF-8, the usual case, is checked once for all of them.
    fn pass_block(&mut self, stream: &mut Stream, block: &[u8], breaks: &Breaks) {
        let is_plain = stream.charset == Charset::UTF_8 && !self.framing.docker;
        let text = if is_plain { simdutf8::basic::from_utf8(block).ok() } else { None };
        let (block_offset, mut start) = (stream.offset, 0);
        while let Some(length) = breaks.first_end(&block[start..]) {
            let raw = &block[start..start + length];
            let (content, is_cr) = breaks.strip(raw);
            let completes_crlf = stream.after_cr && !is_cr && content.is_empty();
            stream.after_cr = is_cr;
            match text {
                _ if completes_crlf => {}
                Some(text) if !stream.mid_line && length <= LONGEST_FRAGMENT => {
                    let text = &text[start..start + content.len()];
                    self.add_line(
                        stream,
                        &Line { text, bytes: content, is_raw: true, begins: true, ends: true },
                    );
                }
                _ => {
                    let rest = self.pass_fragments(stream, content);
                    self.pass_raw(stream, rest, true);
                }
            }
            start += length;
            stream.offset = block_offset + start as u64;
        }
    }

    /// Passes on the front of an overlong line, and returns the rest.
    fn pass_fragments<'a>(&mut self, stream: &mut Stream, mut raw: &'a [u8]) -> &'a [u8] {
        while raw.len() > LONGEST_FRAGMENT + LOOKAHEAD {
            let cut = stream.charset.floor_boundary(raw, LONGEST_FRAGMENT);
            let (fragment, rest) = raw.split_at(if cut == 0 { LONGEST_FRAGMENT } else { cut });
            self.pass_raw(stream, fragment, false);
            stream.offset += fragment.len() as u64;
            raw = rest;
        }
        raw
    }

    fn pass_raw(&mut self, stream: &mut Stream, raw: &[u8], ends: bool) {
        let begins = !std::mem::replace(&mut stream.mid_line, !ends);
        let mut decoded = std::mem::take(&mut self.decoded);
        decoded.clear();
        let policy = self.framing.malformed.unwrap_or(millrace_java::Malformed::Replace);
        match stream.charset.decode(raw, policy, &mut decoded) {
            Ok(()) if self.framing.docker => self.pass_docker_line(stream, raw, &decoded),
            Ok(()) => {
                let keeps_bytes =
                    self.framing.malformed.is_none() && stream.charset == Charset::UTF_8;
                let bytes = if keeps_bytes { raw } else { decoded.as_bytes() };
                self.add_line(
                    stream,
                    &Line { text: &decoded, bytes, is_raw: bytes == raw, begins, ends },
                );
            }
            Err(_) => {
                let detail = format!(
                    "the line at byte {} is not valid {}; set `inputCharset` to the file's charset, or `decodeErrorPolicy` to REPLACE",
                    stream.offset,
                    stream.charset.name()
                );
                // The lines after it must not join the record before it.
                if begins && self.begins_record(&String::from_utf8_lossy(raw)).unwrap_or(true) {
                    self.close_record(stream);
                }
                self.reject("undecodable", detail, raw);
            }
        }
        self.decoded = decoded;
    }

    fn pass_docker_line(&mut self, stream: &mut Stream, raw: &[u8], json: &str) {
        #[derive(Deserialize)]
        struct Wrapper<'a> {
            #[serde(borrow)]
            log: Cow<'a, str>,
        }
        match serde_json::from_str(json) {
            Ok(Wrapper { log }) => {
                self.add_line(
                    stream,
                    &Line {
                        text: &log,
                        bytes: log.as_bytes(),
                        is_raw: false,
                        begins: true,
                        ends: true,
                    },
                );
            }
            Err(_) if json.trim().is_empty() => {}
            Err(_) => {
                let detail = format!(
                    "the line at byte {} is not Docker's JSON with a `log`; unset `wrappedByDocker` for plain logs",
                    stream.offset
                );
                self.reject("not_docker_json", detail, raw);
            }
        }
    }

    pub(super) fn reject(&mut self, reason: &str, detail: String, raw: &[u8]) {
        self.rejected.push(Letter::new(
            Stage::Source,
            reason,
            detail,
            Event { headers: Vec::new(), body: raw.to_vec() },
        ));
    }
}
