//! Which server this is, and what it takes.

use std::fmt;

use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    Elasticsearch(u32),
    /// It forked from Elasticsearch 7, and numbers its versions from 1 again.
    OpenSearch(u32),
}

impl Version {
    pub const NEWEST: Self = Self::Elasticsearch(9);

    /// Such as `6`, `8.15.0` or `opensearch-2`.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let start = text.find(|c: char| c.is_ascii_digit()).unwrap_or(text.len());
        let (product, number) = text.split_at(start);
        Self::new(product.trim_end_matches(['-', ' ']), number)
            .ok_or("it is not such as `6.8` or `opensearch-2`")
    }

    /// From the answer to `GET /`.
    pub fn from_greeting(body: &[u8]) -> Option<Self> {
        #[derive(Deserialize)]
        struct Greeting {
            version: Details,
        }
        #[derive(Deserialize)]
        struct Details {
            number: String,
            distribution: Option<String>,
        }
        let Greeting { version } = serde_json::from_slice(body).ok()?;
        Self::new(
            version.distribution.as_deref().filter(|name| *name == "opensearch").unwrap_or(""),
            &version.number,
        )
    }

    fn new(product: &str, number: &str) -> Option<Self> {
        let major = number.split('.').next()?.parse().ok()?;
        match product.to_ascii_lowercase().as_str() {
            "" | "elasticsearch" => Some(Self::Elasticsearch(major)),
            "opensearch" => Some(Self::OpenSearch(major)),
            _ => None,
        }
    }

    /// Version 7 still reads a type, but a request without one suits every index it has.
    pub fn takes_types(self) -> bool {
        matches!(self, Self::Elasticsearch(..=6))
    }

    pub fn takes_ttl(self) -> bool {
        matches!(self, Self::Elasticsearch(..=2))
    }

    pub fn has_pipelines(self) -> bool {
        !matches!(self, Self::Elasticsearch(..=2))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Elasticsearch(major) => write!(formatter, "Elasticsearch {major}"),
            Self::OpenSearch(major) => write!(formatter, "OpenSearch {major}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn opensearch_2_is_not_elasticsearch_2() {
        let greeting = br#"{"version":{"distribution":"opensearch","number":"2.19.1"}}"#;
        assert_eq!(Version::from_greeting(greeting), Some(Version::OpenSearch(2)));
        assert_eq!(Version::parse("OpenSearch-2.19"), Ok(Version::OpenSearch(2)));
        assert_eq!(Version::parse("2.4.6"), Ok(Version::Elasticsearch(2)));
        assert!(Version::parse("latest").is_err() && Version::from_greeting(b"<html>").is_none());
    }
}
