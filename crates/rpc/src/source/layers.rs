//! Deflate on an accepted connection, and the TLS that goes with it.

use std::io;
use std::pin::pin;
use std::time::Duration;

use futures_util::FutureExt;
use millrace_core::{Error, Result};
use millrace_net::listener::Allowance;
use millrace_tls::{Acceptor, ServerSettings, Stream};
use tokio::time::timeout;

use crate::zlib::{self, Zlib};
use crate::{Io, bridge};

const LONGEST_HANDSHAKE: Duration = Duration::from_secs(30);
/// Time for the last reply to cross the bridge.
const LAST_WORD: Duration = Duration::from_millis(100);

pub(super) enum Layers {
    None,
    Deflate,
    DeflateAndTls(Acceptor),
}

impl Layers {
    pub fn load(deflates: bool, tls: Option<&ServerSettings>) -> Result<Self> {
        match tls.map(ServerSettings::load) {
            Some(Ok(tls)) => Ok(Self::DeflateAndTls(tls)),
            Some(Err(error)) => Err(Error::Fatal(error.to_string())),
            None => Ok(if deflates { Self::Deflate } else { Self::None }),
        }
    }

    /// Gives `serve` the stream inside the layers.
    pub async fn open(
        &self,
        stream: &mut Stream,
        allowance: &Allowance,
        serve: impl AsyncFnOnce(&mut dyn Io) -> io::Result<()>,
    ) -> io::Result<()> {
        match self {
            Self::None => serve(stream).await,
            Self::Deflate => serve(&mut Zlib::new(stream, 0)).await,
            Self::DeflateAndTls(tls) => Box::pin(open_both(tls, stream, allowance, serve)).await,
        }
    }
}

async fn open_both(
    tls: &Acceptor,
    stream: &mut Stream,
    allowance: &Allowance,
    serve: impl AsyncFnOnce(&mut dyn Io) -> io::Result<()>,
) -> io::Result<()> {
    let mut first = [0];
    if let Stream::Left(socket) = stream
        && allowance.wait(socket.peek(&mut first)).await?.transpose()?.unwrap_or(0) == 0
    {
        return Ok(());
    }
    let tls_is_inside = zlib::is_first_byte(first[0]);
    let outer: Box<dyn Io> =
        if tls_is_inside { Box::new(Zlib::new(stream, 0)) } else { Box::new(stream) };
    let (socket, pump) = bridge::socket_for(outer)?;
    let mut pump = pin!(pump.fuse());
    let mut work = pin!(async {
        let handshake = timeout(LONGEST_HANDSHAKE, tls.accept(socket));
        let Some(opened) = allowance.wait(handshake).await?.transpose()? else { return Ok(()) };
        let mut inner = opened
            .map_err(|cause| io::Error::other(format!("the TLS handshake failed: {cause}")))?;
        if tls_is_inside { serve(&mut inner).await } else { serve(&mut Zlib::new(inner, 0)).await }
    });
    tokio::select! {
        served = &mut work => {
            let _ = timeout(LAST_WORD, pump).await;
            served
        }
        pumped = &mut pump => pumped.and(work.await),
    }
}
