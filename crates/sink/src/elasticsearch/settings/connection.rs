//! The keys that say where the servers are and how to talk to them.

use std::time::Duration;

use millrace_config::{Key, Secret, Section};
use millrace_tls::ClientSettings;

use crate::elasticsearch::cluster::{Address, Connection, Ports, Version, authorization};

const DEFAULT_TIMEOUT_MILLIS: usize = 60_000;

pub(super) fn configure(sink: &Section<'_>, hosts: &Key<'_>, ports: Ports) -> Option<Connection> {
    configure_with(sink, hosts, ports, |scheme| {
        hosts.parsed("addresses", "", |text| Address::parse_list(text, ports, scheme))
    })
}

/// `addresses` is given the scheme that the other keys imply.
pub(in crate::elasticsearch) fn configure_with(
    sink: &Section<'_>,
    hosts: &Key<'_>,
    ports: Ports,
    addresses: impl FnOnce(&str) -> Option<Vec<Address>>,
) -> Option<Connection> {
    let tls = ClientSettings::configure(sink);
    let addresses = addresses(if tls.is_set() { "https" } else { "http" });
    let authorization = configure_account(sink);
    let timeout = sink
        .key("requestTimeout", "A request fails if it has no answer after this many milliseconds.");
    let timeout = Duration::from_millis(
        timeout.positive(DEFAULT_TIMEOUT_MILLIS).min(u32::MAX as usize) as u64,
    );
    let gzip = sink
        .key("compression", "Requests are compressed with this.")
        .choice(&[("none", false), ("gzip", true)]);
    let pipeline = sink
        .key("pipeline", "Documents pass through this ingest pipeline.")
        .text()
        .map(str::to_owned);
    let version = sink.key(
        "serverVersion",
        "The servers are taken to be this, such as `6.8` or `opensearch-2`, unasked.",
    );
    let version = version.parsed("version", "", Version::parse);

    let addresses = addresses?;
    if let Some(plain) = addresses.iter().find(|address| tls.is_set() && !address.is_encrypted()) {
        hosts.error(
            format!("the `tls` keys cannot apply to {plain}"),
            "write `https://`, or remove those keys",
        );
    }
    if ports == Ports::Transport {
        let moved: Vec<String> =
            addresses.iter().filter(|one| one.is_translated).map(Address::to_string).collect();
        if !moved.is_empty() {
            hosts.differs(format!(
                "Millrace speaks HTTP in place of the transport protocol, to {}",
                moved.join(", ")
            ));
        }
    }
    Some(Connection { addresses, authorization, tls, timeout, gzip, pipeline, version })
}

fn configure_account(sink: &Section<'_>) -> Option<Secret> {
    let name = sink.key("username", "Requests use basic authentication as this user.");
    let password = sink.key("password", "This is the password of `username`.");
    let api_key = sink.key("apiKey", "Requests use this API key, either encoded or as `id:key`.");
    match (name.text(), password.secret(), api_key.secret()) {
        (None, None, None) => return None,
        (Some(name), Some(password), None) => {
            return Some(authorization("Basic", name.as_bytes(), password.expose().as_bytes()));
        }
        (None, None, Some(key)) => match key.expose().split_once(':') {
            Some((id, key)) => return Some(authorization("ApiKey", id.as_bytes(), key.as_bytes())),
            None if key.expose().bytes().all(|byte| byte.is_ascii_graphic()) => {
                return Some(Secret::new(format!("ApiKey {}", key.expose())));
            }
            None => api_key.error(
                format!("`{}` is not an API key", api_key.name()),
                "give its `encoded` form",
            ),
        },
        (_, _, Some(_)) => api_key.error("there is both an API key and a user", "keep one of them"),
        (Some(_), None, None) => {
            name.error(format!("`{}` has no password", name.name()), "add `password`")
        }
        (None, Some(_), None) => {
            password.error(format!("`{}` has no user", password.name()), "add `username`")
        }
    }
    None
}
