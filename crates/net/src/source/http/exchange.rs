//! One connection's requests and their answers.

use std::io;
use std::pin::{Pin, pin};
use std::task::Poll;

use bytes::Bytes;
use futures_util::future::maybe_done;
use http_body_util::Full;
use hyper::body::{Body, Incoming};
use hyper::header::{CONNECTION, CONTENT_TYPE, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Response, StatusCode};
use hyper_util::rt::TokioIo;
use millrace_core::metrics::Count;
use tokio::sync::{mpsc, oneshot};

use super::Settings;
use crate::decode::request::{Refusal, Request};
use crate::listener::{Allowance, Connection, Intake, Service};

/// A body takes its share of the budget in steps, so announcing a large one claims little.
const FIRST_STEP_BYTES: usize = 2 << 10;
const LARGEST_STEP_BYTES: usize = 64 << 10;

pub(super) struct Http {
    pub(super) intake: Intake,
    pub(super) settings: Settings,
}

impl Service for Http {
    /// Requests are handed out of the library, so that this task knows when it waits for the peer.
    async fn serve(&self, connection: &mut Connection) -> io::Result<()> {
        let peer = connection.peer().ip();
        let (stream, allowance) = connection.parts();
        let (arrivals, mut requests) = mpsc::unbounded_channel();
        let service = service_fn(move |request| {
            let (reply, response) = oneshot::channel();
            let _ = arrivals.send((request, reply));
            response
        });
        let mut builder = http1::Builder::new();
        builder.half_close(true).title_case_headers(true).max_buf_size(self.settings.head_bytes);
        let mut protocol =
            pin!(maybe_done(builder.serve_connection(TokioIo::new(stream), service)));
        loop {
            let next = std::future::poll_fn(|task| match protocol.as_mut().poll(task) {
                Poll::Ready(()) => Poll::Ready(None),
                Poll::Pending => requests.poll_recv(task),
            });
            // HTTP clients expect an idle connection to be closed, so that is no error.
            let Ok(Some(Some((request, reply)))) = allowance.wait(next).await else { break };
            let result = self.take(request, protocol.as_mut(), allowance).await;
            allowance.hold(0);
            if let Err(Refusal { status, reason }) = &result {
                self.intake.context().metrics.add(Count::Failures, 1);
                self.intake
                    .context()
                    .warn(format_args!("answered {} to {peer}: {reason}", status.as_u16()));
            }
            let mut response = respond(result);
            if self.intake.context().stop.is_cancelled() {
                response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
            }
            let _ = reply.send(response);
        }
        // Any other error is a client that has gone away.
        let error = protocol.take_output().and_then(Result::err).filter(hyper::Error::is_parse);
        error.map_or(Ok(()), |cause| Err(io::Error::other(cause)))
    }
}

impl Http {
    async fn take(
        &self,
        request: hyper::Request<Incoming>,
        protocol: Pin<&mut impl Future>,
        allowance: &Allowance,
    ) -> Result<(), Refusal> {
        let (head, body) = request.into_parts();
        let refused = match head.method {
            Method::POST | Method::GET | Method::HEAD => None,
            Method::TRACE | Method::OPTIONS => Some(StatusCode::FORBIDDEN),
            Method::PUT | Method::DELETE => Some(StatusCode::METHOD_NOT_ALLOWED),
            _ => Some(StatusCode::NOT_IMPLEMENTED),
        };
        if let Some(status) = refused {
            return Err(Refusal::new(status, "send events with POST"));
        }
        let body = self.read(body, protocol, allowance).await?;
        let content_type =
            head.headers.get(CONTENT_TYPE).map(|value| String::from_utf8_lossy(value.as_bytes()));
        let query = head.uri.query().unwrap_or_default();
        let request = Request { query, content_type: content_type.as_deref(), body: &body };

        let batches = self.settings.handler.events(&request)?;
        drop(body);
        let put = self.intake.put(batches, allowance).await;
        put.map_err(|cause| unavailable(&format!("{cause}; send the events again later")))
    }

    /// Only `protocol` reads from the peer, so nothing is read ahead while this waits for memory.
    async fn read(
        &self,
        mut incoming: Incoming,
        mut protocol: Pin<&mut impl Future>,
        allowance: &Allowance,
    ) -> Result<Vec<u8>, Refusal> {
        let Settings { most_bytes, cut_at, .. } = self.settings;
        let mut body = Vec::new();
        loop {
            let announced = usize::try_from(incoming.size_hint().lower()).unwrap_or(usize::MAX);
            if body.len().saturating_add(announced) > most_bytes {
                let reason = format!("the body is larger than `maxRequestBytes`, {most_bytes}");
                return Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, reason));
            }
            if let Some(size) = cut_at.filter(|size| body.len() > *size) {
                self.intake.context().metrics.add(Count::SplitEvents, 1);
                self.intake
                    .context()
                    .warn(format_args!("a body is cut at `maxBlobLength`, {size} bytes"));
                body.truncate(size);
                return Ok(body);
            }
            if incoming.is_end_stream() {
                return Ok(body);
            }
            if body.len() >= allowance.held() {
                // A body in chunks announces nothing, and doubles its share instead.
                let step = if announced > 0 { announced } else { body.len() + FIRST_STEP_BYTES };
                allowance.reserve(body.len() + step.min(LARGEST_STEP_BYTES)).await;
            }
            let frame = std::future::poll_fn(|task| {
                let _ = protocol.as_mut().poll(task);
                Pin::new(&mut incoming).poll_frame(task)
            });
            let waited = allowance.wait(frame).await;
            let waited = waited
                .map_err(|cause| Refusal::new(StatusCode::REQUEST_TIMEOUT, cause.to_string()))?;
            let Some(frame) = waited.ok_or_else(|| unavailable("the source is stopping"))? else {
                return Ok(body);
            };
            let frame =
                frame.map_err(|_| Refusal::new(StatusCode::BAD_REQUEST, "the body broke off"))?;
            body.extend_from_slice(frame.data_ref().map_or(&[], |data| data));
        }
    }
}

fn unavailable(reason: &str) -> Refusal {
    Refusal::new(StatusCode::SERVICE_UNAVAILABLE, reason)
}

fn respond(result: Result<(), Refusal>) -> Response<Full<Bytes>> {
    let Err(Refusal { status, reason }) = result else { return Response::default() };
    let mut response = Response::new(Full::from(reason + "\n"));
    *response.status_mut() = status;
    response
        .headers_mut()
        .insert(CONTENT_TYPE, HeaderValue::from_static("text/plain; charset=utf-8"));
    response
}
