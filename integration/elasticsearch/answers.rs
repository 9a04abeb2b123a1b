//! What the sink does about each answer to a bulk request.

use std::collections::BTreeSet;

use millrace_test_support::{BulkMock, ItemError, MockOptions, Reply, wait_until};
use serde_json::json;

use crate::{bodies, is_settled, numbered, ship, wait_until_settled};

const MAPPING: ItemError = ItemError::new(400, "mapper_parsing_exception");
const CLOSED: ItemError = ItemError::new(400, "index_closed_exception");
const NO_PIPELINE: ItemError = ItemError {
    status: 400,
    kind: "illegal_argument_exception",
    reason: "pipeline with id [p] does not exist",
};

#[test]
fn only_the_items_that_were_put_off_are_sent_again() {
    let errors = [
        ItemError::new(429, "es_rejected_execution_exception"),
        ItemError::new(503, "unavailable_shards_exception"),
        ItemError::new(403, "security_exception"),
    ];
    let (mock, mut seen) = (BulkMock::start(), BTreeSet::new());
    mock.on_document(move |document| {
        seen.insert(document.body().to_owned())
            .then(|| errors.get(seen.len() % 4).cloned())
            .flatten()
    });
    let agent = ship(&mock.url(), "", &numbered(200));
    wait_until_settled(&agent);
    assert_eq!(bodies(&mock.documents()), numbered(200));
    assert!(agent.dead_letters().is_empty());
}

