//! Awkward events. The sink's unit tests cover the layouts in detail.

use std::collections::BTreeSet;
use std::fs;

use millrace_test_support::{BulkMock, ItemError};
use serde_json::{Value, json};

use crate::{ship, wait_until_settled};

#[test]
fn json_with_a_duplicate_key_or_nested_100_000_deep_stays_text() {
    let deep = format!("{{\"a\":{}{}}}", "[".repeat(100_000), "]".repeat(100_000));
    let text = format!("{{\"a\":1,\"a\":2}}\n{deep}\n");
    let mock = BulkMock::start();
    let _agent = ship(&mock.url(), "", &text);
    assert!(crate::bodies(&mock.wait_for_documents(2)) == text);
}

#[test]
fn a_dropped_header_is_recorded_once_however_often_its_event_is_tried() {
    let (mock, mut seen) = (BulkMock::start(), BTreeSet::new());
    mock.on_document(move |document| {
        seen.insert(document.body().to_owned()).then_some(ItemError::new(429, "busy"))
    });
    let agent = ship(&mock.url(), "", "extra={oops\nextra={\"a\":1}\n");
    wait_until_settled(&agent);
    let extras: Vec<Value> =
        mock.documents().iter().map(|document| document.source["extra"].clone()).collect();
    assert_eq!(extras, [Value::Null, json!({"a": 1})]);
    let file = agent
        .scratch
        .files_under("state")
        .into_iter()
        .find(|path| path.ends_with("dropped-headers.ndjson"));
    let only_line: Value = serde_json::from_slice(&fs::read(file.unwrap()).unwrap()).unwrap();
    assert_eq!((&only_line["header"], &only_line["value"]), (&json!("extra"), &json!("{oops")));
}

#[test]
fn ids_from_a_header_overwrite_in_order() {
    let mock = BulkMock::start();
    let text: String = (0..50).map(|number| format!("id=k {number}\n")).collect();
    let _agent = ship(&mock.url(), "idHeader = id\nbatchSize = 5", &format!("{text}no id\n"));
    let documents = mock.wait_for_documents(51);
    assert_eq!(
        documents[..50].iter().map(|document| format!("{}\n", document.body())).collect::<String>(),
        text
    );
    assert!(
        documents[..50]
            .iter()
            .all(|document| document.operation == "index" && document.action["_id"] == "k")
    );
    assert_eq!(documents[50].action.get("_id"), None);
}
