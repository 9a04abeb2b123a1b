//! What released versions stored still opens, whole. The fixtures never change.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::{FILE_CHANNEL, Pipeline, SPOOLDIR, TAIL};

/// Copies a fixture to the scratch folder. Inodes differ on each machine, so `@INODE@` stands in.
fn install(pipeline: &Pipeline, name: &str) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/pipeline/fixtures").join(name);
    let copied = std::process::Command::new("cp")
        .arg("-R")
        .arg(folder.join("."))
        .arg(pipeline.scratch.root())
        .status();
    assert!(copied.unwrap().success());
    for path in pipeline.scratch.files_under("state/sources") {
        let inode = pipeline.scratch.path("in/a.log").metadata().unwrap().ino();
        std::fs::write(
            &path,
            std::fs::read_to_string(&path).unwrap().replace("@INODE@", &inode.to_string()),
        )
        .unwrap();
    }
}

#[test]
fn positions_of_version_1() {
    let mut pipeline = Pipeline::new(TAIL);
    install(&pipeline, "positions-v1");
    pipeline.start();
    pipeline.finish_with(["unread"]);
}

#[test]
fn a_file_channel_and_saved_events_of_version_1() {
    for (fixture, channel) in [("file-channel-v1", FILE_CHANNEL), ("saved-v1", "")] {
        let mut pipeline = Pipeline::new(&format!("{SPOOLDIR}{channel}"));
        install(&pipeline, fixture);
        pipeline.start();
        pipeline.finish_with(["1 one", "2 two, 二"]);
        let first = &pipeline.server.documents()[0].source;
        assert_eq!([&first["key"], &first["offset"]], ["value", "0"]);
    }
}

#[test]
fn dead_letters_of_version_1() {
    let pipeline = Pipeline::new(&format!("{SPOOLDIR}r1.inputCharset = ISO-8859-1"));
    install(&pipeline, "dead-letters-v1");
    assert_eq!(pipeline.run("dead-letters replay -f flume.conf --state-dir state").code, Some(0));
    let mut bodies = pipeline.bodies();
    bodies.sort();
    assert_eq!(bodies, ["café", "refused"]);
}

#[test]
fn positions_of_a_later_version_stop_the_start() {
    let pipeline = Pipeline::new(TAIL);
    install(&pipeline, "positions-v1");
    let path = pipeline.scratch.files_under("state/sources").remove(0);
    std::fs::write(path, r#"{"version":2}"#).unwrap();
    let ran = pipeline.run("agent -f flume.conf --state-dir state");
    assert!(ran.code == Some(1) && ran.err.contains("from a later release"), "{ran:?}");
}
