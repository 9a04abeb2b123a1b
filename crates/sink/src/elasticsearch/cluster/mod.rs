//! Talking to the servers, and understanding what they say.

mod address;
mod answer;
mod client;
mod hosts;
mod verdict;
mod version;

use std::time::Duration;

use millrace_config::Secret;
use millrace_tls::ClientSettings;

pub(super) use address::{Address, Ports};
pub(super) use answer::{Answer, Fault, Item, describe_refusal};
pub(super) use client::{Failure, Reply};
pub(super) use hosts::{Host, Hosts};
pub(super) use verdict::Verdict;
pub(super) use version::Version;

pub(super) struct Connection {
    pub addresses: Vec<Address>,
    /// The `Authorization` header for addresses that bring no account of their own.
    pub authorization: Option<Secret>,
    pub tls: ClientSettings,
    pub timeout: Duration,
    pub gzip: bool,
    pub pipeline: Option<String>,
    /// If it is set, the servers are not asked.
    pub version: Option<Version>,
}

pub(super) fn authorization(scheme: &str, name: &[u8], password: &[u8]) -> Secret {
    use base64::Engine;
    Secret::new(format!(
        "{scheme} {}",
        base64::prelude::BASE64_STANDARD.encode([name, password].join(&b':'))
    ))
}
