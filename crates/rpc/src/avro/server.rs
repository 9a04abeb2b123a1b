//! Reads Avro calls. Each starts with a handshake until one has succeeded.

use millrace_avro::binary::{put_bytes, put_long};
use millrace_core::event::Events;
use millrace_net::decode::gathered::Gathered;

use super::binary::{bytes, items, optional, skip_metadata};
use super::event::Decoder;
use super::protocol::{self, BOTH, CLIENT, HASH, NONE};
use crate::call::{APPEND, APPEND_BATCH, Call, Responder, UNKNOWN_METHOD};
use crate::frames::{Frame, Framing};
use crate::wire::{Decoded, Input};

/// After the handshake, a reply has its metadata, a flag for an error, and a status or the error.
const OK: &[u8] = &[0, 0, 0];
const FAILED: &[u8] = &[0, 0, 2];
const SYSTEM_ERROR: &[u8] = &[0, 1, 0];

#[derive(Default)]
pub struct Server {
    greeted: bool,
}

impl Responder for Server {
    const FRAMING: Framing = Framing::Netty;

    fn read(&mut self, frame: Frame<'_>) -> Call {
        let mut handshake = Vec::new();
        let events = self.read_events(&mut Input(frame.payload), &mut handshake);
        let reply = |rest: &[u8]| {
            let mut reply = Vec::with_capacity(32);
            Self::FRAMING.write(frame.serial, &mut reply, |out| {
                out.extend_from_slice(&handshake);
                out.extend_from_slice(rest);
            });
            reply
        };
        match events {
            Ok(Some(events)) => Call::Append { events, if_safe: reply(OK), if_not: reply(FAILED) },
            Ok(None) => Call::Greeting { reply: reply(&[]) },
            Err(cause) if !self.greeted => Call::Refused { cause, reply: Vec::new() },
            Err(cause) => {
                let mut error = SYSTEM_ERROR.to_vec();
                put_bytes(&mut error, format!("the call is refused: {cause}").as_bytes());
                Call::Refused { cause, reply: reply(&error) }
            }
        }
    }
}

impl Server {
    /// `None` if the handshake is all that there is to answer.
    fn read_events(
        &mut self,
        input: &mut Input<'_>,
        handshake: &mut Vec<u8>,
    ) -> Decoded<Option<Vec<Events>>> {
        if !self.greeted {
            self.greet(input, handshake)?;
        }
        if !self.greeted {
            return Ok(None);
        }
        let (mut gathered, mut decoder) = (Gathered::new(input.0.len()), Decoder::default());
        skip_metadata(input)?;
        let method = bytes(input)?;
        let mut event = |input: &mut _| decoder.read(input, gathered.one_more()?);
        match method {
            b"" => return Ok(None),
            APPEND => event(input)?,
            APPEND_BATCH => items(input, event)?,
            _ => return Err(UNKNOWN_METHOD),
        }
        Ok(Some(gathered.finish()))
    }

    fn greet(&mut self, input: &mut Input<'_>, out: &mut Vec<u8>) -> Decoded<()> {
        let client_hash = input.take(HASH.len())?;
        let client_text = optional(input, bytes)?;
        let server_hash = input.take(HASH.len())?;
        optional(input, skip_metadata)?;
        self.greeted = client_text.is_some() || protocol::is_known(client_hash);
        let verdict = match (self.greeted, protocol::is_known(server_hash)) {
            (true, true) => BOTH,
            (true, false) => CLIENT,
            (false, _) => NONE,
        };
        put_long(out, verdict);
        if verdict == BOTH {
            out.extend([0, 0]);
        } else {
            put_long(out, 1);
            put_bytes(out, protocol::TEXT.as_bytes());
            put_long(out, 1);
            out.extend(HASH);
        }
        put_long(out, 0);
        client_text.map_or(Ok(()), protocol::check)
    }
}
