//! Reads Thrift calls, and answers each in the protocol that it came in.

use millrace_core::event::{Events, Rows};
use millrace_net::decode::gathered::Gathered;

use super::reader::Reader;
use super::writer::Writer;
use super::{BODY, EXCEPTION, HEADERS, Message, REPLY, Type};
use crate::call::{APPEND, APPEND_BATCH, Call, Responder, UNKNOWN_METHOD};
use crate::frames::{Frame, Framing};
use crate::wire::{Decoded, Headers, Malformed};

const OK: i32 = 0;
const FAILED: i32 = 1;
/// The types of `TApplicationException`.
const NO_SUCH_METHOD: i32 = 1;
const PROTOCOL_ERROR: i32 = 7;
/// A reply repeats the method's name.
const LONGEST_NAME: usize = 256;

#[derive(Default)]
pub struct Server;

impl Responder for Server {
    const FRAMING: Framing = Framing::Thrift;

    fn read(&mut self, frame: Frame<'_>) -> Call {
        let (mut reader, call) = match Reader::open(frame.payload) {
            Ok(opened) => opened,
            Err(cause) => return Call::Refused { cause, reply: Vec::new() },
        };
        let events = read_events(&mut reader, call.name, Gathered::new(frame.payload.len()));
        let reply = |kind, fields: &dyn Fn(&mut Writer<'_>)| {
            let mut reply = Vec::with_capacity(48);
            Self::FRAMING.write(0, &mut reply, |out| {
                let mut writer = Writer { protocol: reader.protocol, out };
                let name = &call.name[..call.name.len().min(LONGEST_NAME)];
                writer.message(Message { name, kind, ..call });
                fields(&mut writer);
                writer.end_struct();
            });
            reply
        };
        let status = |status| {
            reply(REPLY, &|writer| {
                writer.field(0, Type::I32);
                writer.i32(status);
            })
        };
        match events {
            Ok(events) => Call::Append { events, if_safe: status(OK), if_not: status(FAILED) },
            Err(cause) => {
                let reply = reply(EXCEPTION, &|writer| {
                    writer.field(1, Type::Bytes);
                    writer.bytes(format!("the call is refused: {cause}").as_bytes());
                    writer.field(2, Type::I32);
                    writer.i32(if cause == UNKNOWN_METHOD {
                        NO_SUCH_METHOD
                    } else {
                        PROTOCOL_ERROR
                    });
                });
                Call::Refused { cause, reply }
            }
        }
    }
}

fn read_events(
    reader: &mut Reader<'_>,
    method: &[u8],
    mut gathered: Gathered,
) -> Decoded<Vec<Events>> {
    let parameter = match method {
        APPEND => Type::Struct,
        APPEND_BATCH => Type::List,
        _ => return Err(UNKNOWN_METHOD),
    };
    let (mut headers, mut is_given) = (Headers::default(), false);
    reader.fields(|reader, id, kind| {
        if (id, kind) != (1, parameter) {
            return Ok(false);
        }
        let events = if kind == Type::List { reader.list()? } else { Some((1, kind)) };
        let (count, Type::Struct) = events.unwrap_or((0, Type::Struct)) else {
            return Err(Malformed("its list holds something other than events"));
        };
        for _ in 0..count {
            read_event(reader, &mut headers, gathered.one_more()?)?;
        }
        is_given = true;
        Ok(true)
    })?;
    if is_given { Ok(gathered.finish()) } else { Err(Malformed("it lacks its events")) }
}

#[inline]
fn read_event<'a>(
    reader: &mut Reader<'a>,
    headers: &mut Headers<'a>,
    rows: &mut Rows,
) -> Decoded<()> {
    let mut body = None;
    reader.fields(|reader, id, kind| {
        match (id, kind) {
            (BODY, Type::Bytes) => body = Some(reader.bytes()?),
            (HEADERS, Type::Map) => match reader.map()? {
                None => {}
                Some((count, [Type::Bytes, Type::Bytes])) => {
                    for _ in 0..count {
                        headers.push(reader.bytes()?, reader.bytes()?)?;
                    }
                }
                Some(_) => return Err(Malformed("an event's headers are not strings")),
            },
            _ => return Ok(false),
        }
        Ok(true)
    })?;
    rows.push(headers.drain(), body.ok_or(Malformed("an event lacks its body"))?);
    Ok(())
}
