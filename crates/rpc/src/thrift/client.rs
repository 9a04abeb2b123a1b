//! Writes Thrift calls.

use millrace_core::event::Events;

use super::reader::Reader;
use super::writer::Writer;
use super::{BODY, CALL, EXCEPTION, HEADERS, Message, Protocol, REPLY, Type};
use crate::call::{APPEND_BATCH, Reply, Requester};
use crate::frames::{Frame, Framing};
use crate::wire::{Decoded, Malformed};

pub struct Client {
    protocol: Protocol,
    sequence: u32,
}

impl Client {
    pub fn new(protocol: Protocol) -> Self {
        Self { protocol, sequence: 0 }
    }
}

impl Requester for Client {
    fn framing(&self) -> Framing {
        Framing::Thrift
    }

    fn write_event(&self, events: &Events, row: usize, out: &mut Vec<u8>) {
        let mut writer = Writer { protocol: self.protocol, out };
        writer.field(HEADERS, Type::Map);
        writer.map_of_strings(events.headers(row).count());
        for (name, value) in events.headers(row) {
            writer.bytes(name.as_bytes());
            writer.bytes(value.as_bytes());
        }
        writer.field(BODY, Type::Bytes);
        writer.bytes(events.body(row));
        writer.end_struct();
    }

    fn write_call(&mut self, count: usize, events: &[u8], out: &mut Vec<u8>) {
        self.sequence = self.sequence.wrapping_add(1);
        self.framing().write(0, out, |out| {
            let mut writer = Writer { protocol: self.protocol, out };
            writer.message(Message { name: APPEND_BATCH, kind: CALL, sequence: self.sequence });
            writer.field(1, Type::List);
            writer.list_of_structs(count);
            writer.out.extend_from_slice(events);
            writer.end_struct();
        });
    }

    fn read_reply(&mut self, frame: Frame<'_>) -> Decoded<Reply> {
        let (mut reader, message) = Reader::open(frame.payload)?;
        if message.kind != EXCEPTION && message.sequence != self.sequence {
            return Err(Malformed("it answers another call"));
        }
        let mut reply = None;
        reader.fields(|reader, id, kind| {
            reply = Some(match (message.kind, id, kind) {
                (REPLY, 0, Type::I32) => Reply::of_status(reader.i32()?.into()),
                (EXCEPTION, 1, Type::Bytes) => Reply::of_error(reader.bytes()?),
                _ => return Ok(false),
            });
            Ok(true)
        })?;
        reply.ok_or(Malformed("it holds neither a status nor an error"))
    }
}
