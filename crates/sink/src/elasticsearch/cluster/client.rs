//! HTTP to one server.

use std::error::Error as _;
use std::io::Write;
use std::time::Duration;

use bytes::Bytes;
use elasticsearch::auth::ClientCertificate;
use elasticsearch::cert::{Certificate, CertificateValidation};
use elasticsearch::http::Method;
use elasticsearch::http::headers::{HeaderMap, HeaderValue};
use elasticsearch::http::transport::{SingleNodeConnectionPool, Transport, TransportBuilder};
use flate2::Compression;
use flate2::write::GzEncoder;
use millrace_core::{Error, Result};
use millrace_tls::Trust;
use reqwest::header::{ACCEPT_ENCODING, AUTHORIZATION, CONTENT_ENCODING, CONTENT_TYPE};

use super::{Address, Connection};

/// Without `status`, accepted items would vanish from the answer and the others would shift.
const FILTER_PATH: &str = "errors,error,items.*.status,items.*.error";

pub struct Reply {
    pub status: u16,
    pub body: Bytes,
}

pub enum Failure {
    /// Nothing was sent.
    Unreachable(String),
    /// The server hung up or went silent, and the size of the request may be why.
    Interrupted(String),
}

pub struct Client {
    transport: Transport,
    bulk_path: String,
    timeout: Duration,
    gzip: bool,
}

impl Client {
    pub fn open(
        address: &Address,
        connection: &Connection,
        tls: Option<&millrace_tls::Client>,
    ) -> Result<Self> {
        let refuse = |cause: &dyn std::fmt::Display| {
            Error::Fatal(format!("cannot set up a client for {address}: {cause}"))
        };
        let mut builder = TransportBuilder::new(SingleNodeConnectionPool::new(address.url.clone()))
            .disable_proxy()
            .enable_meta_header(false)
            // Answers are small, and inflating them would cost more than it saves.
            .header(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        if let Some(secret) = address.authorization.as_ref().or(connection.authorization.as_ref()) {
            let mut value =
                HeaderValue::from_str(secret.expose()).map_err(|cause| refuse(&cause))?;
            value.set_sensitive(true);
            builder = builder.header(AUTHORIZATION, value);
        }
        if let Some(tls) = tls.filter(|_| address.is_encrypted()) {
            builder =
                builder.cert_validation(validation(&tls.trust).map_err(|cause| refuse(&cause))?);
            if let Some(identity) = &tls.identity {
                builder = builder.auth(ClientCertificate::Pem(identity.to_pem()).into());
            }
        }
        let transport = builder.build().map_err(|cause| refuse(&cause))?;
        Ok(Self {
            transport,
            bulk_path: bulk_path(connection),
            timeout: connection.timeout,
            gzip: connection.gzip,
        })
    }

    pub async fn greet(&self) -> Result<Reply, Failure> {
        self.send(Method::Get, "", HeaderMap::new(), None).await
    }

    pub async fn bulk(&self, mut body: Bytes) -> Result<Reply, Failure> {
        let mut headers = HeaderMap::with_capacity(2);
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/x-ndjson"));
        if self.gzip {
            // The library's own gzip uses a level that is several times slower.
            let mut encoder =
                GzEncoder::new(Vec::with_capacity(body.len() / 4), Compression::fast());
            let packed = encoder.write_all(&body).and_then(|()| encoder.finish());
            body = packed.map_err(|cause| Failure::Unreachable(cause.to_string()))?.into();
            headers.insert(CONTENT_ENCODING, HeaderValue::from_static("gzip"));
        }
        self.send(Method::Post, &self.bulk_path, headers, Some(body)).await
    }

    pub async fn send(
        &self,
        method: Method,
        path: &str,
        headers: HeaderMap,
        body: Option<Bytes>,
    ) -> Result<Reply, Failure> {
        let exchange = async {
            let response =
                self.transport.send(method, path, headers, None::<&()>, body, None).await?;
            Ok(Reply { status: response.status_code().as_u16(), body: response.bytes().await? })
        };
        match tokio::time::timeout(self.timeout, exchange).await {
            Ok(result) => result.map_err(|error| Failure::new(&error)),
            Err(_) => Err(Failure::Interrupted(format!(
                "no answer within {} ms",
                self.timeout.as_millis()
            ))),
        }
    }
}

fn validation(trust: &Trust) -> Result<CertificateValidation, elasticsearch::Error> {
    let Trust::Anchors(anchors) = trust else { return Ok(CertificateValidation::None) };
    let Some((first, others)) = anchors.split_first() else {
        return Ok(CertificateValidation::Default);
    };
    let mut all = Certificate::from_der(first)?;
    for anchor in others {
        all.append(Certificate::from_der(anchor)?);
    }
    Ok(CertificateValidation::Full(all))
}

fn bulk_path(connection: &Connection) -> String {
    // The server must give up on a missing shard before this end gives up on the server, or
    // each retry would repeat the items that other shards had taken.
    let mut path = format!(
        "_bulk?filter_path={FILTER_PATH}&timeout={}ms",
        connection.timeout.as_millis().div_ceil(2)
    );
    if let Some(pipeline) = &connection.pipeline {
        path.push_str("&pipeline=");
        path.extend(percent_encoding::utf8_percent_encode(
            pipeline,
            percent_encoding::NON_ALPHANUMERIC,
        ));
    }
    path
}

impl Failure {
    /// Only the innermost cause says anything, and the outer ones quote the URL.
    fn new(error: &elasticsearch::Error) -> Self {
        let causes = || std::iter::successors(error.source(), |cause| (*cause).source());
        let cause = causes().last().map_or_else(|| error.to_string(), ToString::to_string);
        let never_connected =
            causes().filter_map(|cause| cause.downcast_ref()).any(reqwest::Error::is_connect);
        if never_connected { Self::Unreachable(cause) } else { Self::Interrupted(cause) }
    }

    pub fn into_cause(self) -> String {
        let (Self::Unreachable(cause) | Self::Interrupted(cause)) = self;
        cause
    }
}