#[test]
fn nothing_is_acknowledged_without_a_whole_bulk_answer() {
    let one_item = json!({"errors": false, "items": [{"index": {"status": 201}}]}).to_string();
    let replies = [
        (200, "<html>Welcome</html>".to_owned()),
        (200, one_item),
        (200, r#"{"errors":false}"#.to_owned()),
        (401, String::new()),
        (404, String::new()),
        (429, String::new()),
        (503, String::new()),
    ];
    let runs = replies.map(|(status, body)| {
        let mock = BulkMock::start();
        mock.on_bulk(move |_| Reply::Raw(status, body.clone()));
        (ship(&mock.url(), "", "a\nb\n"), mock)
    });
    for (agent, mock) in &runs {
        wait_until("a retry", || mock.bulk_requests().len() >= 2);
        assert!(!is_settled(agent));
        mock.heal();
    }
    for (agent, mock) in &runs {
        assert_eq!(bodies(&mock.wait_for_documents(2)), "a\nb\n");
        assert!(agent.dead_letters().is_empty());
    }
}

#[test]
fn an_index_that_the_cluster_holds_lets_others_pass_and_catches_up() {
    let errors = [
        ItemError::new(400, "validation_exception"),
        NO_PIPELINE,
        CLOSED,
        ItemError::new(403, "cluster_block_exception"),
        ItemError::new(404, "index_not_found_exception"),
    ];
    let mock = BulkMock::start();
    mock.on_document(move |document| errors.get(document.index().parse::<usize>().ok()?).cloned());
    // More are held than the channel's capacity of 100.
    let held: String = (0..500).map(|number| format!("to={} {number}\n", number % 5)).collect();
    let agent = ship(&mock.url(), "indexName = %{to}", &format!("{held}to=open last\n"));
    assert_eq!(bodies(&mock.wait_for_documents(1)), "to=open last\n");
    assert!(!is_settled(&agent));
    mock.heal();
    wait_until_settled(&agent);
    assert_eq!((mock.documents().len(), agent.dead_letters().len()), (501, 0));
}

#[test]
fn held_events_are_given_up_on_only_while_others_pass() {
    let mock = BulkMock::start();
    mock.on_document(|document| (document.index() == "shut").then_some(CLOSED));
    let agent = ship(&mock.url(), "indexName = %{to}\nholdTimeout = 1", "to=shut a\n");
    wait_until("retries for longer than the time-out", || mock.bulk_requests().len() >= 7);
    assert!(agent.dead_letters().is_empty());
    agent.scratch.spool("in/b.log", "to=open b\n");
    let letters = agent.wait_for_dead_letters(1);
    assert_eq!(
        (&letters[0]["body"], &letters[0]["reason"]),
        (&json!("to=shut a"), &json!("index_closed_exception"))
    );
}

#[test]
fn a_mapping_error_gets_one_try_as_text_on_old_and_new_servers() {
    for version in ["1.7.6", "8.15.0"] {
        let mock = BulkMock::with(MockOptions { version, ..Default::default() });
        mock.on_document(|document| {
            (document.body().is_empty() || document.body().contains("bad")).then_some(MAPPING)
        });
        let agent = ship(&mock.url(), "", "{\"a\":1}\n{\"bad\":1}\nbad\ngood\n");
        let letters = agent.wait_for_dead_letters(2);
        assert_eq!(bodies(&mock.wait_for_documents(2)), "good\n{\"a\":1}\n");
        assert!(
            letters.iter().all(|letter| letter["reason"] == "mapper_parsing_exception"),
            "{letters:?}"
        );
        assert_eq!(
            mock.bulk_requests().iter().map(|request| request.documents.len()).sum::<usize>(),
            6
        );
    }
}

#[test]
fn any_other_item_error_is_a_dead_letter_that_names_the_index() {
    let mock = BulkMock::start();
    mock.on_document(|document| match document.index() {
        "Upper" => Some(ItemError::new(400, "invalid_index_name_exception")),
        "conflict" => Some(ItemError::new(409, "version_conflict_engine_exception")),
        _ => None,
    });
    let agent = ship(
        &mock.url(),
        "indexName = %{to}",
        "to=ok a\nto=Upper b\nto= c\nto=conflict d\nto=ok e\n",
    );
    wait_until_settled(&agent);
    assert_eq!(bodies(&mock.documents()), "to=ok a\nto=ok e\n");
    let letters = agent.dead_letters();
    assert_eq!(letters.len(), 3);
    for (body, start) in [
        ("to=Upper b", r#"index "Upper""#),
        ("to= c", r#"index """#),
        ("to=conflict d", r#"index "conflict""#),
    ] {
        let letter = letters.iter().find(|letter| letter["body"] == body).unwrap();
        assert!(letter["detail"].as_str().unwrap().starts_with(start), "{letter}");
    }
}

#[test]
fn a_lost_answer_makes_no_duplicate_when_deduplicating() {
    let (mock, mut seen) = (BulkMock::start(), BTreeSet::new());
    let conflict = ItemError::new(409, "version_conflict_engine_exception");
    mock.on_bulk(move |request| {
        let known: Vec<bool> = request
            .documents
            .iter()
            .map(|one| !seen.insert(one.action["_id"].to_string()))
            .collect();
        if known.contains(&false) {
            Reply::HangUp
        } else {
            Reply::Items(vec![Some(conflict.clone()); known.len()])
        }
    });
    let agent = ship(&mock.url(), "deduplicate = true", "same\nsame\nsame\n");
    wait_until_settled(&agent);
    let sent: Vec<_> =
        mock.bulk_requests().into_iter().flat_map(|request| request.documents).collect();
    assert!(sent.len() >= 6 && sent.iter().all(|document| document.operation == "create"));
    assert_eq!(
        sent.iter()
            .map(|document| document.action["_id"].as_str().unwrap())
            .collect::<BTreeSet<_>>()
            .len(),
        3
    );
    assert!(agent.dead_letters().is_empty());
}

#[test]
fn a_413_halves_the_batch_down_to_the_event_that_cannot_fit() {
    let mock = BulkMock::start();
    mock.on_bulk(|request| {
        if request.body_bytes > 2000 { Reply::Raw(413, String::new()) } else { Reply::Normal }
    });
    let huge = "x".repeat(3000);
    let agent = ship(&mock.url(), "compression = gzip", &format!("{huge}\n{}", numbered(300)));
    wait_until_settled(&agent);
    assert_eq!(bodies(&mock.documents()), numbered(300));
    let letters = agent.dead_letters();
    assert_eq!((letters.len(), &letters[0]["body"]), (1, &json!(huge)));
}

#[test]
fn a_400_for_the_whole_request_is_narrowed_down_to_its_event() {
    let mock = BulkMock::start();
    mock.on_bulk(|request| {
        match request.documents.iter().any(|document| document.body() == "line 000037") {
            true => ItemError::new(400, "action_request_validation_exception").for_request(),
            false => Reply::Normal,
        }
    });
    let agent = ship(&mock.url(), "", &numbered(100));
    wait_until_settled(&agent);
    assert_eq!(bodies(&mock.documents()), numbered(100).replace("line 000037\n", ""));
    assert_eq!(agent.dead_letters()[0]["body"], "line 000037");
}

#[test]
fn a_400_that_blames_a_setting_holds_the_events_and_names_it() {
    let mock = BulkMock::start();
    let agent = ship(&mock.url(), "serverVersion = 6", "a\nb\n");
    agent.wait_for_log("check `serverVersion`");
    wait_until("a retry", || mock.bulk_requests().len() >= 3);
    assert!(agent.dead_letters().is_empty() && !is_settled(&agent));
}
