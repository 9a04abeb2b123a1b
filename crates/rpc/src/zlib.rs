//! `compression-type = deflate`: each direction of a connection is one endless zlib stream.
//!
//! Bytes are inflated only into the reader's buffer, so the limit on a frame bounds them too.

use std::io::{self, ErrorKind};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use flate2::{Compress, Compression, Decompress, FlushCompress, FlushDecompress, Status};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

const READ_BYTES: usize = 8 << 10;
/// A stored block holds no more.
const WRITE_BYTES: usize = u16::MAX as usize;
/// Deflate with a window of 32 KiB.
const STREAM_HEAD: [u8; 2] = [0x78, 0x01];

/// Whether a stream that starts with this byte is likely to be deflated.
pub(crate) fn is_first_byte(byte: u8) -> bool {
    byte == STREAM_HEAD[0]
}

pub struct Zlib<S> {
    inner: S,
    inflater: Decompress,
    received: Vec<u8>,
    has_ended: bool,
    /// `None` stores bytes as they are, and so needs no memory.
    deflater: Option<Compress>,
    unsent: Vec<u8>,
}

impl<S> Zlib<S> {
    /// Level 0 suits a server, whose replies are a few bytes long.
    pub fn new(inner: S, level: u32) -> Self {
        let deflater = (level > 0).then(|| Compress::new(Compression::new(level), true));
        let unsent = if deflater.is_some() { Vec::new() } else { STREAM_HEAD.to_vec() };
        let inflater = Decompress::new(true);
        Self { inner, inflater, received: Vec::new(), has_ended: false, deflater, unsent }
    }

    /// False if it needs more input to get any further.
    fn inflate(&mut self, out: &mut ReadBuf<'_>) -> io::Result<bool> {
        let before = (self.inflater.total_in(), self.inflater.total_out());
        let room = out.initialize_unfilled_to(out.remaining().min(4 * READ_BYTES));
        let status = self.inflater.decompress(&self.received, room, FlushDecompress::None);
        self.has_ended = Status::StreamEnd
            == status.map_err(|_| {
                let cause = "its bytes do not inflate; set `compression-type` alike at both ends";
                io::Error::new(ErrorKind::InvalidData, cause)
            })?;
        self.received.drain(..(self.inflater.total_in() - before.0) as usize);
        out.advance((self.inflater.total_out() - before.1) as usize);
        Ok(before != (self.inflater.total_in(), self.inflater.total_out()))
    }

    /// Ends on a byte boundary, so that the peer can inflate all of it at once.
    fn deflate(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        let Some(deflater) = &mut self.deflater else {
            let length = bytes.len() as u16;
            self.unsent.push(0);
            self.unsent.extend([length, !length].map(u16::to_le_bytes).as_flattened());
            self.unsent.extend_from_slice(bytes);
            return Ok(());
        };
        loop {
            self.unsent.reserve(bytes.len() + bytes.len() / 4 + 64);
            let before = deflater.total_in();
            deflater.compress_vec(bytes, &mut self.unsent, FlushCompress::Sync)?;
            bytes = &bytes[(deflater.total_in() - before) as usize..];
            if bytes.is_empty() && self.unsent.len() < self.unsent.capacity() {
                return Ok(());
            }
        }
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Zlib<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        out: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let room = out.remaining();
        while room > 0 && out.remaining() == room && !self.has_ended {
            if self.inflate(out)? || self.has_ended {
                continue;
            }
            let mut bytes = [0; READ_BYTES];
            let mut read = ReadBuf::new(&mut bytes);
            self.received.shrink_to_fit();
            ready!(Pin::new(&mut self.inner).poll_read(context, &mut read))?;
            self.has_ended = read.filled().is_empty();
            self.received.extend_from_slice(read.filled());
        }
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncWrite + Unpin> Zlib<S> {
    fn poll_send(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        while !self.unsent.is_empty() {
            match ready!(Pin::new(&mut self.inner).poll_write(context, &self.unsent))? {
                0 => return Poll::Ready(Err(ErrorKind::WriteZero.into())),
                sent => drop(self.unsent.drain(..sent)),
            }
        }
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Zlib<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        if self.unsent.len() > STREAM_HEAD.len() {
            ready!(self.poll_send(context))?;
        }
        let taken = &bytes[..bytes.len().min(WRITE_BYTES)];
        Poll::Ready(self.deflate(taken).map(|()| taken.len()))
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.poll_send(context))?;
        Pin::new(&mut self.inner).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.poll_send(context))?;
        Pin::new(&mut self.inner).poll_shutdown(context)
    }
}
