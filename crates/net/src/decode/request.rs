//! The HTTP source's handlers: what events a request stands for.

use std::borrow::Cow;
use std::collections::BTreeMap;

use hyper::StatusCode;
use millrace_core::event::{Events, Rows};
use millrace_java::{Charset, Malformed};

use super::gathered::Excess;
use super::json::{self, Fault};

const FORM: &str = "application/x-www-form-urlencoded";
/// Jetty's limits.
const LARGEST_FORM_BYTES: usize = 200_000;
const MOST_PARAMETERS: usize = 1000;

#[derive(Clone, Debug)]
pub enum Handler {
    Json,
    /// The body is one event, and the query gives its headers.
    Blob {
        mandatory: Vec<String>,
    },
    /// As `Blob`, but the content type is a header too, and so are the fields of a form.
    MorphlineBlob,
}

pub struct Request<'a> {
    pub query: &'a str,
    pub content_type: Option<&'a str>,
    pub body: &'a [u8],
}

/// The reason quotes nothing of the request.
#[derive(Debug)]
pub struct Refusal {
    pub status: StatusCode,
    pub reason: String,
}

impl Refusal {
    pub(crate) fn new(status: StatusCode, reason: impl Into<String>) -> Self {
        Self { status, reason: reason.into() }
    }

    /// Flume answers 500 to whatever is wrong with a request but its syntax.
    fn unusable(reason: impl Into<String>) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, reason)
    }
}

impl Handler {
    pub fn events(&self, request: &Request<'_>) -> Result<Vec<Events>, Refusal> {
        let (mut headers, mut body) = (BTreeMap::new(), request.body);
        match self {
            Self::Json => return json_events(request),
            Self::Blob { mandatory } => {
                add_parameters(request.query.as_bytes(), Charset::UTF_8, &mut headers)?;
                if let Some(name) = mandatory.iter().find(|name| !headers.contains_key(*name)) {
                    return Err(Refusal::unusable(format!("the query has no parameter `{name}`")));
                }
            }
            Self::MorphlineBlob => {
                add_parameters(request.query.as_bytes(), Charset::UTF_8, &mut headers)?;
                if request.is_of_type(FORM) {
                    let charset = request.charset().and_then(Charset::for_name);
                    let form = std::mem::take(&mut body);
                    add_parameters(form, charset.unwrap_or(Charset::UTF_8), &mut headers)?;
                }
                if let Some(content_type) = request.content_type {
                    headers.entry("Content-Type".to_owned()).or_insert_with(|| content_type.into());
                }
            }
        }
        let mut rows = Rows::default();
        rows.push(headers.iter(), body);
        Ok(rows.finish())
    }
}

impl Request<'_> {
    fn is_of_type(&self, media_type: &str) -> bool {
        let own = self.content_type.and_then(|text| text.split(';').next());
        own.is_some_and(|own| own.trim().eq_ignore_ascii_case(media_type))
    }

    fn charset(&self) -> Option<&str> {
        let mut parameters = self.content_type?.split(';').filter_map(|part| part.split_once('='));
        let (_, name) = parameters.find(|(name, _)| name.trim().eq_ignore_ascii_case("charset"))?;
        Some(name.trim().trim_matches('"'))
    }
}

/// A name that is given twice keeps its first value.
fn add_parameters(
    encoded: &[u8],
    charset: Charset,
    headers: &mut BTreeMap<String, String>,
) -> Result<(), Refusal> {
    let decode = |part: Option<&[u8]>| {
        let spaced = part.into_iter().flatten().map(|&byte| if byte == b'+' { b' ' } else { byte });
        let raw: Vec<u8> = percent_encoding::percent_decode(&spaced.collect::<Vec<u8>>()).collect();
        let mut text = String::new();
        let decoded = charset.decode(&raw, Malformed::Fail, &mut text);
        decoded
            .map(|()| text)
            .map_err(|_| Refusal::unusable(format!("a parameter is not {charset}")))
    };
    for pair in encoded.split(|byte| *byte == b'&').filter(|pair| !pair.is_empty()) {
        if encoded.len() > LARGEST_FORM_BYTES || headers.len() >= MOST_PARAMETERS {
            return Err(Refusal::unusable(format!(
                "a form may have {MOST_PARAMETERS} fields and {LARGEST_FORM_BYTES} bytes; send a blob under another content type"
            )));
        }
        let mut parts = pair.splitn(2, |byte| *byte == b'=');
        let (name, value) = (decode(parts.next())?, decode(parts.next())?);
        headers.entry(name).or_insert(value);
    }
    Ok(())
}

/// As in Flume, the bodies stay in the charset of the request.
fn json_events(request: &Request<'_>) -> Result<Vec<Events>, Refusal> {
    let (body, name) = (request.body, request.charset().map(str::to_ascii_uppercase));
    let decode = |charset: Charset| {
        let mut text = String::new();
        // Replacing cannot fail.
        let _ = charset.decode(body, Malformed::Replace, &mut text);
        Cow::Owned(text)
    };
    let utf16 = Charset::for_name("UTF-16").unwrap_or(Charset::UTF_8);
    let text = match name.as_deref() {
        None | Some("UTF-8" | "UTF8") => match simdutf8::basic::from_utf8(body) {
            Ok(text) => text.into(),
            Err(_) if name.is_some() || request.is_of_type("application/json") => {
                decode(Charset::UTF_8)
            }
            Err(_) => decode(Charset::ISO_8859_1),
        },
        Some("UTF-16") => decode(utf16),
        Some("UTF-32") => decode_utf32(body).into(),
        Some(_) => return Err(Refusal::unusable("the charset must be UTF-8, UTF-16 or UTF-32")),
    };
    let mut batches = json::events(&text).map_err(|fault| match fault {
        Fault::Null => Refusal::unusable("the array of events, or an event in it, is missing"),
        Fault::TooLarge(Excess(cause)) => {
            Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is refused: {cause}"))
        }
        Fault::Syntax(expected, offset) => Refusal::new(
            StatusCode::BAD_REQUEST,
            format!("the body is not a JSON array of events: expected {expected} at byte {offset}"),
        ),
    })?;
    match name.as_deref() {
        Some("UTF-16") => batches.iter_mut().for_each(|events| events.encode_bodies(utf16)),
        Some("UTF-32") => batches.iter_mut().for_each(encode_utf32),
        _ => {}
    }
    Ok(batches)
}

fn decode_utf32(body: &[u8]) -> String {
    let is_little_endian = body.starts_with(&[0xFF, 0xFE, 0, 0]);
    let read = if is_little_endian { u32::from_le_bytes } else { u32::from_be_bytes };
    let character = |unit: &[u8]| char::from_u32(read(unit.try_into().ok()?));
    body.chunks(4).map(|unit| character(unit).unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
}

fn encode_utf32(events: &mut Events) {
    for row in 0..events.len() {
        let text = events.body_text(row);
        let encoded: Vec<u8> = text.chars().flat_map(|one| u32::from(one).to_be_bytes()).collect();
        events.set_body(row, &encoded);
    }
}
