//! The paths of the monitoring port. None of them changes anything.

use std::convert::Infallible;
use std::io;
use std::net::IpAddr;
use std::rc::Rc;

use hyper::http::uri::Authority;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode, header};
use hyper_util::rt::TokioIo;
use millrace_net::listener::{Connection, Service};

use super::status::Status;
use super::watcher::Watcher;
use super::{flume, prometheus};

const PAGE: &str = include_str!("page.html");
const POLICY: &str = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; connect-src 'self'; img-src data:";
const JSON: &str = "application/json;charset=utf-8";
const TEXT: &str = "text/plain;charset=utf-8";
const LONGEST_HEAD: usize = 64 << 10;

pub struct Server {
    pub watcher: Rc<Watcher>,
    pub shows_errors: bool,
}

impl Service for Server {
    async fn serve(&self, connection: &mut Connection) -> io::Result<()> {
        let peer = connection.peer().ip();
        let (stream, allowance) = connection.parts();
        let service = service_fn(|request| {
            std::future::ready(Ok::<_, Infallible>(self.answer(&request, peer)))
        });
        let mut builder = http1::Builder::new();
        builder
            .keep_alive(false)
            .half_close(true)
            .title_case_headers(true)
            .max_buf_size(LONGEST_HEAD);
        // Port checks and browsers connect and say nothing, which is not worth a line in the log.
        let _ = allowance.wait(builder.serve_connection(TokioIo::new(stream), service)).await;
        Ok(())
    }
}

impl Server {
    fn answer<B>(&self, request: &Request<B>, peer: IpAddr) -> Response<String> {
        let status = || Status::new(&self.watcher, self.shows_errors || is_local(request, peer));
        // Flume answers a POST too.
        let is_reading = [Method::GET, Method::HEAD, Method::POST].contains(request.method());
        let (code, kind, body) = match request.uri().path().to_ascii_lowercase().as_str() {
            _ if !is_reading => (StatusCode::FORBIDDEN, TEXT, "Use GET.\n".to_owned()),
            "/" => (StatusCode::OK, "text/html;charset=utf-8", PAGE.to_owned()),
            "/metrics" => (StatusCode::OK, JSON, json(&flume::metrics(&self.watcher.look()))),
            "/prometheus" => (
                StatusCode::OK,
                "text/plain; version=0.0.4; charset=utf-8",
                prometheus::metrics(&self.watcher),
            ),
            "/status" => (StatusCode::OK, JSON, json(&status())),
            "/health" => match status().health {
                health if health.state.is_healthy() => (StatusCode::OK, JSON, json(&health)),
                health => (StatusCode::SERVICE_UNAVAILABLE, JSON, json(&health)),
            },
            _ => (
                StatusCode::NOT_FOUND,
                TEXT,
                "Try /, /metrics, /prometheus or /health.\n".to_owned(),
            ),
        };
        let mut response = Response::new(body);
        *response.status_mut() = code;
        let headers = [
            (header::CONTENT_TYPE, kind),
            (header::CACHE_CONTROL, "no-store"),
            (header::CONTENT_SECURITY_POLICY, POLICY),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        ];
        response
            .headers_mut()
            .extend(headers.map(|(name, text)| (name, header::HeaderValue::from_static(text))));
        response
    }
}

/// A request that a proxy passes on, or that a foreign page makes, comes from this host too.
fn is_local<B>(request: &Request<B>, peer: IpAddr) -> bool {
    let headers = request.headers();
    let asked_for =
        headers.get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let names_this_host =
        asked_for.is_some_and(|authority| match authority.host().trim_matches(['[', ']']) {
            "localhost" => true,
            host => host.parse().is_ok_and(|address: IpAddr| address.is_loopback()),
        });
    let is_forwarded =
        ["forwarded", "x-forwarded-for", "via"].iter().any(|name| headers.contains_key(*name));
    peer.is_loopback() && names_this_host && !is_forwarded
}

fn json(value: &impl serde::Serialize) -> String {
    // Every map here has text for its keys, so this cannot fail.
    serde_json::to_string(value).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_direct_request_from_this_host_is_local() {
        let is_local = |peer: &str, host: &str, other: &str| {
            let request = Request::builder().header("host", host).header(other, "x").body(());
            is_local(&request.unwrap(), peer.parse().unwrap())
        };
        assert!(is_local("127.0.0.1", "localhost:41414", "accept"));
        assert!(is_local("::1", "[::1]:41414", "accept"));
        assert!(!is_local("192.0.2.1", "localhost", "accept"));
        assert!(!is_local("127.0.0.1", "example.com", "accept"));
        assert!(!is_local("127.0.0.1", "localhost", "x-forwarded-for"));
    }
}
