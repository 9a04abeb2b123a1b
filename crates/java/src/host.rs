//! This machine's names, as `InetAddress.getLocalHost()` gives them.
//!
//! The address and the canonical name come from the system resolver, which may block.

use std::net::IpAddr;

/// The name that the kernel has for this machine.
pub fn host_name() -> String {
    hostname::get()
        .map_or_else(|_| "localhost".to_owned(), |name| name.to_string_lossy().into_owned())
}

/// The address that the host name resolves to, IPv4 if there is one.
pub fn host_address() -> Option<String> {
    local_address().map(address_text)
}

/// The name that the host's address resolves back to, or else the address itself.
pub fn canonical_host_name() -> Option<String> {
    local_address().map(name_of_address)
}

/// As `InetAddress.getHostName()`: the address's name, or else the address itself.
pub fn name_of_address(address: IpAddr) -> String {
    // Java trusts a reverse record only if the name leads to the same address again.
    let confirmed = dns_lookup::lookup_addr(&address).ok().filter(|name| {
        name.parse::<IpAddr>().is_err()
            && dns_lookup::lookup_host(name)
                .is_ok_and(|mut found| found.any(|other| other == address))
    });
    confirmed.unwrap_or_else(|| address_text(address))
}

fn local_address() -> Option<IpAddr> {
    dns_lookup::lookup_host(&host_name()).ok()?.min_by_key(IpAddr::is_ipv6)
}

/// Java never shortens a run of zeros to `::`.
pub fn address_text(address: IpAddr) -> String {
    match address {
        IpAddr::V4(address) => address.to_string(),
        IpAddr::V6(address) => address.segments().map(|segment| format!("{segment:x}")).join(":"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_ipv6_address_is_written_in_full() {
        assert_eq!(address_text("fd00::1".parse().unwrap()), "fd00:0:0:0:0:0:0:1");
    }
}
