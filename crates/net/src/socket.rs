//! Connecting, binding and setting up sockets.

use std::io;
use std::net::{Ipv6Addr, SocketAddr};
use std::time::Duration;

use millrace_core::{Error, Result};
use socket2::{Domain, SockRef, Socket, TcpKeepalive, Type};
use tokio::net::{TcpListener, TcpStream, lookup_host};

const BACKLOG: usize = 4096;

/// The name is looked up each time.
pub async fn connect(host: &str, port: u16) -> io::Result<TcpStream> {
    let socket = TcpStream::connect(&resolve(host, port).await?[..]).await?;
    // With nothing on a local port, the system may pick that port for this end, and so occupy it.
    if socket.local_addr()? == socket.peer_addr()? {
        return Err(io::ErrorKind::ConnectionRefused.into());
    }
    socket.set_nodelay(true)?;
    Ok(socket)
}

/// As in Java, IPv4 addresses go first.
async fn resolve(host: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
    let mut found: Vec<SocketAddr> =
        lookup_host((host.trim_matches(['[', ']']), port)).await?.collect();
    found.sort_by_key(SocketAddr::is_ipv6);
    Ok(found)
}

pub(crate) async fn bind_tcp(host: &str, port: u16) -> Result<TcpListener> {
    bind(host, port, Type::STREAM, |socket| {
        socket.listen(BACKLOG as i32)?;
        TcpListener::from_std(socket.into())
    })
    .await
}

/// As in Java, a name means its first address, and 0.0.0.0 takes IPv6 too.
pub(crate) async fn bind<T>(
    host: &str,
    port: u16,
    kind: Type,
    finish: impl FnOnce(Socket) -> io::Result<T>,
) -> Result<T> {
    let bound = async {
        let address = *resolve(host, port).await?.first().ok_or(io::ErrorKind::NotFound)?;
        let both = SocketAddr::new(Ipv6Addr::UNSPECIFIED.into(), port);
        let socket = if address.ip().is_unspecified() {
            open(both, kind).or_else(|_| open(address, kind))
        } else {
            open(address, kind)
        };
        finish(socket?)
    };
    bound.await.map_err(|cause| Error::failed(format!("cannot listen on {host}:{port}: {cause}")))
}

fn open(address: SocketAddr, kind: Type) -> io::Result<Socket> {
    let socket = Socket::new(Domain::for_address(address), kind, None)?;
    if address.is_ipv6() {
        socket.set_only_v6(false)?;
    }
    // On UDP it would let two agents share the port, and each would get part of the traffic.
    socket.set_reuse_address(kind == Type::STREAM)?;
    socket.set_nonblocking(true)?;
    socket.bind(&address.into())?;
    Ok(socket)
}

/// Probes find the peers that have vanished, so that a silent one need not be closed.
pub(crate) fn tune(socket: &TcpStream) -> io::Result<()> {
    socket.set_nodelay(true)?;
    SockRef::from(socket)
        .set_tcp_keepalive(&TcpKeepalive::new().with_time(Duration::from_secs(120)))
}

/// Closes a port, and gives the connections that were waiting on it.
pub(crate) fn take_waiting(port: TcpListener) -> Vec<(TcpStream, SocketAddr)> {
    let Ok(port) = port.into_std() else { return Vec::new() };
    let waiting = std::iter::from_fn(|| port.accept().ok()).take(BACKLOG);
    let adopt = |(socket, peer): (std::net::TcpStream, _)| {
        socket.set_nonblocking(true).ok()?;
        Some((TcpStream::from_std(socket).ok()?, peer))
    };
    waiting.filter_map(adopt).collect()
}
