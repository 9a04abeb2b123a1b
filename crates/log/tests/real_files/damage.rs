//! Files that something other than the log has changed.

use std::fs;

use millrace_log::Error;

use crate::{Folders, HEADER_BYTES, commit, drain, edit, take};

/// Holds two records of one byte each.
const SMALL_SEGMENT: u64 = 2 * (HEADER_BYTES + 1);

#[test]
fn a_torn_tail_is_cut_off_and_kept() {
    let record_bytes = HEADER_BYTES + 3;
    for kept in 1..record_bytes {
        let folders = Folders::new(1 << 20);
        let mut log = folders.open();
        commit(&mut log, "one");
        let head = fs::read(folders.bookmark("head")).unwrap();
        commit(&mut log, "two");
        drop(log);
        fs::write(folders.bookmark("head"), head).unwrap();
        let segment = &folders.segments()[0];
        edit(segment, |bytes| bytes.truncate((record_bytes + kept) as usize));

        let mut log = folders.open();
        let [damage] = &log.damage[..] else {
            panic!("{:?}", log.damage);
        };
        let place = (&damage.path, damage.offset, damage.bytes);
        assert_eq!(place, (segment, record_bytes, kept));
        let copy = fs::read(damage.kept_at.as_ref().unwrap()).unwrap();
        assert_eq!(copy.len() as u64, kept);
        assert_eq!(log.writer.appended_events(), 1);
        drop(log);

        log = folders.open();
        assert_eq!(log.damage, []);
        commit(&mut log, "three");
        assert_eq!(drain(&mut log).texts, ["one", "three"]);
    }
}

#[test]
fn any_flipped_byte_costs_only_its_own_record() {
    let record_bytes = HEADER_BYTES as usize + 1;
    for flipped in 0..3 * record_bytes {
        let folders = Folders::new(1 << 20);
        let mut texts = vec!["a", "b", "c"];
        folders.fill(&texts);
        let segment = &folders.segments()[0];
        edit(segment, |bytes| bytes[flipped] ^= 0xff);
        let offset = flipped - flipped % record_bytes;
        let damaged = fs::read(segment).unwrap()[offset..][..record_bytes].to_vec();

        let mut log = folders.open();
        assert_eq!(log.writer.appended_events(), 3);
        let drained = drain(&mut log);
        texts.remove(flipped / record_bytes);
        assert_eq!(drained.texts, texts);
        let [damage] = &drained.damage[..] else {
            panic!("{drained:?}");
        };
        let copy = damage.kept_at.as_ref().unwrap();
        assert_eq!(fs::read(copy).unwrap(), damaged);
        let (segment, copy) = (segment.display(), copy.display());
        let expected = format!(
            "{segment}, 29 bytes at offset {offset}: \
             the checksum fails; events lost: 1; kept in {copy}"
        );
        assert_eq!(damage.to_string(), expected);
    }
}

#[test]
fn records_inside_a_payload_are_not_taken_for_real() {
    let other = Folders::new(1 << 20);
    other.fill(&["x", "padding", "foreign"]);
    let folders = Folders::new(1 << 20);
    let mut log = folders.open();
    commit(&mut log, "first");
    let segment = &folders.segments()[0];
    // The other log's third record lands at the very offset where it was written.
    let mut nested = fs::read(&other.segments()[0]).unwrap();
    nested.drain(..2 * HEADER_BYTES as usize + 5);
    nested.extend(fs::read(segment).unwrap());
    commit(&mut log, nested);
    commit(&mut log, "last");
    edit(segment, |bytes| bytes[HEADER_BYTES as usize + 5] ^= 1);
    assert_eq!(drain(&mut log).texts, ["first", "last"]);
}

#[test]
fn the_next_record_is_found_across_a_chunk_boundary() {
    for length in (64 << 10) - 60..(64 << 10) - 20 {
        let folders = Folders::new(1 << 20);
        folders.fill(&[&"x".repeat(length), "next"]);
        edit(&folders.segments()[0], |bytes| bytes[5] ^= 1);
        assert_eq!(drain(&mut folders.open()).texts, ["next"]);
    }
}

