//! Undamaged files.

use std::fs;

use millrace_takeover::file_channel::Event;

use crate::{Flume, import, killed};

#[test]
fn events_keep_their_headers_and_can_be_skipped() {
    let flume = killed();
    let mut backlog = flume.open(None).unwrap().unwrap();
    let headers = vec![("host".into(), "主机".into()), ("null".into(), "".into())];
    let body = b"c".to_vec();
    assert_eq!(backlog.nth(1).unwrap().unwrap(), Event { headers, body });
    assert!(backlog.is_empty());
}

#[test]
fn folders_without_logs_of_flume_hold_no_backlog() {
    let flume = Flume::start(1, 1_000);
    assert!(flume.open(None).unwrap().is_none());
    fs::create_dir_all(flume.path("data0/millrace")).unwrap();
    for name in ["data0/in_use.lock", "data0/millrace/log-1"] {
        fs::write(flume.path(name), "not Flume's").unwrap();
    }
    assert!(flume.open(None).unwrap().is_none());
}

#[test]
fn transactions_open_at_the_checkpoint_are_settled_by_the_logs() {
    let mut flume = Flume::start(2, 1_000);
    flume.send(&["delivered", "open 1", "open 2", "retaken", "queued"]);
    [1, 2, 2, 3].into_iter().for_each(|sink| flume.take(sink));
    flume.put(4, "late 1");
    flume.put(4, "late 2");
    flume.put(5, "rolled back");
    flume.put(6, "never committed");
    flume.checkpoint();
    flume.commit(1);
    flume.rollback(3);
    flume.deliver(1);
    flume.put(4, "late 3");
    flume.rollback(5);
    flume.commit(4);
    flume.kill();
    let expected = ["open 1", "open 2", "queued", "late 1", "late 2", "late 3"];
    assert_eq!(import(&flume, None), expected);
}

#[test]
fn commits_set_the_order_across_folders_and_rolls() {
    let mut flume = Flume::start(2, 1_000);
    flume.put(2, "b");
    flume.roll(0);
    flume.put(2, "c");
    flume.put(3, "a");
    flume.put(5, "d");
    [3, 2, 5].into_iter().for_each(|put| flume.commit(put));
    flume.kill();
    assert_eq!(import(&flume, None), ["a", "b", "c", "d"]);
}

#[test]
fn a_checkpoint_older_than_the_logs_metadata_is_replayed_from() {
    let mut flume = killed();
    fs::rename(flume.path("cp"), flume.path("backup")).unwrap();
    for body in ["d", "e"] {
        flume.send(&[body]);
        flume.checkpoint();
        flume.kill();
        fs::remove_dir_all(flume.path("cp")).unwrap();
        fs::rename(flume.path("backup"), flume.path("cp")).unwrap();
        assert_eq!(import(&flume, None), flume.undelivered());
        fs::rename(flume.path("cp"), flume.path("backup")).unwrap();
    }
}
