//! The spooldir source's tracker: an Avro container whose `file` property names the file in hand,
//! and to which Flume appends one block, holding the new offset, at each commit.
//!
//! Only a block that ends in the container's marker counts. So a torn end yields an earlier offset,
//! which repeats events and loses none.

use millrace_avro::binary::{Input, put_bytes, put_long};
use serde_json::{Value, json};

use crate::Error;

/// The tracker's name inside `trackerDir`.
pub const FILE_NAME: &str = ".flumespool-main.meta";

const MAGIC: &[u8] = b"Obj\x01";
const SCHEMA: &str = concat!(
    r#"{"type":"record","name":"TransferStateFileMeta","#,
    r#""namespace":"org.apache.flume.serialization","#,
    r#""fields":[{"name":"offset","type":"long"}]}"#,
);
/// Flume searches the file for this marker. It is not UTF-8, so no path can contain it.
const MARKER: &[u8; 16] = b"\xffmillrace-spool\xfe";

/// How far the file in hand has been read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tracker {
    /// `spoolDir` as the conf spells it, then the file's name. Flume compares this as text.
    pub file: String,
    /// The offset of the first byte that has not been delivered.
    pub offset: u64,
}

/// Reads a tracker. One with a whole header and no whole block is at offset 0.
pub fn parse(bytes: &[u8]) -> Result<Tracker, Error> {
    let mut input = Input(bytes);
    let (file, marker) = header(&mut input)
        .map_err(|reason| Error::Tracker { offset: bytes.len() - input.0.len(), reason })?;
    let mut offset = 0;
    while let Some(later) = block(&mut input, marker, offset) {
        offset = later;
    }
    Ok(Tracker { file, offset })
}

/// Writes a tracker that Flume can read and append to.
pub fn render(tracker: &Tracker) -> Vec<u8> {
    let mut out = MAGIC.to_vec();
    put_long(&mut out, 2);
    for text in ["avro.schema", SCHEMA, "file", &tracker.file] {
        put_bytes(&mut out, text.as_bytes());
    }
    put_long(&mut out, 0);
    out.extend(MARKER);

    let mut record = Vec::new();
    put_long(&mut record, tracker.offset.try_into().unwrap_or(i64::MAX));
    put_long(&mut out, 1);
    put_bytes(&mut out, &record);
    out.extend(MARKER);
    out
}

/// The tracked file's name and the container's marker.
fn header<'a>(input: &mut Input<'a>) -> Result<(String, &'a [u8]), &'static str> {
    const CUT_SHORT: &str = "the header is cut short";
    if input.take(MAGIC.len()).or(Err(CUT_SHORT))? != MAGIC {
        return Err("the Avro signature is missing");
    }
    let mut properties = Vec::new();
    let read = input.items(|input| {
        properties.push((input.bytes()?, input.bytes()?));
        Ok(())
    });
    read.or(Err(CUT_SHORT))?;
    let marker = input.take(MARKER.len()).or(Err(CUT_SHORT))?;
    let property = |name: &str| {
        let found = properties.iter().find(|(key, _)| *key == name.as_bytes());
        found.map(|(_, value)| *value)
    };
    if property("avro.codec").is_some_and(|codec| codec != b"null") {
        return Err("the header names a compression codec");
    }
    let schema = property("avro.schema").and_then(|text| serde_json::from_slice(text).ok());
    let fields = json!([{"name": "offset", "type": "long"}]);
    if !schema.is_some_and(|schema: Value| schema["fields"] == fields) {
        return Err("the header has another schema");
    }
    let file = property("file").ok_or("the header names no file")?;
    Ok((String::from_utf8_lossy(file).into_owned(), marker))
}

/// The offset after the next block, if that block is whole.
fn block(input: &mut Input<'_>, marker: &[u8], mut offset: u64) -> Option<u64> {
    let count = input.long().ok()?;
    let mut records = Input(input.bytes().ok()?);
    for _ in 0..count {
        offset = records.long().ok()?.try_into().ok()?;
    }
    (records.0.is_empty() && input.take(marker.len()).ok()? == marker).then_some(offset)
}
