//! Reading the answer to a bulk request.

use std::fmt;

use serde::Deserialize;
use serde_json::Value;

use super::Reply;

const LONGEST_REASON: usize = 1000;

/// Words in the reason for a 400, and the setting that is then at fault for every event alike.
const SETTINGS_AT_FAULT: [(&str, &str); 8] = [
    ("unknown parameter [_type]", "serverVersion"),
    ("unknown parameter [_ttl]", "serverVersion"),
    ("type is missing", "serverVersion"),
    ("pipeline with id [", "pipeline"),
    ("unrecognized parameter", "hostNames"),
    ("no handler found", "hostNames"),
    ("sent to https port", "hostNames"),
    ("speaking plain http", "hostNames"),
];
/// These reasons quote an id or an index's name, which may hold any of the words above.
const QUOTING_AN_EVENT: [&str; 2] =
    ["is too long, must be no longer than", "invalid dynamic name expression"];

#[derive(Debug, PartialEq, Eq)]
pub enum Answer {
    AllAccepted,
    /// One for each item that was sent.
    Items(Vec<Item>),
    /// Fewer items might be taken.
    TooLarge,
    /// Some item spoils the whole request.
    Spoiled(Fault),
    /// Nothing is known to be delivered, and the events are not to blame.
    Failed(String),
}

#[derive(Debug, PartialEq, Eq)]
pub struct Item {
    pub status: u16,
    pub fault: Option<Fault>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// Such as `mapper_parsing_exception`.
    pub kind: String,
    pub reason: String,
}

impl Answer {
    pub fn read(reply: &Reply, sent_items: usize) -> Self {
        match reply.status {
            200 if is_all_created(&reply.body, sent_items) => Self::AllAccepted,
            200 => match read_items(&reply.body) {
                Some(items) if items.len() == sent_items => Self::Items(items),
                Some(items) => {
                    Self::Failed(format!("it answered for {} of {sent_items} events", items.len()))
                }
                None => Self::Failed("its answer is not one to a bulk request".to_owned()),
            },
            413 => Self::TooLarge,
            400 => match setting_at_fault(&reply.body) {
                Some(key) => Self::Failed(format!("{}; check `{key}`", describe_refusal(reply))),
                None => Self::Spoiled(
                    Fault::of_request(&reply.body).unwrap_or_else(|| Fault::of_status(400)),
                ),
            },
            _ => Self::Failed(describe_refusal(reply)),
        }
    }
}

