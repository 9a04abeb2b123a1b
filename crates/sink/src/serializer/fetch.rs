//! Reading a schema from its URL. Messages never show the URL's query or password.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::Path;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use millrace_config::Section;
use millrace_core::{At, Error, Result};
use reqwest::{StatusCode, Url};

pub const LARGEST_SCHEMA_BYTES: usize = 1 << 20;
const TIMEOUT: Duration = Duration::from_secs(30);

/// The text, which may be cut off once it is too large, or why another try will not bring it.
pub type Fetched = Result<Vec<u8>, String>;

/// What reads `hdfs:` URLs for a sink that can.
pub trait Cluster {
    fn read_schema<'a>(&'a self, url: &'a str) -> LocalBoxFuture<'a, Result<Fetched>>;
}

#[derive(Clone)]
pub(super) struct Sources {
    pub fallback: Option<String>,
    /// Senders set headers, and must not get to aim the agent's requests.
    trusted: Vec<Url>,
}

impl Sources {
    pub fn configure(section: &Section<'_>) -> Self {
        let fallback = section
            .key("schemaURL", "The schema of events whose headers name none is read from here.")
            .parsed("URL", "", |text| Url::parse(text).map(|_| text.to_owned()));
        let listed = section.key(
            "trustedSchemaURLs",
            "A header's `http` or `https` schema URL must start with one of these, unless the conf has it as `schemaURL` or in a static interceptor.",
        );
        let agent = section.agent();
        let stamped = (agent.key_names().into_iter())
            .filter(|name| name.contains(".interceptors.") && name.ends_with(".value"))
            .filter_map(|name| agent.peek(name));
        let listed_urls = listed.list();
        if listed_urls.iter().any(|url| Url::parse(url).is_err()) {
            listed.error(
                format!("`{}` holds something that is not a URL", listed.name()),
                "write URLs such as `https://schemas.example.com/avro/`, with spaces between them",
            );
        }
        let named = listed_urls.into_iter().chain(stamped).chain(fallback.as_deref());
        Self { trusted: named.filter_map(|url| Url::parse(url).ok()).collect(), fallback }
    }

    pub async fn fetch(&self, text: &str, cluster: Option<&dyn Cluster>) -> Result<Fetched> {
        let Ok(url) = Url::parse(text) else { return Ok(Err("it is not a URL".to_owned())) };
        let is_trusted =
            |known: &Url| known.origin() == url.origin() && url.path().starts_with(known.path());
        match (url.scheme(), cluster) {
            ("file", _) => match url.to_file_path() {
                Ok(path) => read_file(&path),
                Err(()) => Ok(Err("a file: URL must start with file:///".to_owned())),
            },
            ("http" | "https", _) if self.trusted.iter().any(is_trusted) => download(url).await,
            ("http" | "https", _) => Ok(Err(format!(
                "the conf does not name {}; add it to `serializer.trustedSchemaURLs`",
                shown(&url)
            ))),
            ("hdfs", Some(cluster)) => cluster.read_schema(text.trim()).await,
            _ => {
                Ok(Err("it must be a file:, http: or https: URL, or hdfs: in the HDFS sink".into()))
            }
        }
    }
}

fn shown(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

fn read_file(path: &Path) -> Result<Fetched> {
    // Opening a pipe would wait for ever.
    if !path.is_file() {
        return Ok(Err(format!("there is no file {path:?}")));
    }
    let mut text = Vec::new();
    let most = LARGEST_SCHEMA_BYTES as u64 + 1;
    match File::open(path).and_then(|file| file.take(most).read_to_end(&mut text)) {
        Err(cause) if cause.kind() == ErrorKind::PermissionDenied => {
            Ok(Err(format!("cannot read {path:?}: {cause}")))
        }
        result => result.map(|_| Ok(text)).at("read the schema", path),
    }
}

async fn download(url: Url) -> Result<Fetched> {
    let place = shown(&url);
    let failed = |cause: reqwest::Error| {
        let cause = cause.without_url();
        let chain = std::iter::successors(Some(&cause as &dyn std::error::Error), |c| c.source());
        let deepest = chain.last().map(ToString::to_string).unwrap_or_default();
        Error::failed(format_args!("cannot fetch the schema {place}: {deepest}"))
    };
    let client = reqwest::Client::builder().no_proxy().timeout(TIMEOUT).build().map_err(failed)?;
    let response = client.get(url).send().await.map_err(failed)?;
    if matches!(response.status(), StatusCode::NOT_FOUND | StatusCode::GONE) {
        return Ok(Err(format!("there is no {place}")));
    }
    let (mut response, mut text) = (response.error_for_status().map_err(failed)?, Vec::new());
    while text.len() <= LARGEST_SCHEMA_BYTES
        && let Some(chunk) = response.chunk().await.map_err(failed)?
    {
        text.extend_from_slice(&chunk);
    }
    Ok(Ok(text))
}
