//! Handshakes, and the stream that comes of them.

use std::io;
use std::sync::Arc;

use rustls::pki_types::ServerName;
use rustls::{ClientConfig, ServerConfig};
use tokio::net::TcpStream;
use tokio_rustls::{TlsAcceptor, TlsConnector, TlsStream};
use tokio_util::either::Either;

/// `Stream::Left` is plain TCP. TLS buffers what is written, so flush it.
pub type Stream = Either<TcpStream, Box<TlsStream<TcpStream>>>;

#[derive(Clone)]
pub struct Acceptor(TlsAcceptor);

impl Acceptor {
    pub(crate) fn new(config: ServerConfig) -> Self {
        Self(Arc::new(config).into())
    }

    pub async fn accept(&self, socket: TcpStream) -> io::Result<Stream> {
        // Boxed, so that the task of a plain connection has no room for a handshake.
        Ok(Either::Right(Box::new(Box::pin(self.0.accept(socket)).await?.into())))
    }
}

#[derive(Clone)]
pub struct Connector(TlsConnector);

impl Connector {
    pub(crate) fn new(config: ClientConfig) -> Self {
        Self(Arc::new(config).into())
    }

    /// `host` is the name or address that `socket` was connected to.
    pub async fn connect(&self, host: &str, socket: TcpStream) -> io::Result<Stream> {
        let name = ServerName::try_from(host.trim_matches(['[', ']']).to_owned())
            .map_err(|_| io::Error::other(format!("`{host}` is not a host name that TLS takes")))?;
        Ok(Either::Right(Box::new(self.0.connect(name, socket).await?.into())))
    }
}
