//! Where a hop leads.

use std::fmt;

use millrace_config::Section;

#[derive(Clone)]
pub(crate) struct Address {
    pub host: String,
    pub port: u16,
}

impl Address {
    pub fn of_sink(section: &Section<'_>) -> Option<Self> {
        let host = section.key("hostname", "The name or address of the source.").required().text();
        let port = section.key("port", "The source's port.").required();
        let port = port.parsed("port", "", parse_port);
        Some(Self { host: host?.to_owned(), port: port? })
    }

    /// A sink's own address is the host called `h1`.
    pub fn list(section: &Section<'_>, own: Option<Option<Self>>) -> Option<Vec<Self>> {
        let key = section.key("hosts", "Names, each with `hosts.NAME = host:port`.");
        let key = if own.is_some() { key } else { key.required() };
        let read = |name: &str| {
            let key = section.key(&format!("hosts.{name}"), "Write it as `host:port`.");
            match &own {
                Some(own) if name == "h1" && !key.is_set() => own.clone(),
                _ => key.required().parsed("address", "", Self::parse),
            }
        };
        let names = key.list();
        let names = if names.is_empty() && own.is_some() { vec!["h1"] } else { names };
        let hosts: Vec<Option<Self>> = names.into_iter().map(read).collect();
        hosts.into_iter().collect::<Option<Vec<Self>>>().filter(|hosts| !hosts.is_empty())
    }

    fn parse(text: &str) -> Result<Self, &'static str> {
        let (host, port) = text.rsplit_once(':').ok_or("it has no port")?;
        Ok(Self { host: host.trim().to_owned(), port: parse_port(port)? })
    }
}

fn parse_port(text: &str) -> Result<u16, &'static str> {
    text.trim().parse().ok().filter(|port| *port > 0).ok_or("a port is a number from 1 to 65535")
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.host, self.port)
    }
}
