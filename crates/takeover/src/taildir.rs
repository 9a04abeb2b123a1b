//! The taildir source's position file: a JSON array with one object for each followed file.
//!
//! What is rendered has no other keys, because Flume fails on one, and is ASCII, because Flume
//! reads the file in the JVM's default charset.

use serde::{Deserialize, Serialize};

use crate::Error;

/// How far one file has been read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    #[serde(with = "java_long")]
    pub inode: u64,
    /// The offset of the first byte that has not been delivered.
    pub pos: u64,
    pub file: String,
}

/// Reads a position file. An empty one, as Flume writes when it follows no file, has no entries.
///
/// Bytes of a path that are not UTF-8 become U+FFFD; the inode still identifies the file.
pub fn parse(bytes: &[u8]) -> Result<Vec<Entry>, Error> {
    if bytes.trim_ascii().is_empty() {
        return Ok(Vec::new());
    }
    serde_json::from_str(&String::from_utf8_lossy(bytes))
        .map_err(|cause| Error::PositionFile { cause })
}

/// Writes a position file that Flume can read.
pub fn render(entries: &[Entry]) -> Vec<u8> {
    let json = serde_json::to_string(entries).expect("numbers and strings always serialize");
    let mut ascii = Vec::with_capacity(json.len());
    for unit in json.encode_utf16() {
        match unit {
            ..0x80 => ascii.push(unit as u8),
            _ => ascii.extend(format!("\\u{unit:04x}").bytes()),
        }
    }
    ascii
}

/// Java has no unsigned numbers, so an inode with its top bit set is written as negative.
mod java_long {
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(value: &u64, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_i64(value.cast_signed())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
        i64::deserialize(deserializer).map(i64::cast_unsigned)
    }
}
