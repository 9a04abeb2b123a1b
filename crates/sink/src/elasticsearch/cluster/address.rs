//! The addresses in a conf. No error here quotes one, since it may hold a password.

use std::fmt;

use elasticsearch::http::Url;
use millrace_config::Secret;
use percent_encoding::percent_decode_str;

/// How to read an address that has no scheme.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ports {
    /// As one for the transport protocol, whose HTTP port is 100 lower.
    Transport,
    Http,
}

#[derive(Clone, Debug)]
pub struct Address {
    /// Without its account.
    pub url: Url,
    pub authorization: Option<Secret>,
    /// The conf named a transport port, or none.
    pub is_translated: bool,
}

impl Address {
    pub fn parse_list(text: &str, ports: Ports, default_scheme: &str) -> Result<Vec<Self>, String> {
        let text: String = text.split_whitespace().collect();
        let parse = |(place, written): (usize, &str)| {
            Self::parse(written, ports, default_scheme)
                .map_err(|cause| format!("address number {}: {cause}", place + 1))
        };
        let addresses: Vec<Self> = text
            .split(',')
            .filter(|written| !written.is_empty())
            .enumerate()
            .map(parse)
            .collect::<Result<_, _>>()?;
        if addresses.is_empty() { Err("it names no host".to_owned()) } else { Ok(addresses) }
    }

    fn parse(written: &str, ports: Ports, default_scheme: &str) -> Result<Self, String> {
        let (scheme, rest) = written
            .split_once("://")
            .map_or((None, written), |(scheme, rest)| (Some(scheme), rest));
        // A URL parser would take a password with a `/` in it for a host and a path.
        let (account, place) =
            rest.rsplit_once('@').map_or((None, rest), |(account, place)| (Some(account), place));
        let mut url = Url::parse(&format!("{}://{place}", scheme.unwrap_or(default_scheme)))
            .map_err(|e| e.to_string())?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err("the scheme is neither http nor https".to_owned());
        }
        if url.query().is_some() || url.fragment().is_some() {
            return Err("it has a `?` or a `#`".to_owned());
        }
        let http_port = match written_port(place) {
            _ if scheme.is_some() || ports == Ports::Http => None,
            None => Some(9200),
            Some(port) => (9300..=9399).contains(&port).then(|| port - 100),
        };
        if http_port.is_some() {
            url.set_port(http_port).map_err(|()| "it has no host")?;
        }
        Ok(Self {
            url,
            authorization: account.map(basic_authorization),
            is_translated: http_port.is_some(),
        })
    }

    pub fn is_encrypted(&self) -> bool {
        self.url.scheme() == "https"
    }
}

/// A parsed URL forgets a port that is its scheme's default.
fn written_port(place: &str) -> Option<u16> {
    place.split('/').next()?.rsplit_once(':')?.1.parse().ok()
}

fn basic_authorization(account: &str) -> Secret {
    let (name, password) = account.split_once(':').unwrap_or((account, ""));
    let decode = |text| percent_decode_str(text).collect::<Vec<u8>>();
    super::authorization("Basic", &decode(name), &decode(password))
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.url.as_str().trim_end_matches('/'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn urls(text: &str, ports: Ports) -> String {
        Address::parse_list(text, ports, "http")
            .unwrap()
            .iter()
            .map(Address::to_string)
            .collect::<Vec<_>>()
            .join(" ")
    }

    #[test]
    fn transport_ports_mean_their_http_ports() {
        assert_eq!(
            urls("a, b : 9301,c:9200,d:80,[::1],http://e:9300,https://f/es/,", Ports::Transport),
            "http://a:9200 http://b:9201 http://c:9200 http://d http://[::1]:9200 http://e:9300 https://f/es"
        );
        assert_eq!(urls("a,b:9300", Ports::Http), "http://a http://b:9300");
    }

    #[test]
    fn an_account_is_taken_out_and_never_shown() {
        let addresses =
            Address::parse_list("https://ann:12/p%40ss@a:9200", Ports::Http, "http").unwrap();
        assert_eq!(addresses[0].to_string(), "https://a:9200");
        assert_eq!(addresses[0].authorization.as_ref().unwrap().expose(), "Basic YW5uOjEyL3BAc3M=");
        assert!(!format!("{addresses:?}").contains("YW5u"));
        for bad in ["ann:hunter2@a:port", "ann:hunter2,@a", "hunter2://a", "a?token=hunter2", ","] {
            assert!(
                !Address::parse_list(bad, Ports::Http, "http").unwrap_err().contains("hunter2")
            );
        }
    }
}
