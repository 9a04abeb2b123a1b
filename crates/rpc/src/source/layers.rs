//! Deflate on an accepted connection, and the TLS that goes with it.
//!
//! With both, Flume 1.9 deflates and then encrypts, and Flume 1.11 encrypts and then deflates.

use std::io;

use millrace_core::{Error, Result};
use millrace_net::listener::{Allowance, accept_tls};
use millrace_tls::{Acceptor, Io, ServerSettings, Stream};

use crate::zlib::{self, Zlib};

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
    let Some(mut inner) = accept_tls(tls, outer, allowance).await? else { return Ok(()) };
    if tls_is_inside { serve(&mut inner).await } else { serve(&mut Zlib::new(inner, 0)).await }
}
