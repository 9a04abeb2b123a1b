//! An undamaged log.

use std::os::unix::fs::PermissionsExt;
use std::{fs, thread};

use millrace_log::{Backlog, Entry, Error, Opened, Record};

use crate::{Folders, HEADER_BYTES, commit, drain, files_in, take};

#[test]
fn unreleased_records_return_with_the_same_ids() {
    let folders = Folders::new(64);
    folders.fill(&["a", "b", "c"]);
    let mut log = folders.open();
    assert_eq!(take(&mut log, 1).texts, ["a"]);
    let Some(Entry::Record { start, .. }) = log.reader.next(&mut Vec::new()).unwrap() else {
        panic!("b is queued");
    };
    log.reader.close().unwrap();

    let mut log = folders.open();
    let bytes = 2 * (HEADER_BYTES + 1);
    assert_eq!(log.writer.backlog(), Backlog { events: 2, bytes });
    let drained = drain(&mut log);
    assert_eq!(drained.texts, ["b", "c"]);
    assert_eq!(drained.ids[0], start);
    assert_eq!(log.damage, []);
}

#[test]
fn segments_alternate_between_private_folders_and_go_when_drained() {
    let folders = Folders::new(1);
    folders.fill(&["a", "b", "c", "d"]);
    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    let options = &folders.options;
    for dir in options.data_dirs.iter().chain([&options.checkpoint_dir]) {
        assert_eq!(mode(dir.clone()), 0o700);
        let modes: Vec<u32> = files_in(dir).into_iter().map(mode).collect();
        assert_eq!(modes, [0o600; 2]);
    }
    drain(&mut folders.open());
    assert_eq!(folders.segments().len(), 1);
    assert_eq!(folders.open().writer.appended_events(), 4);
}

#[test]
fn free_space_below_the_minimum_stops_commits_but_not_reads() {
    let mut folders = Folders::new(1 << 20);
    folders.fill(&["a"]);
    folders.options.minimum_free_bytes = u64::MAX;
    let mut log = folders.open();
    let (events, payload) = (1, &b"b"[..]);
    let error = log.writer.commit(&[Record { events, parts: &[payload] }]).unwrap_err();
    assert!(error.is_out_of_space(), "{error}");
    assert_eq!(drain(&mut log).texts, ["a"]);
}

#[test]
fn a_commit_with_more_events_than_a_segment_has_ids_is_refused() {
    let folders = Folders::new(1 << 20);
    let mut log = folders.open();
    let (events, payload) = (u32::MAX, &b""[..]);
    let error = log.writer.commit(&[Record { events, parts: &[payload] }; 2]);
    assert!(matches!(error, Err(Error::TooManyEvents { .. })));
}

#[test]
fn two_logs_in_one_folder_are_refused() {
    let (mut ours, theirs) = (Folders::new(64), Folders::new(64));
    ours.fill(&["a"]);
    theirs.fill(&["b"]);
    ours.options.data_dirs.extend(theirs.options.data_dirs);
    let error = millrace_log::open(ours.options).unwrap_err();
    assert!(matches!(error, Error::MixedLogs { .. }), "{error}");
}

#[test]
fn a_reader_on_another_thread_sees_every_record_in_order() {
    const RECORDS: usize = 600;
    let mut folders = Folders::new(6 << 20);
    folders.options.sync = false;
    let Opened { mut writer, mut reader, .. } = folders.open();
    let payload = |number: usize| vec![number as u8; number * 150];
    let writing = thread::spawn(move || {
        for number in 0..RECORDS {
            let payload = &payload(number);
            writer.commit(&[Record { events: 1, parts: &[payload] }]).unwrap();
        }
    });
    let (mut number, mut buffer) = (0, Vec::new());
    loop {
        let finished = writing.is_finished();
        match reader.next(&mut buffer).unwrap() {
            Some(Entry::Record { end, .. }) => {
                assert!(buffer == payload(number), "record {number}");
                number += 1;
                reader.release(end).unwrap();
            }
            Some(Entry::Damage { damage, .. }) => panic!("{damage}"),
            None if finished => break,
            None => thread::yield_now(),
        }
    }
    assert_eq!(number, RECORDS);
    let size = |path| fs::metadata(path).unwrap().len();
    assert!(folders.segments().into_iter().map(size).sum::<u64>() < 4 << 20);

    let mut log = folders.open();
    commit(&mut log, "next");
    assert_eq!(log.writer.appended_events(), RECORDS as u64 + 1);
    assert_eq!(drain(&mut log).texts, ["next"]);
}