#[test]
fn a_lost_checkpoint_repeats_events_and_loses_none() {
    for length in [None, Some(0), Some(10), Some(2_000)] {
        let folders = Folders::new(SMALL_SEGMENT);
        folders.fill(&["a", "b", "c", "d", "e"]);
        take(&mut folders.open(), 3);
        let checkpoint = folders.bookmark("checkpoint");
        match length {
            Some(length) => edit(&checkpoint, |bytes| bytes.truncate(length)),
            None => fs::remove_file(&checkpoint).unwrap(),
        }
        let mut log = folders.open();
        let paths: Vec<_> = log.damage.iter().map(|damage| &damage.path).collect();
        assert_eq!(paths, [&checkpoint]);
        let drained = drain(&mut log);
        assert_eq!(drained.damage, []);
        let texts = drained.texts.concat();
        assert!(texts == "cde" || texts == "de", "{texts}");
        drop(log);
        assert_eq!(folders.open().damage, []);
    }
}

#[test]
fn the_segments_alone_are_enough_even_if_damaged() {
    let folders = Folders::new(1 << 20);
    folders.fill(&["a", "b", "c"]);
    fs::remove_dir_all(&folders.options.checkpoint_dir).unwrap();
    edit(&folders.segments()[0], |bytes| bytes[40] ^= 1);
    let mut log = folders.open();
    assert_eq!(log.damage.len(), 2);
    assert_eq!(log.writer.appended_events(), 3);
    assert_eq!(drain(&mut log).texts, ["a", "c"]);
}

#[test]
fn a_missing_segment_is_reported_and_its_ids_are_not_reused() {
    for (missing, expected) in ["cdefg", "abefg", "abcdg"].into_iter().enumerate() {
        let folders = Folders::new(SMALL_SEGMENT);
        folders.fill(&["a", "b", "c", "d", "e", "f"]);
        fs::remove_file(&folders.segments()[missing]).unwrap();
        let mut log = folders.open();
        commit(&mut log, "g");
        assert_eq!(log.writer.appended_events(), 7);
        let drained = drain(&mut log);
        assert_eq!(drained.texts.concat(), expected);
        assert_eq!(drained.ids[4].first_event, (4 << 32) + 6);
        let [damage] = &drained.damage[..] else {
            panic!("{drained:?}");
        };
        assert_eq!((damage.bytes, &damage.kept_at), (SMALL_SEGMENT, &None));
        let reason = &damage.reason;
        assert!(reason.ends_with("missing; events lost: 2"), "{reason}");
    }
}

#[test]
fn a_segment_that_comes_back_is_delivered_or_else_kept() {
    for passed in [0, 1] {
        let folders = Folders::new(SMALL_SEGMENT);
        folders.fill(&["a", "b", "c"]);
        let (segment, away) = (&folders.segments()[0], folders.root.path().join("away"));
        fs::rename(segment, &away).unwrap();
        take(&mut folders.open(), passed);
        fs::copy(&away, segment).unwrap();

        let mut log = folders.open();
        let delivered = drain(&mut log).texts.concat();
        let copies = log.damage.iter().flat_map(|damage| &damage.kept_at);
        let kept: Vec<_> = copies.map(|copy| fs::read(copy).unwrap()).collect();
        match passed {
            0 => assert_eq!((&*delivered, kept), ("abc", vec![])),
            _ => assert_eq!((&*delivered, kept), ("c", vec![fs::read(away).unwrap()])),
        }
    }
}

#[test]
fn a_later_format_is_refused() {
    let refusal = |folders: &Folders| match millrace_log::open(folders.options.clone()) {
        Err(Error::UnknownVersion { path, version: 2 }) => path,
        other => panic!("{other:?}"),
    };
    let folders = Folders::new(1 << 20);
    folders.fill(&["a"]);
    let checkpoint = folders.bookmark("checkpoint");
    edit(&checkpoint, |bytes| {
        bytes[8] = 2;
        let checksum = crc32fast::hash(&bytes[..60]);
        bytes[60..64].copy_from_slice(&checksum.to_le_bytes());
    });
    assert_eq!(refusal(&folders), checkpoint);

    let segment = &folders.segments()[0];
    fs::rename(segment, segment.with_extension("v2")).unwrap();
    assert_eq!(refusal(&folders), segment.with_extension("v2"));
}
