//! Binding and setting up sockets.

use std::io;
use std::net::{Ipv6Addr, SocketAddr};
use std::time::Duration;

use millrace_core::{Error, Result};
use socket2::{Domain, SockRef, Socket, TcpKeepalive, Type};
use tokio::net::{TcpListener, TcpStream, lookup_host};

const BACKLOG: usize = 4096;

pub(super) async fn bind_tcp(host: &str, port: u16) -> Result<TcpListener> {
    bind(host, port, Type::STREAM, |socket| {
        socket.listen(BACKLOG as i32)?;
        TcpListener::from_std(socket.into())
    })
    .await
}

/// As in Java, a name means its IPv4 address if it has one, and 0.0.0.0 takes IPv6 too.
pub(crate) async fn bind<T>(
    host: &str,
    port: u16,
    kind: Type,
    finish: impl FnOnce(Socket) -> io::Result<T>,
) -> Result<T> {
    let bound = async {
        let addresses = lookup_host((host.trim_matches(['[', ']']), port)).await?;
        let address = addresses.min_by_key(SocketAddr::is_ipv6).ok_or(io::ErrorKind::NotFound)?;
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
pub(super) fn tune(socket: &TcpStream) -> io::Result<()> {
    socket.set_nodelay(true)?;
    SockRef::from(socket)
        .set_tcp_keepalive(&TcpKeepalive::new().with_time(Duration::from_secs(120)))
}

/// Closes a port, and gives the connections that were waiting on it.
pub(super) fn take_waiting(port: TcpListener) -> Vec<(TcpStream, SocketAddr)> {
    let Ok(port) = port.into_std() else { return Vec::new() };
    let waiting = std::iter::from_fn(|| port.accept().ok()).take(BACKLOG);
    let adopt = |(socket, peer): (std::net::TcpStream, _)| {
        socket.set_nonblocking(true).ok()?;
        Some((TcpStream::from_std(socket).ok()?, peer))
    };
    waiting.filter_map(adopt).collect()
}
