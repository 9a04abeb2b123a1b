//! The confs in `conf-examples`, and the generated reference.

use std::path::{Path, PathBuf};
use std::process::Command;

use millrace_test_support::{Agent, Server};

use crate::{BINARY, Ran};

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn run(words: &str) -> Ran {
    Command::new(BINARY).args(words.split(' ')).current_dir(root()).output().unwrap().into()
}

#[test]
#[cfg(all(feature = "hdfs", feature = "kafka"))]
fn every_example_is_ready_without_a_warning() {
    let ran = run("check conf-examples");
    assert!(ran.out.ends_with(" 0 ready with warnings, 0 blocked\n"), "{}", ran.out);
}

#[test]
#[cfg(all(feature = "hdfs", feature = "kafka"))]
fn the_reference_page_is_current() {
    let page = std::fs::read_to_string(root().join("docs/reference.md")).unwrap();
    assert!(run("reference").out == page, "run `make reference`");
}

#[test]
fn the_examples_preview_their_sample_logs() {
    let documents = run("preview -f conf-examples/hadoop-datanode.conf").json_lines();
    assert_eq!((documents.len(), documents[3]["_source"]["level"].as_str()), (8, Some("WARN")));
    let documents = run("preview -f conf-examples/spooldir-multiline.conf").json_lines();
    assert_eq!(
        (documents.len(), documents[1]["_source"]["@message"].as_str().unwrap().lines().count()),
        (3, 4)
    );
}

#[test]
fn the_datanode_example_gives_a_real_server_one_typed_document_for_each_record() {
    let Some(server) = Server::connect() else { return };
    let index = server.unique_name("datanode");
    let conf = std::fs::read_to_string(root().join("conf-examples/hadoop-datanode.conf")).unwrap();
    let mut agent = Agent::new(BINARY, &format!("{conf}a1.sinks.k1.indexName = {index}\n"));
    let log = root().join("conf-examples/logs/datanode.log");
    agent.args = vec![format!("-Des={}", server.url()), format!("-Dlog={}", log.display())];
    agent.start();
    let mut sources = server.wait_for_documents(&format!("{index}-*"), 8);
    agent.stop();
    sources.sort_by_key(|source| source["offset"].as_u64());
    assert_eq!((server.count(&format!("{index}-*")), agent.dead_letters().len()), (8, 0));
    assert!(
        sources[4]["content"]
            .as_str()
            .unwrap()
            .ends_with("\tat java.lang.Thread.run(Thread.java:748)")
    );
    assert_eq!(sources[5]["content"], "Topic {x}");
    assert!(sources[6]["content"].is_null() && sources[6]["level"] == "DEBUG");
    let mappings = server.get(&format!("{index}-*/_mapping"));
    let fields = &mappings.as_object().unwrap().values().next().unwrap()["mappings"]["properties"];
    assert_eq!([&fields["@timestamp"]["type"], &fields["offset"]["type"]], ["date", "long"]);
}
