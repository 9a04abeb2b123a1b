//! Handshakes, and the stream that comes of them.

use std::io;
use std::sync::Arc;

use rustls::pki_types::ServerName;
use rustls::{ClientConfig, ServerConfig};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_rustls::{LazyConfigAcceptor, TlsConnector, TlsStream};
use tokio_util::either::Either;

/// What TLS can run on: a socket, or a layer such as deflate.
pub trait Io: AsyncRead + AsyncWrite + Unpin {}

impl<T: AsyncRead + AsyncWrite + Unpin> Io for T {}

/// `Stream::Left` has no TLS. TLS buffers what is written, so flush it.
pub type Stream<S = TcpStream> = Either<S, Box<TlsStream<S>>>;

#[derive(Clone)]
pub struct Acceptor {
    usual: Arc<ServerConfig>,
    /// For a client that offers one of its cipher suites.
    preferred: Option<Arc<ServerConfig>>,
}

impl Acceptor {
    pub(crate) fn new(usual: ServerConfig, preferred: Option<ServerConfig>) -> Self {
        Self { usual: Arc::new(usual), preferred: preferred.map(Arc::new) }
    }

    pub async fn accept<S: Io>(&self, socket: S) -> io::Result<Stream<S>> {
        // Boxed, so that the task of a plain connection has no room for a handshake.
        Box::pin(self.shake_hands(socket)).await
    }

    async fn shake_hands<S: Io>(&self, socket: S) -> io::Result<Stream<S>> {
        let start = LazyConfigAcceptor::new(Default::default(), socket).await?;
        let preferred = self.preferred.as_ref().filter(|config| {
            let (hello, suites) = (start.client_hello(), &config.crypto_provider().cipher_suites);
            suites.iter().any(|suite| hello.cipher_suites().contains(&suite.suite()))
        });
        let rest = start.into_stream(Arc::clone(preferred.unwrap_or(&self.usual)));
        Ok(Either::Right(Box::new(rest.await?.into())))
    }
}

#[derive(Clone)]
pub struct Connector(TlsConnector);

impl Connector {
    pub(crate) fn new(config: ClientConfig) -> Self {
        Self(Arc::new(config).into())
    }

    /// `host` is the name or address that `socket` was connected to.
    pub async fn connect<S: Io>(&self, host: &str, socket: S) -> io::Result<Stream<S>> {
        let name = ServerName::try_from(host.trim_matches(['[', ']']).to_owned())
            .map_err(|_| io::Error::other(format!("`{host}` is not a host name that TLS takes")))?;
        Ok(Either::Right(Box::new(self.0.connect(name, socket).await?.into())))
    }
}
