//! The bulk protocol, as each version speaks it.

use serde_json::{Value, json};

use super::Reply;

#[derive(Clone, Debug)]
pub struct Document {
    /// `index` or `create`.
    pub operation: String,
    /// `_index`, `_type`, `_id` and the like.
    pub action: Value,
    pub source: Value,
}

impl Document {
    pub fn index(&self) -> &str {
        self.action["_index"].as_str().unwrap_or_default()
    }

    /// The event's body under any of Flume's layouts, or nothing if it was embedded as JSON.
    pub fn body(&self) -> &str {
        self.source["@message"].as_str().or(self.source["body"].as_str()).unwrap_or_default()
    }
}

#[derive(Clone, Debug)]
pub struct ItemError {
    pub status: u16,
    /// Such as `mapper_parsing_exception`.
    pub kind: &'static str,
    pub reason: &'static str,
}

impl ItemError {
    pub const fn new(status: u16, kind: &'static str) -> Self {
        Self { status, kind, reason: "refused by the mock" }
    }

    /// This error as the answer to a whole request.
    pub fn for_request(&self) -> Reply {
        Reply::Raw(self.status, self.to_json(8).to_string())
    }

    fn to_json(&self, major: u32) -> Value {
        let capitalize = |word: &str| word[..1].to_uppercase() + &word[1..];
        let error = match major {
            1 => json!(format!(
                "{}[{}]",
                self.kind.split('_').map(capitalize).collect::<String>(),
                self.reason
            )),
            _ => json!({ "type": self.kind, "reason": self.reason }),
        };
        json!({ "status": self.status, "error": error })
    }
}

pub(super) fn parse(body: &[u8]) -> Vec<Document> {
    assert!(body.is_empty() || body.ends_with(b"\n"), "a bulk request ends with a line feed");
    let parse =
        |line| serde_json::from_slice::<Value>(line).expect("each line of a bulk request is JSON");
    let mut lines = body.split_inclusive(|byte| *byte == b'\n').map(parse);
    let mut documents = Vec::new();
    while let Some(Value::Object(line)) = lines.next() {
        let (operation, action) = line.into_iter().next().expect("an action names its operation");
        documents.push(Document {
            operation,
            action,
            source: lines.next().expect("a source follows each action"),
        });
    }
    documents
}

pub(super) fn greeting(version: &str) -> Reply {
    let version = match version.strip_prefix("opensearch-") {
        Some(number) => json!({ "distribution": "opensearch", "number": number }),
        None => json!({ "number": version }),
    };
    Reply::Raw(200, json!({ "version": version }).to_string())
}

/// The version of Elasticsearch whose rules apply.
fn major(version: &str) -> u32 {
    match version.split('.').next().unwrap() {
        "opensearch-1" => 7,
        "opensearch-2" | "opensearch-3" => 8,
        number => number.parse().unwrap(),
    }
}

fn spoils_request(major: u32, document: &Document) -> Option<ItemError> {
    let has = |name| document.action.get(name).is_some();
    let (kind, reason) = match major {
        8.. if has("_type") => (
            "illegal_argument_exception",
            "Action/metadata line [1] contains an unknown parameter [_type]",
        ),
        5.. if has("_ttl") => (
            "illegal_argument_exception",
            "Action/metadata line [1] contains an unknown parameter [_ttl]",
        ),
        ..=6 if !has("_type") => {
            ("action_request_validation_exception", "Validation Failed: 1: type is missing;")
        }
        _ => return None,
    };
    Some(ItemError { status: 400, kind, reason })
}

pub(super) fn answer(
    version: &str,
    sent: &[Document],
    errors: &[Option<ItemError>],
    stored: &mut Vec<Document>,
) -> Reply {
    let major = major(version);
    if let Some(error) = sent.iter().find_map(|document| spoils_request(major, document)) {
        return error.for_request();
    }
    let (mut items, mut has_errors) = (Vec::new(), false);
    for (place, document) in sent.iter().enumerate() {
        let has_id = document.action.get("_id").is_some();
        let exists = document.operation == "create"
            && has_id
            && stored.iter().any(|other| other.action == document.action);
        let conflict = exists.then_some(ItemError::new(409, "version_conflict_engine_exception"));
        let error = errors.get(place).cloned().flatten().or(conflict);
        has_errors |= error.is_some();
        if error.is_none() {
            stored.push(document.clone());
        }
        let operation = if major <= 2 && !has_id { "create" } else { &document.operation };
        items.push(json!({ operation: error.map_or(json!({ "status": 201 }), |error| error.to_json(major)) }));
    }
    Reply::Raw(200, json!({ "errors": has_errors, "items": items }).to_string())
}
