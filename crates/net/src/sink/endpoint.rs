//! The server that the HTTP sink posts to. Its path and query may hold a token, so no message does.

use std::fmt;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use hyper::client::conn::http1::{self, SendRequest};
use hyper::header::{ACCEPT, CONTENT_TYPE, HOST, HeaderMap, HeaderValue, USER_AGENT};
use hyper::{Method, Request, StatusCode, Uri};
use hyper_util::rt::TokioIo;
use millrace_config::Section;
use millrace_core::{Error, Result};
use millrace_tls::{ClientSettings, Connector, Stream};
use tokio::time::timeout;

/// A longer answer is not worth reading for the sake of keeping the connection.
const LONGEST_ANSWER_BYTES: usize = 64 << 10;

pub(super) type Link = SendRequest<Full<Bytes>>;

#[derive(Clone)]
pub(super) struct Endpoint {
    url: Url,
    headers: HeaderMap,
    tls: ClientSettings,
    connect_timeout: Duration,
    request_timeout: Duration,
}

#[derive(Clone)]
struct Url {
    is_encrypted: bool,
    has_account: bool,
    host: String,
    port: u16,
    authority: HeaderValue,
    target: Uri,
}

impl Url {
    fn parse(text: &str) -> Result<Self, &'static str> {
        const MALFORMED: &str = "it is not a URL such as http://host:8080/path";
        let uri: Uri = text.parse().map_err(|_| MALFORMED)?;
        let is_encrypted = match uri.scheme_str() {
            Some("http") => false,
            Some("https") => true,
            _ => return Err(MALFORMED),
        };
        let whole = uri.authority().ok_or(MALFORMED)?.as_str();
        let authority = whole.rsplit('@').next().unwrap_or(whole);
        let host = uri.host().filter(|host| !host.is_empty()).ok_or(MALFORMED)?;
        let port = match authority.strip_prefix(host).ok_or(MALFORMED)? {
            "" | ":" if is_encrypted => 443,
            "" | ":" => 80,
            _ => uri.port_u16().ok_or(MALFORMED)?,
        };
        let query = uri.query().map(|query| format!("?{query}")).unwrap_or_default();
        Ok(Self {
            is_encrypted,
            has_account: whole != authority,
            host: host.to_owned(),
            port,
            authority: authority.parse().map_err(|_| MALFORMED)?,
            target: format!("{}{query}", uri.path()).parse().map_err(|_| MALFORMED)?,
        })
    }
}

impl Endpoint {
    pub(super) fn configure(sink: &Section<'_>) -> Option<Self> {
        let key = sink.key("endpoint", "Each event is posted to this URL.").required();
        let url = key.parsed("URL", "", Url::parse);
        let millis = |name, help| {
            Duration::from_millis(sink.key(name, help).positive(5000).min(u32::MAX as usize) as u64)
        };
        let connect_timeout =
            millis("connectTimeout", "Connecting may take this many milliseconds.");
        let request_timeout =
            millis("requestTimeout", "A request may take this many milliseconds.");
        let header =
            |name, help| sink.key(name, help).parsed("text", "text/plain", HeaderValue::from_str);
        let content_type = header("contentTypeHeader", "The `Content-Type` of each request.");
        let accept = header("acceptHeader", "The `Accept` of each request.");
        let tls = ClientSettings::configure(sink);

        let url = url?;
        if tls.is_set() && !url.is_encrypted {
            key.error(
                "the `tls` keys cannot apply to `http://`",
                "write `https://`, or remove those keys",
            );
        }
        if url.has_account {
            key.warn("the account in the URL is not sent, as in Flume", "remove it");
        }
        let proxy = if url.is_encrypted { "https.proxyHost" } else { "http.proxyHost" };
        if sink.environment().property(proxy).is_some() {
            key.warn(format!("-D{proxy} is not used"), "let the agent reach the endpoint directly");
        }
        let agent = HeaderValue::from_static(concat!("Millrace/", env!("CARGO_PKG_VERSION")));
        let headers = [
            (HOST, url.authority.clone()),
            (USER_AGENT, agent),
            (CONTENT_TYPE, content_type?),
            (ACCEPT, accept?),
        ];
        Some(Self {
            url,
            headers: headers.into_iter().collect(),
            tls,
            connect_timeout,
            request_timeout,
        })
    }

    pub(super) fn load_tls(&self) -> Result<Option<Connector>> {
        let loaded = self.url.is_encrypted.then(|| self.tls.load()?.connector());
        loaded.transpose().map_err(|error| Error::Fatal(error.to_string()))
    }

    pub(super) async fn connect(&self, tls: Option<&Connector>) -> Result<Link> {
        let connect = async {
            let socket = crate::connect(&self.url.host, self.url.port).await?;
            let stream = match tls {
                Some(tls) => tls.connect(&self.url.host, socket).await?,
                None => Stream::Left(socket),
            };
            let mut builder = http1::Builder::new();
            let handshake = builder.title_case_headers(true).handshake(TokioIo::new(stream));
            let (link, protocol) = handshake.await.map_err(std::io::Error::other)?;
            tokio::spawn(protocol);
            std::io::Result::Ok(link)
        };
        let connected = timeout(self.connect_timeout, connect).await;
        connected
            .unwrap_or_else(|_| Err(std::io::ErrorKind::TimedOut.into()))
            .map_err(|cause| Error::failed(format!("cannot connect to {self}: {cause}")))
    }

    /// The inner error means that the connection broke.
    pub(super) async fn post(
        &self,
        link: &mut Link,
        body: Bytes,
    ) -> Result<hyper::Result<StatusCode>> {
        let mut request = Request::new(Full::new(body));
        *request.method_mut() = Method::POST;
        *request.uri_mut() = self.url.target.clone();
        *request.headers_mut() = self.headers.clone();
        let exchange = async {
            link.ready().await?;
            link.send_request(request).await
        };
        let response = timeout(self.request_timeout, exchange).await.map_err(|_| {
            Error::failed(format!(
                "{self} gave no answer within {} ms",
                self.request_timeout.as_millis()
            ))
        })?;
        let (head, answer) = match response {
            Ok(response) => response.into_parts(),
            Err(cause) => return Ok(Err(cause)),
        };
        // The status has said it all. An answer that is left unread closes the connection.
        let _ = timeout(self.request_timeout, Limited::new(answer, LONGEST_ANSWER_BYTES).collect())
            .await;
        Ok(Ok(head.status))
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scheme = if self.url.is_encrypted { "https" } else { "http" };
        write!(formatter, "{scheme}://{}:{}", self.url.host, self.url.port)
    }
}
