//! One connection: read a call, put its events, answer, and so on.

use std::io::{self, ErrorKind};
use std::marker::PhantomData;
use std::net::SocketAddr;

use millrace_core::metrics::Count;
use millrace_net::listener::{Allowance, Connection, Intake, Service};
use millrace_tls::Io;
use tokio::io::AsyncWriteExt;

use super::filter::Filter;
use super::layers::Layers;
use crate::call::{Call, Responder};
use crate::frames::{FIRST_READ_BYTES, Frames};
use crate::zlib;

const TLS_HANDSHAKE: u8 = 0x16;

pub(super) struct Calls<R> {
    pub intake: Intake,
    pub layers: Layers,
    pub filter: Filter,
    pub largest_call: usize,
    pub responder: PhantomData<R>,
}

impl<R: Responder> Service for Calls<R> {
    async fn admits(&self, peer: SocketAddr) -> bool {
        self.filter.admits(peer.ip()).await
    }

    async fn serve(&self, connection: &mut Connection) -> io::Result<()> {
        let (stream, allowance) = connection.parts();
        self.layers.open(stream, allowance, async |inner| self.answer(inner, allowance).await).await
    }
}

impl<R: Responder> Calls<R> {
    async fn answer(&self, stream: &mut dyn Io, allowance: &Allowance) -> io::Result<()> {
        let (mut frames, mut responder) =
            (Frames::new(R::FRAMING, self.largest_call), R::default());
        while self.receive(&mut frames, stream, allowance).await? {
            let Some(call) = frames.take(|frame| responder.read(frame)) else { break };
            let (reply, refusal) = match call {
                Call::Append { events, if_safe, if_not } => {
                    match self.intake.put(events, allowance).await {
                        Ok(()) => (if_safe, None),
                        Err(cause) => {
                            let context = self.intake.context();
                            context.metrics.add(Count::Failures, 1);
                            context.warn(format_args!("told a sender to try again: {cause}"));
                            (if_not, None)
                        }
                    }
                }
                Call::Greeting { reply } => (reply, None),
                Call::Refused { cause, reply } => (reply, Some(cause)),
            };
            allowance.hold(frames.pending().len());
            let write = async {
                stream.write_all(&reply).await?;
                stream.flush().await
            };
            let written = allowance.wait(write).await;
            if let Some(cause) = refusal {
                return Err(io::Error::other(format!("its call is refused: {cause}")));
            }
            written?.transpose()?;
        }
        Ok(())
    }

    /// Waits for a whole call. False if the sender has finished, or the source is stopping: a call
    /// that gets no answer is sent again.
    async fn receive(
        &self,
        frames: &mut Frames,
        mut stream: &mut dyn Io,
        allowance: &Allowance,
    ) -> io::Result<bool> {
        while !self.intake.context().stop.is_cancelled() {
            if frames.is_ready().map_err(|_| self.too_large(frames.pending()))? {
                return Ok(true);
            }
            let is_between_calls = frames.pending().is_empty();
            if !is_between_calls {
                make_room(frames, allowance).await;
            }
            match allowance.wait(frames.fill(&mut stream)).await? {
                Some(Ok(true)) => {}
                None => break,
                Some(Err(cause)) if !is_hang_up(&cause) => return Err(cause),
                _ if is_between_calls => break,
                _ => return Err(io::Error::other("it hung up in the middle of a call")),
            }
        }
        Ok(false)
    }

    fn too_large(&self, start: &[u8]) -> io::Error {
        io::Error::other(match start {
            [TLS_HANDSHAKE, 3, ..] => "it speaks TLS; set `ssl` alike at both ends".to_owned(),
            [first, ..] if zlib::is_first_byte(*first) => {
                "it deflates; set `compression-type` alike at both ends".to_owned()
            }
            _ => format!(
                "its call is larger than `maxCallBytes`, {}, or it speaks another protocol",
                self.largest_call
            ),
        })
    }
}

/// Room for a read is claimed only after the wait, or those that wait would use it all up.
async fn make_room(frames: &Frames, allowance: &Allowance) {
    allowance.hold(allowance.held().max(frames.pending().len()));
    if frames.after_fill() > allowance.held().max(FIRST_READ_BYTES) {
        allowance.room().await;
        allowance.hold(frames.after_fill());
    }
}

/// Many clients end neither TLS nor TCP in good order.
fn is_hang_up(cause: &io::Error) -> bool {
    matches!(cause.kind(), ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset)
}
