//! The launcher's flags, `preview` and shadow runs.

use std::io::Write;
use std::process::Stdio;

use millrace_test_support::wait_until;
use serde_json::Value;

use crate::{FILE_CHANNEL, Pipeline, Ran, SPOOLDIR, TAILDIR, lines};

#[test]
fn a_start_script_for_flume_works() {
    let mut pipeline = Pipeline::new("r1.type = exec\nr1.command = echo replaced");
    pipeline.scratch.write("more.conf", "a1.sources.r1.command = echo ${sys:word}");
    let flags = "-Xmx1g --conf in -C a.jar --plugins-path x -Dword=hello -conf-file more.conf -javaagent:x.jar --no-reload-conf -Dflume.root.logger=WARN,console";
    pipeline.args = flags.split(' ').map(str::to_owned).collect();
    pipeline.start();
    pipeline.finish_with(["hello"]);
    assert!(!pipeline.log().contains("INFO"));
    assert!(pipeline.run("version").out.starts_with("Millrace "));
    assert!(pipeline.run("help").out.contains("agent"));
}

#[test]
fn a_wrong_name_or_state_folder_is_explained() {
    let pipeline = Pipeline::new(SPOOLDIR);
    let ran = pipeline.run("agent -n a2 -f flume.conf");
    assert!(ran.code == Some(1) && ran.err.contains("pass -n with one of: a1"), "{ran:?}");
    let ran = pipeline.run("agent -f flume.conf -Duser.home=flume.conf");
    assert!(ran.code == Some(1) && ran.err.contains("--state-dir"), "{ran:?}");
}

#[test]
fn a_preview_changes_nothing_and_sends_nothing() {
    for source in [SPOOLDIR, TAILDIR] {
        let pipeline = Pipeline::new(&format!("{source}{FILE_CHANNEL}"));
        pipeline.scratch.write("in/a.log", lines(0..100_000) + "last");
        let before = pipeline.scratch.files_under("");
        let documents = pipeline.run("preview -f flume.conf").json_lines();
        assert_eq!(
            (documents.len(), documents[100_000]["_source"]["body"].as_str()),
            (100_001, Some("last"))
        );
        assert_eq!(pipeline.run("preview -f flume.conf --limit 3").json_lines().len(), 3);
        assert_eq!(
            (pipeline.scratch.files_under(""), pipeline.server.requests().len()),
            (before, 0)
        );
    }
}

#[test]
fn a_preview_frames_standard_input_as_the_source_would() {
    let pipeline =
        Pipeline::new("r1.type = multiexec\nr1.command = touch ran\nr1.lineStartRegex = ^a");
    let mut command = pipeline.command();
    command.args(["preview", "-f", "flume.conf", "--input", "-", "--events"]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"a1\nb\na2").unwrap();
    let events = Ran::from(child.wait_with_output().unwrap()).json_lines();
    assert_eq!(events.iter().map(|event| &event["body"]).collect::<Vec<_>>(), ["a1b", "a2"]);
    assert!(!pipeline.scratch.path("ran").exists());
}

#[test]
fn a_shadow_run_reads_what_flume_completes_and_touches_nothing() {
    let keys = "a1.sources = r1 r2\nr2.type = exec\nr2.command = touch ran\nr2.channels = c1\nr1.basenameHeader = true";
    let mut pipeline = Pipeline::new(&format!("{SPOOLDIR}{FILE_CHANNEL}{keys}"));
    pipeline.args = vec!["--shadow".into(), "shadow".into()];
    pipeline.scratch.spool("in/old.COMPLETED", "old\n");
    pipeline.scratch.spool("in/a", "one\n");
    std::thread::sleep(std::time::Duration::from_millis(20));
    pipeline.start();
    pipeline.wait_for_file("shadow/k1.ndjson");
    pipeline.rename("in/a", "in/a.COMPLETED");
    pipeline.restart();
    pipeline.scratch.spool("in/b.COMPLETED", "two\n");
    wait_until("the second file", || pipeline.scratch.read("shadow/k1.ndjson").contains("two"));
    pipeline.stop();
    let source = |line| serde_json::from_str::<Value>(line).unwrap()["_source"].to_string();
    let written: Vec<String> =
        pipeline.scratch.read("shadow/k1.ndjson").lines().map(source).collect();
    assert_eq!(written, [r#"{"basename":"a","body":"one"}"#, r#"{"basename":"b","body":"two"}"#]);
    assert_eq!(
        (pipeline.scratch.files_under("in").len(), pipeline.server.requests().len()),
        (3, 0)
    );
    assert!(["ran", "data", "state"].iter().all(|name| !pipeline.scratch.path(name).exists()));
}
