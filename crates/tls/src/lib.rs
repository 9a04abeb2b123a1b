//! The one TLS set-up.
//!
//! Settings come from a conf without opening a file. Loading them, at start, gives certificates
//! and keys in DER, whatever form they were stored in.

mod client;
mod global;
mod hop;
mod identity;
mod policy;
mod server;
mod store;
mod stream;
mod verifier;

use std::path::{Path, PathBuf};

pub use client::{Client, ClientSettings, Trust};
pub use global::{Global, KEYSTORE, TRUSTSTORE};
pub use hop::HopSettings;
pub use identity::Identity;
pub use server::ServerSettings;
pub use store::{Store, certificates_to_pem};
pub use stream::{Acceptor, Connector, Io, Stream};

/// The cryptography under every connection.
#[allow(
    deprecated,
    reason = "ring has no post-quantum key exchange, but it is the one that `elasticsearch` uses"
)]
pub fn provider() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// It names the file, and never quotes what is in it.
#[derive(Debug, thiserror::Error)]
#[error("cannot use {} for TLS: {cause}", path.display())]
pub struct Error {
    path: PathBuf,
    cause: String,
}

impl Error {
    fn new(path: &Path, cause: impl ToString) -> Self {
        Self { path: path.to_owned(), cause: cause.to_string() }
    }
}
