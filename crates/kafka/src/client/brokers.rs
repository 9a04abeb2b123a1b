//! The brokers to start from.

use std::fmt;

use millrace_config::Section;

const KEY: &str = "kafka.bootstrap.servers";

#[derive(Clone, Default)]
pub struct Brokers(Vec<String>);

impl Brokers {
    /// For a sink or a channel.
    pub fn read(component: &Section<'_>) -> Self {
        let help = "Brokers as `host:port`, separated by commas. Flume 1.6 calls it `brokerList`.";
        let key = component.key(KEY, help).also("brokerList").required();
        key.parsed("addresses", "", Self::parse).unwrap_or_default()
    }

    /// For a source, where Flume can also ask ZooKeeper for them.
    pub fn read_for_source(source: &Section<'_>) -> Self {
        let zookeeper = source.key("zookeeperConnect", "");
        let key = source.key(KEY, "Brokers as `host:port`, separated by commas.");
        if zookeeper.is_set() && !key.is_set() {
            zookeeper.error(
                format!("`{}` names only ZooKeeper, which Millrace does not ask", source.path()),
                format!("add `{} = HOST:9092`, with the address of a broker", key.name()),
            );
            return Self::default();
        }
        key.required().parsed("addresses", "", Self::parse).unwrap_or_default()
    }

    fn parse(text: &str) -> Result<Self, &'static str> {
        let entries = text.split(',').map(str::trim).filter(|entry| !entry.is_empty());
        let addresses: Vec<String> = entries.map(address).collect::<Result<_, _>>()?;
        if addresses.is_empty() { Err("it names no broker") } else { Ok(Self(addresses)) }
    }
}

/// As in Java, a scheme such as `SSL://` is allowed and means nothing.
fn address(entry: &str) -> Result<String, &'static str> {
    let address = entry.split_once("://").map_or(entry, |(_, rest)| rest);
    let is_host = |host: &str| {
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._-%:[]".contains(&byte);
        !host.is_empty() && host.bytes().all(is_allowed)
    };
    match address.rsplit_once(':') {
        Some((host, port)) if is_host(host) && port.parse::<u16>().is_ok() => {
            let is_bare_ipv6 = host.contains(':') && !host.starts_with('[');
            Ok(if is_bare_ipv6 { format!("[{host}]:{port}") } else { address.to_owned() })
        }
        _ => Err("each broker must be written as `host:port`, with commas between them"),
    }
}

impl fmt::Display for Brokers {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.join(","))
    }
}
