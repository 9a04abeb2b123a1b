//! One connection to a source. After any error it is thrown away.

use std::io;
use std::sync::Arc;
use std::time::Instant;

use futures_util::FutureExt;
use millrace_core::metrics::{Count, Metrics};
use millrace_tls::{Connector, Io};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::address::Address;
use super::settings::Dialect;
use crate::call::{Reply, Requester};
use crate::frames::Frames;
use crate::zlib::Zlib;

/// A reply holds at most a protocol's text or an error.
const LARGEST_REPLY: usize = 1 << 20;
const CHECK_BOTH_ENDS: &str = "if this lasts, compare the type, `ssl`, `compression-type` and `protocol` of the two ends, and read the source's log";

/// Where TLS goes when there is deflate too.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TlsPlace {
    Outside,
    Inside,
}

pub(super) struct Link {
    pub opened: Instant,
    stream: Box<dyn Io>,
    frames: Frames,
    requester: Box<dyn Requester>,
    metrics: Arc<Metrics>,
}

impl Link {
    pub async fn open(
        address: &Address,
        dialect: Dialect,
        tls: Option<(&Connector, TlsPlace)>,
        metrics: &Arc<Metrics>,
    ) -> io::Result<Self> {
        let socket = Box::new(millrace_net::connect(&address.host, address.port).await?);
        let deflate = |stream: Box<dyn Io>| -> Box<dyn Io> {
            match dialect.deflate_level() {
                Some(level) => Box::new(Zlib::new(stream, level)),
                None => stream,
            }
        };
        let stream = match tls {
            None => deflate(socket),
            Some((tls, TlsPlace::Outside)) => deflate(encrypt(tls, address, socket).await?),
            Some((tls, TlsPlace::Inside)) => encrypt(tls, address, deflate(socket)).await?,
        };
        let requester = dialect.requester();
        let frames = Frames::new(requester.framing(), LARGEST_REPLY);
        metrics.add(Count::ConnectionsOpened, 1);
        let metrics = Arc::clone(metrics);
        Ok(Self { opened: Instant::now(), stream, frames, requester, metrics })
    }

    /// Between calls, a source that has anything to say is hanging up.
    pub fn is_quiet(&mut self) -> bool {
        self.frames.pending().is_empty() && self.stream.read_u8().now_or_never().is_none()
    }

    /// Succeeds only if the source has answered OK. `scratch` saves an allocation.
    pub async fn call(
        &mut self,
        count: usize,
        events: &[u8],
        scratch: &mut Vec<u8>,
    ) -> io::Result<()> {
        loop {
            scratch.clear();
            self.requester.write_call(count, events, scratch);
            self.stream.write_all(scratch).await?;
            self.stream.flush().await?;
            match self.read_reply().await? {
                Reply::Accepted => return Ok(()),
                Reply::Again => {}
                Reply::Refused(cause) => return Err(io::Error::other(cause)),
            }
        }
    }

    async fn read_reply(&mut self) -> io::Result<Reply> {
        let strange = |cause: &dyn std::fmt::Display| {
            io::Error::other(format!("its answer makes no sense: {cause}; {CHECK_BOTH_ENDS}"))
        };
        loop {
            self.frames.is_ready().map_err(|_| strange(&"it is too long"))?;
            if let Some(reply) = self.frames.take(|frame| self.requester.read_reply(frame)) {
                return reply.map_err(|cause| strange(&cause));
            }
            match self.frames.fill(&mut self.stream).await {
                Ok(true) => {}
                Err(cause) if cause.kind() == io::ErrorKind::InvalidData => return Err(cause),
                _ => return Err(io::Error::other(format!("it hung up; {CHECK_BOTH_ENDS}"))),
            }
        }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.metrics.add(Count::ConnectionsClosed, 1);
    }
}

async fn encrypt(
    tls: &Connector,
    address: &Address,
    stream: Box<dyn Io>,
) -> io::Result<Box<dyn Io>> {
    let encrypted = tls.connect(&address.host, stream).await.map_err(|cause| {
        io::Error::new(io::ErrorKind::InvalidData, format!("the TLS handshake failed: {cause}"))
    })?;
    Ok(Box::new(encrypted))
}
