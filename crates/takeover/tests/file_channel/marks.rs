//! Going back to Flume, and switching again.

use std::fs;

use millrace_takeover::file_channel::Mark;

use crate::{Flume, import, killed};

fn mark(flume: &Flume, earlier: Option<&Mark>) -> Mark {
    let mark = flume.open(earlier).unwrap().unwrap().mark();
    serde_json::from_str(&serde_json::to_string(&mark).unwrap()).unwrap()
}

#[test]
fn unchanged_files_hold_nothing_new() {
    let flume = killed();
    let first = mark(&flume, None);
    assert_eq!(import(&flume, Some(&first)), [""; 0]);
    assert_eq!(mark(&flume, Some(&first)), first);
}

#[test]
fn only_what_flume_queued_since_is_imported() {
    let mut flume = killed();
    let first = mark(&flume, None);
    flume.restart();
    flume.deliver(1);
    flume.send(&["d"]);
    flume.kill();
    assert_eq!(import(&flume, None), ["c", "d"]);
    assert_eq!(import(&flume, Some(&first)), ["d"]);

    let second = mark(&flume, Some(&first));
    assert_ne!(second, first);
    flume.restart();
    flume.send(&["e"]);
    flume.kill();
    assert_eq!(import(&flume, Some(&second)), ["e"]);
}

#[test]
fn a_channel_begun_again_is_imported_whole() {
    let first = mark(&killed(), None);
    let mut flume = Flume::start(1, 2_000);
    flume.send(&["a", "b"]);
    flume.deliver(1);
    flume.checkpoint();
    flume.send(&["c"]);
    flume.kill();
    assert_eq!(import(&flume, Some(&first)), ["b", "c"]);
}

#[test]
fn imported_logs_may_be_deleted() {
    let flume = killed();
    let first = mark(&flume, None);
    fs::remove_dir_all(flume.path("data0")).unwrap();
    assert!(flume.open(Some(&first)).unwrap().is_none());
}
