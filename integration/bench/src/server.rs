//! An HTTP server that accepts every document as fast as it can, and counts them.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use rustls::{ServerConfig, ServerConnection, StreamOwned};

pub struct Server {
    pub port: u16,
    pub documents: Arc<AtomicU64>,
}

impl Server {
    pub fn start(delay: Duration, tls: Option<Arc<ServerConfig>>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server =
            Self { port: listener.local_addr().unwrap().port(), documents: Arc::default() };
        let documents = Arc::clone(&server.documents);
        std::thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let (tls, documents) = (tls.clone(), Arc::clone(&documents));
                socket.set_nodelay(true).unwrap();
                std::thread::spawn(move || match tls {
                    Some(tls) => serve(
                        StreamOwned::new(ServerConnection::new(tls).unwrap(), socket),
                        delay,
                        &documents,
                    ),
                    None => serve(socket, delay, &documents),
                });
            }
        });
        server
    }
}

/// The head of a request or an answer, in lower case, with its body in `body`.
pub fn read_message(stream: &mut impl BufRead, body: &mut Vec<u8>) -> io::Result<String> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        if stream.read_line(&mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    head.make_ascii_lowercase();
    let length =
        head.lines().find_map(|line| line.strip_prefix("content-length:")?.trim().parse().ok());
    body.resize(length.unwrap_or(0), 0);
    stream.read_exact(body).map(|()| head)
}

fn serve(stream: impl Read + Write, delay: Duration, documents: &AtomicU64) -> io::Result<()> {
    let (mut stream, mut body, mut inflated) = (BufReader::new(stream), Vec::new(), Vec::new());
    loop {
        let head = read_message(&mut stream, &mut body)?;
        let mut lines = &body;
        if head.contains("content-encoding: gzip") {
            inflated.clear();
            flate2::read::GzDecoder::new(&*body).read_to_end(&mut inflated)?;
            lines = &inflated;
        }
        let count = memchr::memchr_iter(b'\n', lines).count() / 2;
        let answer = match head.contains("_bulk") {
            true => format!(
                r#"{{"errors":false,"items":[{}]}}"#,
                r#"{"index":{"status":201}},"#.repeat(count).trim_end_matches(',')
            ),
            false => r#"{"version":{"number":"8.15.0"}}"#.to_owned(),
        };
        std::thread::sleep(delay);
        documents.fetch_add(count as u64, Relaxed);
        let answer = format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{answer}", answer.len());
        stream.get_mut().write_all(answer.as_bytes())?;
    }
}
