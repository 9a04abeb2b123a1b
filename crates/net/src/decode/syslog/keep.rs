//! Which fields of a message stay in the body of its event.

use super::Fields;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct KeepFields {
    all: bool,
    priority: bool,
    version: bool,
    timestamp: bool,
    hostname: bool,
}

impl KeepFields {
    /// As in Flume, a field is kept if its name is anywhere in the text.
    pub fn parse(text: &str) -> Self {
        let text = text.to_ascii_lowercase();
        Self {
            all: text == "all" || text == "true",
            priority: text.contains("priority"),
            version: text.contains("version"),
            timestamp: text.contains("timestamp"),
            hostname: text.contains("hostname"),
        }
    }

    /// `None` if the body is the whole message.
    pub(super) fn body<'a>(self, fields: &Fields<'a>, joined: &'a mut Vec<u8>) -> Option<&'a [u8]> {
        let body = match self {
            Self { all: true, .. } => return None,
            _ if self == Self::default() => fields.body,
            _ => {
                joined.clear();
                let version = fields.version.filter(|text| !text.is_empty());
                let parts = [
                    (self.priority, "<", fields.priority, ">"),
                    (self.version && version.is_some(), "", version, " "),
                    (self.timestamp, "", fields.stamp, " "),
                    (self.hostname, "", fields.host, " "),
                ];
                for (_, before, field, after) in parts.into_iter().filter(|(is_kept, ..)| *is_kept)
                {
                    // Flume writes a missing field as Java does.
                    for text in [before, field.unwrap_or("null"), after] {
                        joined.extend_from_slice(text.as_bytes());
                    }
                }
                joined.extend_from_slice(fields.body);
                joined
            }
        };
        Some(body).filter(|body| !body.is_empty())
    }
}
