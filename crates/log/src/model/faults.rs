//! One fault at a time, where the outcome is more definite than the model demands.

use super::{FakeFs, open, options};
use crate::{Entry, Error, Opened, Options, Record};

fn commit(log: &mut Opened, payloads: &[&[u8]]) -> Result<(), Error> {
    let record = |parts| Record { events: 1, parts };
    let records: Vec<Record> = payloads.chunks(1).map(record).collect();
    log.writer.commit(&records)
}

fn drain(log: &mut Opened) -> Vec<Vec<u8>> {
    let (mut payloads, mut payload) = (Vec::new(), Vec::new());
    while let Some(entry) = log.reader.next(&mut payload).unwrap() {
        let Entry::Record { end, .. } = entry else {
            panic!("{entry:?}");
        };
        payloads.push(payload.clone());
        log.reader.release(end).unwrap();
    }
    payloads
}

#[test]
fn a_commit_syncs_once_and_a_release_not_at_all() {
    let fs = FakeFs::new(0);
    let mut log = open(&fs, &options(1 << 20, true)).unwrap();
    commit(&mut log, &[b"opens the segment"]).unwrap();
    let mut machine = fs.machine();
    (machine.writes, machine.syncs) = (0, 0);
    drop(machine);

    commit(&mut log, &[b"a", b"b", b"c"]).unwrap();
    assert_eq!(fs.machine().writes, 2, "the records, then the head");
    assert_eq!(drain(&mut log).len(), 4);
    assert_eq!(fs.machine().syncs, 1);
}

#[test]
fn a_commit_whose_fsync_fails_is_not_shown_and_can_be_retried() {
    for seed in 0..20 {
        let (fs, options) = (FakeFs::new(seed), options(1 << 20, true));
        let mut log = open(&fs, &options).unwrap();
        commit(&mut log, &[b"a"]).unwrap();
        fs.machine().syncs_until_failure = Some(0);
        assert!(!commit(&mut log, &[b"x"]).unwrap_err().is_out_of_space());
        assert_eq!(log.reader.backlog().events, 1);
        commit(&mut log, &[b"b"]).unwrap();

        drop(log);
        fs.machine().lose_power();
        assert_eq!(drain(&mut open(&fs, &options).unwrap()), [b"a", b"b"]);
    }
}

#[test]
fn sync_reports_a_failed_fsync_that_a_commit_met() {
    let fs = FakeFs::new(0);
    let mut log = open(&fs, &options(40, false)).unwrap();
    commit(&mut log, &[b"a"]).unwrap();
    fs.machine().syncs_until_failure = Some(0);
    commit(&mut log, &[b"rolls"]).unwrap_err();
    let error = log.writer.sync().unwrap_err().to_string();
    assert!(error.contains("an earlier fsync"), "{error}");
}

#[test]
fn a_crash_leaves_a_prefix_that_appended_events_counts() {
    let payloads: [&[u8]; 4] = [b"a", b"b", b"c", b"d"];
    for seed in 0..200 {
        let (fs, options) = (FakeFs::new(seed), options(1 << 20, false));
        let mut log = open(&fs, &options).unwrap();
        commit(&mut log, &payloads[..2]).unwrap();
        commit(&mut log, &payloads[2..]).unwrap();
        drop(log);
        fs.machine().lose_power();
        let mut log = open(&fs, &options).unwrap();
        let appended = log.writer.appended_events() as usize;
        assert_eq!(drain(&mut log), payloads[..appended]);
    }
}

#[test]
fn a_full_disk_refuses_commits_until_the_reader_frees_space() {
    for (hidden, minimum_free_bytes) in [(true, 0), (false, 0), (false, 5_000)] {
        let fs = FakeFs::new(0);
        fs.machine().capacity = Some(20_000);
        fs.machine().overstates_free_space = hidden;
        let options = Options { minimum_free_bytes, ..options(2_000, true) };
        let mut log = open(&fs, &options).unwrap();
        let accepted = std::iter::from_fn(|| commit(&mut log, &[&[7; 300]]).ok()).count();
        let files = fs.machine().paths().count();
        for _ in 0..10 {
            let error = commit(&mut log, &[&[7; 300]]).unwrap_err();
            assert!(error.is_out_of_space(), "{error}");
        }
        assert!(fs.machine().paths().count() <= files + 1);
        let used = fs.machine().used_bytes();
        assert!(used + minimum_free_bytes <= 20_000);

        drop(log);
        fs.machine().capacity = Some(used);
        let mut log = open(&fs, &options).unwrap();
        assert_eq!(drain(&mut log).len(), accepted);
        fs.machine().capacity = Some(20_000);
        commit(&mut log, &[&[7; 300]]).unwrap();
    }
}

#[test]
fn a_drained_active_segment_is_closed_as_well_as_deleted() {
    let (fs, options) = (FakeFs::new(0), options(1 << 30, true));
    let mut log = open(&fs, &options).unwrap();
    let empty = fs.machine().used_bytes();
    commit(&mut log, &[&vec![7; 5 << 20]]).unwrap();
    drain(&mut log);
    assert_eq!(fs.machine().used_bytes(), empty);

    commit(&mut log, &[b"a"]).unwrap();
    drop(log);
    fs.machine().lose_power();
    let mut log = open(&fs, &options).unwrap();
    assert_eq!(log.writer.appended_events(), 2);
    assert_eq!(drain(&mut log), [b"a"]);
}
