//! What a call and its reply mean, in either protocol.

use millrace_core::event::Events;

use crate::frames::{Frame, Framing};
use crate::wire::Malformed;

pub(crate) const APPEND: &[u8] = b"append";
pub(crate) const APPEND_BATCH: &[u8] = b"appendBatch";
pub(crate) const UNKNOWN_METHOD: Malformed =
    Malformed("it calls something other than `append` or `appendBatch`");

const LONGEST_QUOTE: usize = 300;

/// The receiving end of one connection.
pub trait Responder: Default + 'static {
    const FRAMING: Framing;

    fn read(&mut self, frame: Frame<'_>) -> Call;
}

/// Each reply is a whole frame.
pub enum Call {
    Append {
        events: Vec<Events>,
        if_safe: Vec<u8>,
        if_not: Vec<u8>,
    },
    /// A step of Avro's handshake.
    Greeting {
        reply: Vec<u8>,
    },
    /// The connection ends after the reply, which may be empty.
    Refused {
        cause: Malformed,
        reply: Vec<u8>,
    },
}

/// The sending end of one connection.
pub trait Requester {
    fn framing(&self) -> Framing;

    /// Appends one event, for [`Self::write_call`].
    fn write_event(&self, events: &Events, row: usize, out: &mut Vec<u8>);

    /// Appends a frame that calls `appendBatch` with `count` events.
    fn write_call(&mut self, count: usize, events: &[u8], out: &mut Vec<u8>);

    fn read_reply(&mut self, frame: Frame<'_>) -> Result<Reply, Malformed>;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reply {
    Accepted,
    /// The server has not looked at the events, and wants the call again.
    Again,
    Refused(String),
}

impl Reply {
    /// Both protocols number OK and FAILED alike.
    pub(crate) fn of_status(status: i64) -> Self {
        match status {
            0 => Self::Accepted,
            1 => Self::Refused(
                "it answered FAILED: its channel is full, or its `transactionCapacity` is below `batch-size`".into(),
            ),
            _ => Self::Refused(format!("it answered with status {status}, not OK")),
        }
    }

    pub(crate) fn of_error(message: &[u8]) -> Self {
        let quote = String::from_utf8_lossy(&message[..message.len().min(LONGEST_QUOTE)]);
        Self::Refused(format!("it answered with an error: {quote:?}"))
    }
}
