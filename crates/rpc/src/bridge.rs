//! Puts TLS inside another stream.
//!
//! With `ssl` and deflate together, Flume 1.9 deflates and then encrypts, and Flume 1.11 encrypts
//! and then deflates. A handshake takes only a socket, so it gets one end of a local pair.

use std::io;
use std::os::fd::OwnedFd;

use tokio::io::copy_bidirectional_with_sizes;
use tokio::net::{TcpStream, UnixStream};

use crate::Io;

const BUFFER_BYTES: usize = 4 << 10;

/// A socket that stands for `outer` while the future runs.
pub(crate) fn socket_for(
    mut outer: impl Io,
) -> io::Result<(TcpStream, impl Future<Output = io::Result<()>>)> {
    let (near, mut far) = UnixStream::pair()?;
    let near = TcpStream::from_std(OwnedFd::from(near.into_std()?).into())?;
    let pump = async move {
        copy_bidirectional_with_sizes(&mut outer, &mut far, BUFFER_BYTES, BUFFER_BYTES).await?;
        Ok(())
    };
    Ok((near, pump))
}
