//! One accepted connection, with what it has sent and the service has yet to use.

use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Poll, ready};
use std::time::Duration;

use millrace_tls::Stream;
use tokio::io::{AsyncRead, AsyncWriteExt, ReadBuf};
use tokio::time::timeout;

use super::Allowance;

const LONGEST_GOODBYE: Duration = Duration::from_secs(1);
/// What a stopping source reads beyond the system's buffer: TLS has buffers of its own.
const LAST_BYTES: u64 = 64 << 10;

pub struct Connection {
    stream: Stream,
    peer: SocketAddr,
    port: u16,
    allowance: Allowance,
    buffer: Vec<u8>,
    consumed: usize,
    left_after_stop: Option<u64>,
    has_ended: bool,
}

impl Connection {
    pub(super) fn new(stream: Stream, peer: SocketAddr, port: u16, allowance: Allowance) -> Self {
        let (buffer, consumed, left_after_stop) = Default::default();
        Self { stream, peer, port, allowance, buffer, consumed, left_after_stop, has_ended: false }
    }

    pub fn peer(&self) -> SocketAddr {
        self.peer
    }

    /// The port that it came in on.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// What has been read and not consumed.
    pub fn buffer(&self) -> &[u8] {
        &self.buffer[self.consumed..]
    }

    /// The bytes count against the budget until the next [`Self::fill`], as the events made of them.
    pub fn consume(&mut self, bytes: usize) {
        self.consumed = (self.consumed + bytes).min(self.buffer.len());
    }

    /// Adds to the buffer. False if the peer has finished, or the source is stopping and has read
    /// what had arrived. The caller bounds the size of a message. Cancel-safe.
    pub async fn fill(&mut self) -> io::Result<bool> {
        if self.consumed > 0 {
            self.buffer = self.buffer[self.consumed..].to_vec();
            self.consumed = 0;
        }
        self.allowance.hold(self.buffer.len());
        self.allowance.room().await;
        if self.allowance.pool.context.stop.is_cancelled() && self.left_after_stop.is_none() {
            self.left_after_stop = Some(self.unread_bytes() + LAST_BYTES);
        }
        if self.left_after_stop == Some(0) {
            return Ok(false);
        }
        let read = std::future::poll_fn(|task| {
            let mut scratch = self.allowance.pool.scratch.borrow_mut();
            let mut space = ReadBuf::new(&mut scratch[..self.allowance.next_read()]);
            ready!(Pin::new(&mut self.stream).poll_read(task, &mut space))?;
            self.buffer.extend_from_slice(space.filled());
            Poll::Ready(io::Result::Ok(space.filled().len()))
        });
        let count = match self.allowance.wait(read).await? {
            None => return Ok(false),
            // Many clients hang up without ending TLS.
            Some(Err(cause)) if cause.kind() == io::ErrorKind::UnexpectedEof => 0,
            Some(read) => read?,
        };
        self.has_ended = count == 0;
        self.allowance.hold(self.buffer.len());
        if let Some(left) = &mut self.left_after_stop {
            *left = left.saturating_sub(count as u64);
        }
        Ok(count > 0)
    }

    /// Whether the peer has said that it has no more to send.
    pub fn has_ended(&self) -> bool {
        self.has_ended
    }

    /// Writes all of `bytes`, and flushes them.
    pub async fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        let write = async {
            self.stream.write_all(bytes).await?;
            self.stream.flush().await
        };
        let written = self.allowance.wait(write).await?;
        written
            .unwrap_or_else(|| Err(io::Error::other("it did not take its reply before the stop")))
    }

    /// For a library that does its own reading. The service then keeps to the allowance itself.
    pub fn parts(&mut self) -> (&mut Stream, &Allowance) {
        (&mut self.stream, &self.allowance)
    }

    /// Closing with input unread would reset the connection, and the peer could lose its reply.
    pub(super) async fn close(self) {
        let Self { mut stream, allowance, buffer, .. } = self;
        let pool = Rc::clone(&allowance.pool);
        drop((allowance, buffer));
        let goodbye = async {
            stream.shutdown().await?;
            let discard = |task: &mut std::task::Context<'_>| {
                let mut scratch = pool.scratch.borrow_mut();
                let mut space = ReadBuf::new(&mut scratch);
                Pin::new(&mut stream).poll_read(task, &mut space).map_ok(|()| space.filled().len())
            };
            let mut discard = std::future::poll_fn(discard);
            while pool.context.stop.run_until_cancelled(&mut discard).await.transpose()? > Some(0) {
            }
            io::Result::Ok(())
        };
        let _ = timeout(LONGEST_GOODBYE, goodbye).await;
    }

    fn unread_bytes(&self) -> u64 {
        let socket = match &self.stream {
            Stream::Left(socket) => socket,
            Stream::Right(tls) => tls.get_ref().0,
        };
        rustix::io::ioctl_fionread(socket).unwrap_or(0)
    }
}
