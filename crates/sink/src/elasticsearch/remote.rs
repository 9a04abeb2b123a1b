//! One server, reached as the sink reaches it, for tools that read what the sink has written.

use bytes::Bytes;
use elasticsearch::http::Method;
use elasticsearch::http::headers::{CONTENT_TYPE, HeaderMap, HeaderValue};
use millrace_config::{Diagnostic, Environment, Properties, Reader};

use super::cluster::{Address, Failure, Hosts, Ports, Version, describe_refusal};
use super::settings::connection;

/// No error of its methods holds a credential.
pub struct Remote {
    hosts: Hosts,
    stated_version: Option<Version>,
}

impl Remote {
    /// `keys` are the sink's keys for accounts, TLS and time-outs, without a prefix.
    pub fn open(url: &str, keys: &Properties, environment: &Environment) -> Result<Self, String> {
        let addresses = Address::parse_list(url, Ports::Http, "http")?;
        let reader = Reader::new(keys, environment);
        let section = reader.section("");
        let hosts = section.key("hostNames", "");
        let connection =
            connection::configure_with(&section, &hosts, Ports::Http, |_| Some(addresses));
        let errors = reader.finish("").into_iter().filter(Diagnostic::is_error);
        let errors: Vec<String> = errors.map(|error| error.brief()).collect();
        let connection = connection.filter(|_| errors.is_empty()).ok_or(errors.join("\n"))?;
        let hosts = Hosts::open(&connection).map_err(|error| error.to_string())?;
        Ok(Self { hosts, stated_version: connection.version })
    }

    /// False too if the account may not ask and `serverVersion` does not say.
    pub async fn is_elasticsearch_1(&self) -> Result<bool, String> {
        let version = match self.stated_version {
            Some(version) => Some(version),
            None => {
                let reply = self.hosts.next().client.greet().await.map_err(Failure::into_cause)?;
                Version::from_greeting(&reply.body)
            }
        };
        Ok(matches!(version, Some(Version::Elasticsearch(..=1))))
    }

    pub async fn get(&self, path: &str) -> Result<Bytes, String> {
        self.send(Method::Get, path, None).await
    }

    pub async fn post(&self, path: &str, body: String) -> Result<Bytes, String> {
        self.send(Method::Post, path, Some(body.into())).await
    }

    pub async fn delete(&self, path: &str, body: String) -> Result<Bytes, String> {
        self.send(Method::Delete, path, Some(body.into())).await
    }

    async fn send(&self, method: Method, path: &str, body: Option<Bytes>) -> Result<Bytes, String> {
        let json = (CONTENT_TYPE, HeaderValue::from_static("application/json"));
        let sent = self.hosts.next().client.send(method, path, HeaderMap::from_iter([json]), body);
        let reply = sent.await.map_err(Failure::into_cause)?;
        if reply.status == 200 { Ok(reply.body) } else { Err(describe_refusal(&reply)) }
    }
}
