//! Writes Avro calls. The first names Flume's protocol, and describes it only if the server asks.

use millrace_avro::binary::{put_bytes, put_long};
use millrace_core::event::Events;

use super::binary::{bytes, optional, skip_metadata};
use super::event;
use super::protocol::{self, BOTH, CLIENT, FLUME_HASH, HASH, NONE};
use crate::call::{APPEND_BATCH, Reply, Requester};
use crate::frames::{Frame, Framing};
use crate::wire::{Decoded, Input, Malformed};

#[derive(Default)]
pub struct Client {
    serial: u32,
    handshake: Handshake,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Handshake {
    #[default]
    ByHash,
    ByText,
    Done,
}

impl Requester for Client {
    fn framing(&self) -> Framing {
        Framing::Netty
    }

    fn write_event(&self, events: &Events, row: usize, out: &mut Vec<u8>) {
        event::encode(events, row, out);
    }

    fn write_call(&mut self, count: usize, events: &[u8], out: &mut Vec<u8>) {
        self.serial = self.serial.wrapping_add(1);
        self.framing().write(self.serial, out, |out| {
            self.write_handshake(out);
            put_long(out, 0);
            put_bytes(out, APPEND_BATCH);
            if count > 0 {
                put_long(out, count as i64);
                out.extend_from_slice(events);
            }
            put_long(out, 0);
        });
    }

    fn read_reply(&mut self, frame: Frame<'_>) -> Decoded<Reply> {
        if frame.serial != self.serial {
            return Err(Malformed("it answers another call"));
        }
        let input = &mut Input(frame.payload);
        if self.handshake != Handshake::Done {
            self.handshake = self.read_handshake(input)?;
        }
        if self.handshake != Handshake::Done {
            return Ok(Reply::Again);
        }
        skip_metadata(input)?;
        match (input.byte()?, input.zigzag()?) {
            (0, status) => Ok(Reply::of_status(status)),
            (1, 0) => Ok(Reply::of_error(bytes(input)?)),
            _ => Err(Malformed("it holds neither a status nor an error")),
        }
    }
}

impl Client {
    fn write_handshake(&self, out: &mut Vec<u8>) {
        match self.handshake {
            Handshake::Done => return,
            Handshake::ByHash => {
                out.extend(FLUME_HASH);
                put_long(out, 0);
            }
            Handshake::ByText => {
                out.extend(HASH);
                put_long(out, 1);
                put_bytes(out, protocol::TEXT.as_bytes());
            }
        }
        // A wrong guess at the server's hash only makes it describe its protocol.
        out.extend(FLUME_HASH);
        put_long(out, 0);
    }

    fn read_handshake(&self, input: &mut Input<'_>) -> Decoded<Handshake> {
        let verdict = input.zigzag()?;
        optional(input, bytes)?.map_or(Ok(()), protocol::check)?;
        optional(input, |input| input.take(HASH.len()))?;
        optional(input, skip_metadata)?;
        match verdict {
            BOTH | CLIENT => Ok(Handshake::Done),
            NONE if self.handshake == Handshake::ByHash => Ok(Handshake::ByText),
            _ => Err(Malformed("it refuses Avro's handshake")),
        }
    }
}
