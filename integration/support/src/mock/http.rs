//! As much of HTTP/1.1 as a bulk client uses.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};

use flate2::read::GzDecoder;

use super::{Document, Reply, bulk};

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub method: String,
    /// The path and the query.
    pub target: String,
    /// By their names in lower case.
    pub headers: BTreeMap<String, String>,
    /// The size of the body once gzip is undone.
    pub body_bytes: usize,
    pub documents: Vec<Document>,
    /// The body of a request that is not a bulk one.
    pub other_body: String,
}

impl Request {
    pub fn is_bulk(&self) -> bool {
        self.method == "POST" && !self.target.contains("/_search")
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }
}

pub(super) fn serve(
    stream: impl Read + Write,
    most_bytes: usize,
    reply: impl Fn(Request) -> Reply,
) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    while let Some(request) = read_request(&mut stream, most_bytes)? {
        let (status, location, body) = match reply(request) {
            Reply::Raw(status, body) => (status, String::new(), body),
            Reply::Redirect(url) => (307, format!("Location: {url}\r\n"), String::new()),
            Reply::Silence => return io::copy(&mut stream, &mut io::sink()).map(drop),
            _ => break,
        };
        let response = format!(
            "HTTP/1.1 {status} Mock\r\n{location}Content-Length: {}\r\n\r\n{body}",
            body.len()
        );
        stream.get_mut().write_all(response.as_bytes())?;
        stream.get_mut().flush()?;
    }
    Ok(())
}

fn read_request(stream: &mut impl BufRead, most_bytes: usize) -> io::Result<Option<Request>> {
    let lines = stream.lines().take_while(|line| !line.as_ref().is_ok_and(String::is_empty));
    let head = lines.collect::<io::Result<Vec<String>>>()?;
    let mut words = head.first().into_iter().flat_map(|line| line.split(' ')).map(str::to_owned);
    let (Some(method), Some(target)) = (words.next(), words.next()) else { return Ok(None) };
    let headers = head[1..].iter().filter_map(|line| line.split_once(": "));
    let headers =
        headers.map(|(name, value)| (name.to_ascii_lowercase(), value.to_owned())).collect();
    let request = Request { method, target, headers, ..Request::default() };

    let length: usize = request.header("content-length").map_or(0, |text| text.parse().unwrap());
    let mut body = vec![0; length.min(most_bytes)];
    stream.read_exact(&mut body)?;
    if length > most_bytes {
        return Ok(None);
    }
    if request.header("content-encoding") == Some("gzip") {
        let packed = std::mem::take(&mut body);
        GzDecoder::new(&packed[..]).read_to_end(&mut body)?;
    }
    if !request.is_bulk() {
        return Ok(Some(Request { other_body: String::from_utf8(body).unwrap(), ..request }));
    }
    Ok(Some(Request { body_bytes: body.len(), documents: bulk::parse(&body), ..request }))
}
