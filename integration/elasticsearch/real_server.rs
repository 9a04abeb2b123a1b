//! What only a real server can show.

use std::collections::BTreeSet;
use std::fs;

use millrace_test_support::{Agent, Server, wait_until};
use serde_json::{Value, json};

use crate::{is_settled, numbered, ship, wait_until_settled};

fn ship_to(server: &Server, index: &str, keys: &str, text: &str) -> Agent {
    ship(server.url(), &format!("indexName = {index}\n{keys}"), text)
}

fn bodies(sources: &[Value]) -> BTreeSet<String> {
    sources.iter().map(|source| source["body"].to_string()).collect()
}

#[test]
fn text_and_json_bodies_in_one_index_stop_nothing_in_either_order() {
    let Some(server) = Server::connect() else { return };
    let index = server.unique_name("text-first");
    let agent = ship_to(
        &server,
        &index,
        "batchSize = 1\nconcurrentRequests = 1",
        "hello\n{\"a\":1}\nlater\n",
    );
    let expected =
        [json!({"body": "hello"}), json!({"body": "{\"a\":1}"}), json!({"body": "later"})];
    assert_eq!(bodies(&server.wait_for_documents(&index, 3)), bodies(&expected));
    assert!(agent.dead_letters().is_empty());

    let index = server.unique_name("json-first");
    let agent = ship_to(
        &server,
        &index,
        "batchSize = 1\nconcurrentRequests = 1",
        "{\"a\":1}\nhello\n{\"a\":2}\n",
    );
    let expected = [json!({"body": {"a": 1}}), json!({"body": {"a": 2}})];
    assert_eq!(bodies(&server.wait_for_documents(&index, 2)), bodies(&expected));
    assert_eq!(agent.wait_for_dead_letters(1)[0]["body"], "hello");
}

#[test]
fn a_bad_index_name_or_id_is_a_dead_letter() {
    let Some(server) = Server::connect() else { return };
    let index = server.unique_name("names");
    let agent = ship_to(
        &server,
        &format!("{index}%{{to}}"),
        "idHeader = id",
        &format!("to=UP\nid={}\ngood\n", "x".repeat(600)),
    );
    wait_until_settled(&agent);
    assert_eq!(server.wait_for_documents(&index, 1), [json!({"body": "good"})]);
    let reasons: BTreeSet<String> =
        agent.dead_letters().iter().map(|letter| letter["reason"].to_string()).collect();
    assert_eq!(reasons.len(), 2, "{reasons:?}");
    assert!(reasons.contains("\"invalid_index_name_exception\""));
}

#[test]
fn everything_arrives_once_a_block_is_lifted() {
    let Some(server) = Server::connect() else { return };
    // The first is the one that a full disk sets.
    for block in ["index.blocks.read_only_allow_delete", "index.blocks.write"] {
        let index = server.unique_name("block");
        server.send("PUT", &index, &json!({"settings": {block: true}}));
        let agent = ship_to(&server, &index, "", &numbered(1000));
        agent.wait_for_log("cluster_block_exception");
        server.send("PUT", &format!("{index}/_settings"), &json!({block: null}));
        wait_until_settled(&agent);
        assert_eq!((server.count(&index), agent.dead_letters().len()), (1000, 0));
    }
}

#[test]
fn events_wait_for_their_pipeline_which_may_refuse_some() {
    let Some(server) = Server::connect() else { return };
    let name = server.unique_name("pipeline");
    let agent =
        ship_to(&server, &name, &format!("pipeline = {name}\ncompression = gzip"), "good\nbad\n");
    agent.wait_for_log("does not exist");
    let processors = json!([{"fail": {"if": "ctx.body == 'bad'", "message": "no"}}, {"uppercase": {"field": "body"}}]);
    server.send("PUT", &format!("_ingest/pipeline/{name}"), &json!({"processors": processors}));
    assert_eq!(server.wait_for_documents(&name, 1), [json!({"body": "GOOD"})]);
    assert_eq!(agent.wait_for_dead_letters(1)[0]["body"], "bad");
}

#[test]
fn a_data_stream_takes_events_that_have_no_time() {
    let Some(server) = Server::connect() else { return };
    let name = server.unique_name("stream");
    server.send(
        "PUT",
        &format!("_index_template/{name}"),
        &json!({"index_patterns": [name], "data_stream": {}}),
    );
    let _agent = ship_to(&server, &name, "dataStream = true", &numbered(10));
    assert!(
        server.wait_for_documents(&name, 10).iter().all(|source| source["@timestamp"].is_string())
    );
    assert_eq!(server.get(&format!("_data_stream/{name}"))["data_streams"][0]["name"], name);
}

#[test]
fn kills_in_mid_run_make_no_duplicate_when_deduplicating() {
    const LINES: usize = 6000;
    let Some(server) = Server::connect() else { return };
    let index = server.unique_name("once");
    let mut agent = ship_to(&server, &index, "deduplicate = true", &"same\n".repeat(LINES));
    for _ in 0..3 {
        let before = server.count(&index);
        wait_until("more documents", || server.count(&index) > before.min(LINES - 1));
        agent.kill();
        agent.start();
    }
    wait_until_settled(&agent);
    assert_eq!((server.count(&index), agent.dead_letters().len()), (LINES, 0));
}

#[test]
fn a_restart_of_the_server_in_mid_run_loses_nothing() {
    let Some(server) = Server::connect_alone() else { return };
    let index = server.unique_name("restart");
    let agent = ship_to(&server, &index, "batchSize = 20", &numbered(5000));
    wait_until("the first documents", || server.count(&index) > 0);
    server.restart(|| {
        agent.scratch.spool("in/b.log", numbered(6000).strip_prefix(&numbered(5000)).unwrap());
        agent.wait_for_log("cannot deliver");
    });
    wait_until("both files", || {
        is_settled(&agent) && fs::exists(agent.scratch.path("in/b.log.COMPLETED")).unwrap()
    });
    assert_eq!(bodies(&server.wait_for_documents(&index, 6000)).len(), 6000);
    assert!(agent.dead_letters().is_empty());
}
