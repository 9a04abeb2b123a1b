//! The one TCP accept loop, for every source that listens.
//!
//! Each connection is a task on the source's thread. All of a source's connections share one
//! bound on their number and one budget for the bytes that they hold.

mod allowance;
mod connection;
mod intake;
mod limits;

use std::io;
use std::net::SocketAddr;
use std::rc::Rc;
use std::task::Poll;
use std::time::Duration;

use millrace_config::Key;
use millrace_core::metrics::Count;
use millrace_core::{Context, Error, Result};
use millrace_tls::{Acceptor, Io, ServerSettings, Stream};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::timeout;

pub use self::allowance::Allowance;
use self::allowance::Pool;
pub use self::connection::Connection;
pub use self::intake::Intake;
pub use self::limits::Limits;
use crate::socket;

const LONGEST_HANDSHAKE: Duration = Duration::from_secs(30);
const SHORT_PAUSE: Duration = Duration::from_millis(100);

/// What a source does with its connections.
#[allow(async_fn_in_trait, reason = "these futures never leave the source's thread")]
pub trait Service: 'static {
    /// Asked before a byte is read. It runs in the connection's task, so it may wait.
    async fn admits(&self, _peer: SocketAddr) -> bool {
        true
    }

    /// Returns once the input has ended. An error is logged with the peer's address, and counted.
    async fn serve(&self, connection: &mut Connection) -> io::Result<()>;
}

pub struct Listener {
    pub host: String,
    pub ports: Vec<u16>,
    pub tls: Option<ServerSettings>,
    pub limits: Limits,
}

/// Reads a key that holds a port to listen on.
pub fn port(key: &Key<'_>) -> Option<u16> {
    key.parsed("port", "", parse_port)
}

pub(crate) fn parse_port(text: &str) -> Result<u16, &'static str> {
    text.parse().map_err(|_| "a port is a number from 0 to 65535")
}

impl Listener {
    /// Serves until the source is stopped, then waits for the connections to finish.
    pub async fn run(&self, context: &Context, service: impl Service) -> Result<()> {
        let tls = self.acceptor()?;
        let sockets = self.bind().await?;
        tracing::info!("listening on {}", self.describe(&sockets));
        let pool = Rc::new(Pool::new(context.clone(), self.limits));
        let (service, mut tasks) = (Rc::new(service), JoinSet::new());
        let start = |socket, peer, tasks: &mut JoinSet<()>| {
            let (pool, service) = (Rc::clone(&pool), Rc::clone(&service));
            tasks.spawn_local(attend(socket, peer, tls.clone(), pool, service));
        };
        let most = self.limits.most_connections();
        let mut turn = 0;
        while let Some(accepted) =
            context.stop.run_until_cancelled(accept(&sockets, &mut turn)).await
        {
            while tasks.try_join_next().is_some() {}
            match accepted {
                Ok((socket, peer)) => {
                    while tasks.len() >= most && !context.stop.is_cancelled() {
                        context.warn(format_args!(
                            "new connections wait, because {most} are open; raise `maxConnections` or `ulimit -n`"
                        ));
                        pool.ask_for_a_place();
                        let _ = timeout(SHORT_PAUSE, tasks.join_next()).await;
                    }
                    pool.stop_asking_for_a_place();
                    start(socket, peer, &mut tasks);
                }
                Err(cause) => {
                    context.metrics.add(Count::ConnectionsFailed, 1);
                    context.warn(format_args!("cannot accept a connection: {cause}"));
                    context.pause(SHORT_PAUSE).await;
                }
            }
        }
        // The system has taken these on the source's behalf, and their senders may be done.
        for (socket, peer) in sockets.into_iter().flat_map(socket::take_waiting) {
            start(socket, peer, &mut tasks);
        }
        let finished = async { while tasks.join_next().await.is_some() {} };
        context.abandon.run_until_cancelled(finished).await;
        Ok(())
    }

    /// Loads the keystore and binds the ports, then lets go of them.
    pub async fn probe(&self) -> Result<Option<String>> {
        self.acceptor()?;
        Ok(Some(format!("can listen on {}", self.describe(&self.bind().await?))))
    }

    fn acceptor(&self) -> Result<Option<Acceptor>> {
        let loaded = self.tls.as_ref().map(ServerSettings::load).transpose();
        loaded.map_err(|error| Error::Fatal(error.to_string()))
    }

    async fn bind(&self) -> Result<Vec<TcpListener>> {
        let mut sockets = Vec::new();
        for port in &self.ports {
            sockets.push(socket::bind_tcp(&self.host, *port).await?);
        }
        Ok(sockets)
    }

    fn describe(&self, sockets: &[TcpListener]) -> String {
        let addresses = sockets.iter().filter_map(|socket| socket.local_addr().ok());
        let addresses: Vec<String> =
            addresses.map(|address| format!("{}:{}", self.host, address.port())).collect();
        addresses.join(", ") + if self.tls.is_some() { " with TLS" } else { "" }
    }
}

/// The ports take turns, so that a busy one starves no other.
async fn accept(sockets: &[TcpListener], turn: &mut usize) -> io::Result<(TcpStream, SocketAddr)> {
    std::future::poll_fn(|task| {
        let mut polls = (0..sockets.len()).map(|_| {
            *turn = (*turn + 1) % sockets.len();
            sockets[*turn].poll_accept(task)
        });
        polls.find(Poll::is_ready).unwrap_or(Poll::Pending)
    })
    .await
}

/// `None` if the source stops first, or the peer hangs up, as health checks do.
pub async fn accept_tls<S: Io>(
    tls: &Acceptor,
    stream: S,
    allowance: &Allowance,
) -> io::Result<Option<Stream<S>>> {
    let handshake = timeout(LONGEST_HANDSHAKE, tls.accept(stream));
    match allowance.wait(handshake).await?.transpose()?.transpose() {
        Err(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => Ok(None),
        Err(cause) => Err(io::Error::other(format!("the TLS handshake failed: {cause}"))),
        opened => opened,
    }
}

async fn attend(
    socket: TcpStream,
    peer: SocketAddr,
    tls: Option<Acceptor>,
    pool: Rc<Pool>,
    service: Rc<impl Service>,
) {
    let context = &pool.context;
    let peer = SocketAddr::new(peer.ip().to_canonical(), peer.port());
    context.metrics.add(Count::ConnectionsOpened, 1);
    let served = async {
        if !service.admits(peer).await {
            return Err(io::Error::other("that address is not allowed"));
        }
        let (local, allowance) = (socket.local_addr()?, Allowance::new(Rc::clone(&pool)));
        socket::tune(&socket)?;
        let stream = match tls {
            None => Stream::Left(socket),
            Some(tls) => match accept_tls(&tls, socket, &allowance).await? {
                Some(stream) => stream,
                None => return Ok(()),
            },
        };
        let mut connection = Connection::new(stream, peer, local.port(), allowance);
        let served = service.serve(&mut connection).await;
        connection.close().await;
        served
    };
    if let Err(cause) = served.await {
        context.metrics.add(Count::ConnectionsFailed, 1);
        context.warn(format_args!("closed the connection from {}: {cause}", peer.ip()));
    }
    context.metrics.add(Count::ConnectionsClosed, 1);
}
