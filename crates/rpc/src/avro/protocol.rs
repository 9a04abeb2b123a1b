//! Flume's Avro protocol, as a handshake names and describes it.
//!
//! A hash covers a protocol's text with its comments, so it differs between builds that send the
//! same bytes. A peer with an unknown hash is asked for its text, and judged by the layout in it.

use serde_json::Value;

use crate::wire::{Decoded, Malformed};

pub(super) type Hash = [u8; 16];

pub(super) const TEXT: &str = concat!(
    r#"{"protocol":"AvroSourceProtocol","namespace":"org.apache.flume.source.avro","types":["#,
    r#"{"type":"enum","name":"Status","symbols":["OK","FAILED","UNKNOWN"]},"#,
    r#"{"type":"record","name":"AvroFlumeEvent","fields":["#,
    r#"{"name":"headers","type":{"type":"map","values":"string"}},{"name":"body","type":"bytes"}]}],"#,
    r#""messages":{"append":{"request":[{"name":"event","type":"AvroFlumeEvent"}],"response":"Status"},"#,
    r#""appendBatch":{"request":[{"name":"events","type":{"type":"array","items":"AvroFlumeEvent"}}],"#,
    r#""response":"Status"}}}"#,
);
/// The MD5 of [`TEXT`].
pub(super) const HASH: Hash = 0x30da54059df72d9584b867d5202e2069_u128.to_be_bytes();
/// What Flume 1.11 calls the same protocol.
pub(super) const FLUME_HASH: Hash = 0x86aadae2c45474c0fe93ffd0f2350a65_u128.to_be_bytes();

/// The symbols of `HandshakeMatch`: which of the two hashes the server knew.
pub(super) const BOTH: i64 = 0;
pub(super) const CLIENT: i64 = 1;
pub(super) const NONE: i64 = 2;

const LONGEST_TEXT: usize = 64 << 10;

pub(super) fn is_known(hash: &[u8]) -> bool {
    hash == HASH || hash == FLUME_HASH
}

/// Whether a peer with this protocol encodes its calls and replies as Flume does.
pub(super) fn check(text: &[u8]) -> Decoded<()> {
    if text.len() > LONGEST_TEXT {
        return Err(Malformed("the Avro protocol that it describes is longer than 64 KiB"));
    }
    let protocol = serde_json::from_slice(text)
        .map_err(|_| Malformed("the Avro protocol that it describes is not JSON"))?;
    let protocol = Protocol(protocol);
    let verdicts = [
        protocol.message_fits("append", |event| protocol.is_event(event)),
        protocol.message_fits("appendBatch", |array| protocol.is_event(&array["items"])),
    ];
    if verdicts.contains(&Some(true)) && !verdicts.contains(&Some(false)) {
        Ok(())
    } else {
        Err(Malformed("the Avro protocol that it describes is not Flume's AvroSourceProtocol"))
    }
}

struct Protocol(Value);

impl Protocol {
    /// `None` if there is no such message.
    fn message_fits(&self, name: &str, parameter_fits: impl Fn(&Value) -> bool) -> Option<bool> {
        let message = self.0["messages"].get(name)?;
        let takes_events =
            matches!(list(&message["request"]), [only] if parameter_fits(&only["type"]));
        Some(takes_events && self.resolve(&message["response"])["symbols"][0] == "OK")
    }

    fn is_event(&self, schema: &Value) -> bool {
        let [headers, body] = list(&self.resolve(schema)["fields"]) else { return false };
        headers["name"] == "headers"
            && body["name"] == "body"
            && is_bytes(&headers["type"]["values"])
            && is_bytes(&body["type"])
    }

    /// The definition of a schema that is given by name, with or without its namespace.
    fn resolve<'a>(&'a self, schema: &'a Value) -> &'a Value {
        let short = |name: &'a Value| name.as_str().and_then(|name| name.rsplit('.').next());
        let Some(name) = short(schema) else { return schema };
        let mut types = list(&self.0["types"]).iter();
        types.find(|defined| short(&defined["name"]) == Some(name)).unwrap_or(schema)
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A string is encoded as bytes are.
fn is_bytes(schema: &Value) -> bool {
    matches!(schema.get("type").unwrap_or(schema).as_str(), Some("string" | "bytes"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check_with(old: &str, new: &str) -> bool {
        assert!(TEXT.contains(old));
        check(TEXT.replace(old, new).as_bytes()).is_ok()
    }

    #[test]
    fn a_protocol_that_only_reads_differently_is_accepted() {
        assert!(check_with(r#""types""#, r#""doc":"any","types""#));
        assert!(check_with(r#""string""#, r#"{"type":"string","avro.java.string":"String"}"#));
        assert!(check_with(r#""response":""#, r#""response":"org.apache.flume.source.avro."#));
        assert!(check_with(r#""append":"#, r#""other":"#));
    }

    #[test]
    fn a_protocol_that_encodes_differently_is_refused() {
        assert!(!check_with(r#""bytes"}"#, r#""bytes"},{"name":"more","type":"int"}"#));
        assert!(!check_with(r#""bytes""#, r#"["null","bytes"]"#));
        assert!(!check_with(r#""OK","FAILED""#, r#""FAILED","OK""#));
        assert!(!check_with("append", "send"));
        assert!(check("[".repeat(60_000).as_bytes()).is_err());
    }
}
