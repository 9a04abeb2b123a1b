//! The one UDP loop. A sender cannot be slowed down, so the system drops what does not fit.

use std::io::ErrorKind;
use std::net::SocketAddr;
use std::rc::Rc;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use millrace_core::event::Events;
use millrace_core::metrics::Count;
use millrace_core::queue::Replay;
use millrace_core::source::{Reach, SourcePlan};
use millrace_core::{Context, Error, Outlet, Result};
use socket2::{SockRef, Type};
use tokio::net::UdpSocket;

use crate::socket;

const LARGEST_DATAGRAM: usize = 64 << 10;
/// The system grants at most `net.core.rmem_max`.
const RECEIVE_BUFFER_BYTES: usize = 8 << 20;
const BATCH_BYTES: usize = 128 << 10;
/// About what a datagram takes of the system's buffer beyond its own bytes.
const OVERHEAD_BYTES: usize = 128;
const DROP_CHECK_INTERVAL: Duration = Duration::from_secs(5);

/// What a source makes of its datagrams.
pub(super) trait Receiver {
    async fn add(&mut self, datagram: &[u8], sender: SocketAddr);

    fn finish(&mut self) -> Vec<Events>;
}

pub(super) struct UdpPlan<F> {
    pub(super) host: String,
    pub(super) port: u16,
    pub(super) receiver: F,
}

impl<R: Receiver, F: Fn(&Context) -> R + Send + Sync> SourcePlan for UdpPlan<F> {
    fn run(&self, outlet: Rc<Outlet>) -> LocalBoxFuture<'_, Result<()>> {
        Box::pin(async move {
            let socket = self.bind().await?;
            let port = socket.local_addr().map_err(Error::failed)?.port();
            tracing::info!("listening on {}:{port} for UDP", self.host);
            tokio::select! {
                result = receive(&socket, (self.receiver)(&outlet.context), &outlet) => result,
                never = watch_drops(&socket, &outlet.context) => match never {},
            }
        })
    }

    fn reach(&self) -> Reach {
        Reach::Network
    }

    fn probe(&self) -> LocalBoxFuture<'_, Result<Option<String>>> {
        Box::pin(async {
            self.bind().await?;
            Ok(Some(format!("can listen on {}:{} for UDP", self.host, self.port)))
        })
    }
}

impl<F> UdpPlan<F> {
    async fn bind(&self) -> Result<UdpSocket> {
        socket::bind(&self.host, self.port, Type::DGRAM, |socket| {
            socket.set_recv_buffer_size(RECEIVE_BUFFER_BYTES)?;
            UdpSocket::from_std(socket.into())
        })
        .await
    }
}

async fn receive(socket: &UdpSocket, mut receiver: impl Receiver, outlet: &Outlet) -> Result<()> {
    let mut buffer = vec![0; LARGEST_DATAGRAM];
    let mut left_after_stop = SockRef::from(socket).recv_buffer_size().map_err(Error::failed)?;
    loop {
        let is_stopping =
            outlet.context.stop.run_until_cancelled(socket.readable()).await.is_none();
        let mut bytes = 0;
        while bytes < BATCH_BYTES {
            match socket.try_recv_from(&mut buffer) {
                Ok((length, sender)) => {
                    let sender = SocketAddr::new(sender.ip().to_canonical(), sender.port());
                    receiver.add(&buffer[..length], sender).await;
                    bytes += length + OVERHEAD_BYTES;
                }
                Err(cause) => {
                    if cause.kind() != ErrorKind::WouldBlock {
                        outlet.context.warn(format_args!("cannot receive a datagram: {cause}"));
                    }
                    break;
                }
            }
        }
        for events in receiver.finish() {
            outlet.send(events, Replay::Impossible).await?;
        }
        if is_stopping {
            left_after_stop = left_after_stop.saturating_sub(bytes);
            if bytes == 0 || left_after_stop == 0 {
                return Ok(());
            }
        }
        tokio::task::coop::consume_budget().await;
    }
}

async fn watch_drops(socket: &UdpSocket, context: &Context) -> std::convert::Infallible {
    let mut known = 0;
    loop {
        tokio::time::sleep(DROP_CHECK_INTERVAL).await;
        let Some(total) = dropped(socket).filter(|total| *total > known) else { continue };
        let count = total - std::mem::replace(&mut known, total);
        context.metrics.add(Count::DroppedEvents, count);
        context.warn(format_args!(
            "the system dropped {count} datagrams; raise the channel's `capacity` or `net.core.rmem_max`, or send over TCP"
        ));
    }
}

/// Linux lists each socket with its inode in the tenth column, and its drops in the last.
fn dropped(socket: &UdpSocket) -> Option<usize> {
    let inode = rustix::fs::fstat(socket).ok()?.st_ino.to_string();
    let path = if socket.local_addr().ok()?.is_ipv6() { "/proc/net/udp6" } else { "/proc/net/udp" };
    let table = std::fs::read_to_string(path).ok()?;
    let mut rows = table.lines().map(str::split_ascii_whitespace);
    rows.find(|row| row.clone().nth(9) == Some(&inode))?.next_back()?.parse().ok()
}
