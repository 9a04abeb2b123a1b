//! The bytes of one file.

use std::io;

use millrace_avro::Container;
use millrace_core::event::Events;

use super::Piece;
use crate::header_text::HeaderText;

pub struct Stream(pub(super) Layout);

pub(super) enum Layout {
    Lines { with_headers: bool, with_newline: bool },
    Avro { container: Container, block_bytes: usize, with_headers: bool },
}

impl Stream {
    /// What the file starts with, if anything.
    pub fn write_header(&self, out: &mut Vec<u8>) {
        if let Layout::Avro { container, .. } = &self.0 {
            container.write_header(out);
        }
    }

    pub fn write<'a>(
        &self,
        pieces: impl Iterator<Item = Piece<'a>>,
        out: &mut Vec<u8>,
    ) -> io::Result<()> {
        let (container, block_bytes, with_headers) = match self.0 {
            Layout::Lines { with_headers, with_newline } => {
                write_lines(pieces, with_headers, with_newline, out);
                return Ok(());
            }
            Layout::Avro { ref container, block_bytes, with_headers } => {
                (container, block_bytes, with_headers)
            }
        };
        let (mut count, mut records) = (0, Vec::new());
        for (events, rows) in pieces {
            for row in rows {
                if with_headers {
                    millrace_rpc::avro::event::encode(events, row, &mut records);
                } else {
                    records.extend_from_slice(events.body(row));
                }
                count += 1;
                if records.len() >= block_bytes {
                    container.write_block(std::mem::take(&mut count), &records, out)?;
                    records.clear();
                }
            }
        }
        if count > 0 { container.write_block(count, &records, out) } else { Ok(()) }
    }
}

fn write_lines<'a>(
    pieces: impl Iterator<Item = Piece<'a>>,
    with_headers: bool,
    with_newline: bool,
    out: &mut Vec<u8>,
) {
    // Pieces can be single events of one batch, which then share the order of their headers.
    let mut last: Option<(&Events, HeaderText<'_>)> = None;
    for (events, rows) in pieces {
        last.take_if(|(other, _)| !std::ptr::eq(*other, events));
        let (_, headers) = last.get_or_insert_with(|| (events, HeaderText::new(events)));
        for row in rows {
            if with_headers {
                headers.write(row, out);
                out.push(b' ');
            }
            out.extend_from_slice(events.body(row));
            if with_newline {
                out.push(b'\n');
            }
        }
    }
}