/// The usual answer is one item over and over, which a single shifted comparison proves.
fn is_all_created(body: &[u8], count: usize) -> bool {
    const START: &[u8] = br#""errors":false,"items":["#;
    const ITEMS: [&[u8]; 2] = [br#"{"index":{"status":201}},"#, br#"{"create":{"status":201}},"#];
    let Some(rest) = body.strip_prefix(b"{").and_then(|rest| rest.strip_suffix(b"]}")) else {
        return false;
    };
    // Servers that ignore `filter_path` begin with the time they took.
    let took = rest
        .strip_prefix(br#""took":"#)
        .and_then(|rest| rest.splitn(2, |byte| *byte == b',').nth(1));
    let Some(list) = took.unwrap_or(rest).strip_prefix(START) else { return false };
    ITEMS.iter().any(|item| {
        let (first, others) = list.split_at(item.len().min(list.len()));
        list.len() + 1 == count * item.len() && item.starts_with(first) && list.starts_with(others)
    })
}

fn read_items(body: &[u8]) -> Option<Vec<Item>> {
    #[derive(Deserialize)]
    struct Bulk {
        items: Vec<Operation>,
    }
    /// Elasticsearch 1 and 2 answer an `index` that has no id with `create`.
    #[derive(Deserialize)]
    struct Operation {
        #[serde(alias = "create")]
        index: Outcome,
    }
    #[derive(Deserialize)]
    struct Outcome {
        status: u16,
        error: Option<Value>,
    }
    let outcomes = serde_json::from_slice::<Bulk>(body)
        .ok()?
        .items
        .into_iter()
        .map(|operation| operation.index);
    let item = |Outcome { status, error }| {
        let unexplained = || (!(200..300).contains(&status)).then(|| Fault::of_status(status));
        Item { status, fault: error.as_ref().map(Fault::new).or_else(unexplained) }
    };
    Some(outcomes.map(item).collect())
}

fn setting_at_fault(body: &[u8]) -> Option<&'static str> {
    let text = String::from_utf8_lossy(body).to_ascii_lowercase();
    let quotes_an_event = QUOTING_AN_EVENT.iter().any(|words| text.contains(words));
    SETTINGS_AT_FAULT
        .iter()
        .find(|(words, _)| !quotes_an_event && text.contains(words))
        .map(|(_, key)| *key)
}

/// Only the server's own errors are quoted: a proxy's page may echo the request's credentials.
pub fn describe_refusal(reply: &Reply) -> String {
    let fault =
        Fault::of_request(&reply.body).map(|fault| format!(" ({fault})")).unwrap_or_default();
    let hint =
        if reply.status == 401 { "; check `username` and `password`, or `apiKey`" } else { "" };
    format!("it answered {}{fault}{hint}", reply.status)
}

impl Fault {
    fn new(error: &Value) -> Self {
        let (kind, reason) = match error {
            Value::String(text) => (legacy_kind(text), text.clone()),
            _ => {
                let causes = std::iter::successors(Some(error), |error| error.get("caused_by"));
                let reasons: Vec<&str> =
                    causes.filter_map(|cause| cause["reason"].as_str()).collect();
                (error["type"].as_str().map(str::to_owned), reasons.join(": "))
            }
        };
        let reason = reason
            .chars()
            .take(LONGEST_REASON)
            .map(|c| if c.is_control() { ' ' } else { c })
            .collect();
        Self { kind: kind.unwrap_or_else(|| "unknown_error".to_owned()), reason }
    }

    fn of_request(body: &[u8]) -> Option<Self> {
        serde_json::from_slice::<Value>(body).ok()?.get("error").map(Self::new)
    }

    fn of_status(status: u16) -> Self {
        Self { kind: format!("status_{status}"), reason: "the server gave no reason".to_owned() }
    }
}

/// Elasticsearch 1 writes `RemoteTransportException[…]; nested: MapperParsingException[…]`.
fn legacy_kind(text: &str) -> Option<String> {
    let mut classes = text.split("; nested: ").filter_map(|cause| Some(cause.split_once('[')?.0));
    let class = classes.find(|class| *class != "RemoteTransportException")?;
    let mut kind = String::new();
    for letter in class.chars() {
        if letter.is_ascii_uppercase() && !kind.is_empty() {
            kind.push('_');
        }
        kind.push(letter.to_ascii_lowercase());
    }
    class.bytes().all(|byte| byte.is_ascii_alphanumeric()).then_some(kind)
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.kind, self.reason)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(status: u16, body: &str, sent: usize) -> Answer {
        Answer::read(&Reply { status, body: body.to_owned().into() }, sent)
    }

    fn answer(statuses: &[u16]) -> String {
        let items: Vec<_> =
            statuses.iter().map(|status| format!(r#"{{"index":{{"status":{status}}}}}"#)).collect();
        format!(r#"{{"errors":false,"items":[{}]}}"#, items.join(","))
    }

    #[test]
    fn the_quick_check_counts_items_and_reads_every_status() {
        for count in 1..5 {
            assert_eq!(read(200, &answer(&vec![201; count]), count), Answer::AllAccepted);
            assert!(matches!(read(200, &answer(&vec![201; count]), count + 1), Answer::Failed(_)));
            assert!(matches!(read(200, &answer(&vec![201; count + 1]), count), Answer::Failed(_)));
            for place in 0..count {
                let mut statuses = vec![201; count];
                statuses[place] = 429;
                let Answer::Items(items) = read(200, &answer(&statuses), count) else {
                    panic!("{statuses:?}")
                };
                assert_eq!(items.iter().position(|item| item.fault.is_some()), Some(place));
            }
        }
    }

    #[test]
    fn an_old_error_string_has_a_kind_too() {
        let text = "RemoteTransportException[[a][b]]; nested: MapperParsingException[failed to parse [x]]; ";
        assert_eq!(Fault::new(&text.into()).kind, "mapper_parsing_exception");
        assert_eq!(Fault::new(&"no such luck [x]".into()).kind, "unknown_error");
    }

    #[test]
    fn a_page_from_a_proxy_is_not_quoted() {
        assert_eq!(
            read(502, "<p>Authorization: Basic abc</p>", 1),
            Answer::Failed("it answered 502".to_owned())
        );
    }
}
