//! `millrace dead-letters`.

use std::process::Stdio;

use millrace_test_support::{ItemError, Reply};
use serde_json::Value;

use crate::{Pipeline, SPOOLDIR};

const AGENT: &str = "-f flume.conf --state-dir state";

fn refuse(pipeline: &Pipeline, prefix: &'static str) {
    let error = ItemError::new(400, "mapper_parsing_exception");
    pipeline
        .server
        .on_document(move |document| document.body().starts_with(prefix).then(|| error.clone()));
}

fn counts(pipeline: &Pipeline) -> Vec<(String, u64)> {
    let kinds: Vec<Value> = serde_json::from_str(
        &pipeline.run(&format!("dead-letters list {AGENT} --format json")).out,
    )
    .unwrap();
    kinds
        .iter()
        .map(|kind| (kind["reason"].as_str().unwrap().to_owned(), kind["count"].as_u64().unwrap()))
        .collect()
}

#[test]
fn letters_are_listed_and_replayed_beside_the_agent_once_the_cause_is_mended() {
    let mut pipeline = Pipeline::new(&format!("{SPOOLDIR}r1.basenameHeader = true"));
    pipeline.args.push("--no-reload-conf".into());
    refuse(&pipeline, "bad");
    pipeline.scratch.spool("in/a", b"good\nbad 1\nbad 2\ncaf\xe9\n");
    pipeline.start();
    pipeline.wait_for_dead_letters(3);
    assert_eq!(
        counts(&pipeline),
        [("mapper_parsing_exception".into(), 2), ("undecodable".into(), 1)]
    );
    assert!(pipeline.run(&format!("dead-letters list {AGENT}")).out.contains("\"bad 1\""));

    refuse(&pipeline, "bad 2");
    let ran = pipeline.run(&format!("dead-letters replay {AGENT}"));
    assert!(ran.code == Some(1) && ran.out.starts_with("1 delivered, 2 dead again"), "{ran:?}");

    pipeline.server.heal();
    pipeline.configure(&format!("{SPOOLDIR}r1.inputCharset = ISO-8859-1"));
    assert_eq!(
        pipeline.run(&format!("dead-letters replay {AGENT} --reason undecodable")).code,
        Some(0)
    );
    assert_eq!(counts(&pipeline), [("mapper_parsing_exception".into(), 1)]);
    assert_eq!(pipeline.run(&format!("dead-letters replay {AGENT}")).code, Some(0));
    pipeline.finish_with(["good", "bad 1", "bad 2", "café"]);
    assert!(
        counts(&pipeline).is_empty()
            && pipeline
                .server
                .documents()
                .iter()
                .all(|document| document.source["basename"] == "a")
    );
}

#[test]
fn a_replay_that_is_killed_loses_no_letter() {
    let mut pipeline = Pipeline::new(SPOOLDIR);
    let body = |number: usize| format!("bad {number:01000}");
    refuse(&pipeline, "bad");
    pipeline.scratch.spool("in/a", (0..3000).map(|number| body(number) + "\n").collect::<String>());
    pipeline.start();
    pipeline.wait_for_file("in/a.COMPLETED");
    pipeline.stop();
    let mut requests = 0;
    pipeline.server.on_bulk(move |_| {
        requests += 1;
        if requests > 15 { Reply::Silence } else { Reply::Normal }
    });
    let mut replay = pipeline
        .command()
        .args(format!("dead-letters replay {AGENT}").split(' '))
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    pipeline.server.wait_for_documents(1000);
    replay.kill().and_then(|()| replay.wait()).unwrap();
    pipeline.server.heal();
    assert!((1..3000).contains(&counts(&pipeline)[0].1));
    assert_eq!(pipeline.run(&format!("dead-letters replay {AGENT}")).code, Some(0));
    let bodies: std::collections::BTreeSet<String> = pipeline.bodies().into_iter().collect();
    assert!(bodies.into_iter().eq((0..3000).map(body)));
}

#[test]
fn at_the_cap_the_flow_waits_and_says_so() {
    let mut pipeline = Pipeline::new(SPOOLDIR);
    pipeline.args.push("-Dmillrace.deadLetters.maxBytes=1".into());
    pipeline.scratch.spool("in/a", b"\xff\n");
    pipeline.scratch.spool("in/b", b"\xfe\xfd\nlater\n");
    pipeline.start();
    pipeline.wait_for_log("have reached their cap");
    assert!(pipeline.bodies().is_empty());
    std::fs::remove_dir_all(pipeline.scratch.path("state/dead-letters")).unwrap();
    pipeline.finish_with(["later"]);
}
