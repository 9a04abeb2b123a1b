//! Stores that `keytool` and `openssl` make, and handshakes between the ends that load them.

mod formats;
mod handshakes;
