//! The taildir position file and the spooldir tracker.

use millrace_takeover::spool_tracker::{self, Tracker};
use millrace_takeover::taildir::{self, Entry};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const MARKER: &[u8] = b"0123456789abcdef";

fn entry(inode: u64, pos: u64, file: &str) -> Entry {
    let file = file.into();
    Entry { inode, pos, file }
}

/// A tracker of `in/a` with the given property, and where its header ends.
fn container(property: &[u8]) -> (Vec<u8>, usize) {
    let schema = br#"{"type":"record","name":"T","fields":[{"name":"offset","type":"long"}]}"#;
    let length = [0x8e, 0x01];
    let header: [&[u8]; 7] = [
        b"Obj\x01\x06\x08file\x08in/a",
        property,
        b"\x16avro.schema",
        &length,
        schema,
        b"\x00",
        MARKER,
    ];
    let header = header.concat();
    // Offsets 12 and 300.
    let blocks: [&[u8]; 5] = [&header, b"\x02\x02\x18", MARKER, b"\x02\x04\xd8\x04", MARKER];
    (blocks.concat(), header.len())
}

#[test]
fn a_position_file_is_read_as_gson_writes_it() {
    let json = br#"[{"inode":7,"pos":12,"file":"/a\u003db"},{"file":"/c","pos":0,"inode":-1}]"#;
    let expected = [entry(7, 12, "/a=b"), entry(u64::MAX, 0, "/c")];
    assert_eq!(taildir::parse(json).unwrap(), expected);
    assert_eq!(taildir::parse(b"").unwrap(), []);
    let latin1 = taildir::parse(b"[{\"inode\":1,\"pos\":2,\"file\":\"\xe9\"}]");
    assert_eq!(latin1.unwrap(), [entry(1, 2, "\u{fffd}")]);
}

#[test]
fn a_torn_or_incomplete_position_file_is_an_error() {
    for json in [r#"[{"inode":7,"pos":1"#, r#"[{"inode":7,"file":"a"}]"#] {
        let error = taildir::parse(json.as_bytes()).unwrap_err().to_string();
        assert!(error.contains("column"), "{error}");
    }
}

#[test]
fn a_position_file_is_written_in_ascii_with_java_longs() {
    let expected = br#"[{"inode":-1,"pos":3,"file":"/\u4e2d\ud83d\ude00"}]"#;
    assert_eq!(taildir::render(&[entry(u64::MAX, 3, "/中😀")]), expected);
}

#[test]
fn a_torn_tracker_gives_its_last_whole_offset() {
    let (bytes, header) = container(b"\x14avro.codec\x08null");
    for len in 0..=bytes.len() {
        let expected = match len.checked_sub(header) {
            None => None,
            Some(..19) => Some(0),
            Some(19..39) => Some(12),
            Some(_) => Some(300),
        };
        let file = "in/a".into();
        let expected = expected.map(|offset| Tracker { file, offset });
        assert_eq!(spool_tracker::parse(&bytes[..len]).ok(), expected);
    }
}

#[test]
fn a_compressed_container_is_not_a_tracker() {
    let (bytes, _) = container(b"\x14avro.codec\x0edeflate");
    let error = spool_tracker::parse(&bytes).unwrap_err().to_string();
    assert!(error.contains("codec"), "{error}");
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn what_is_rendered_is_parsed_back(inode: u64, offset in 0..1u64 << 63, file: String) {
        let entries = [entry(inode, offset, &file)];
        prop_assert_eq!(taildir::parse(&taildir::render(&entries)).unwrap(), entries);
        let tracker = Tracker { file, offset };
        prop_assert_eq!(spool_tracker::parse(&spool_tracker::render(&tracker)).unwrap(), tracker);
    }

    #[test]
    fn whatever_is_parsed_from_a_mutated_file_can_be_written_back(
        changes in prop::collection::vec(any::<(usize, u8)>(), 1..4),
    ) {
        let mutate = |mut bytes: Vec<u8>| {
            let len = bytes.len();
            changes.iter().for_each(|(index, byte)| bytes[index % len] = *byte);
            bytes
        };
        if let Ok(entries) = taildir::parse(&mutate(taildir::render(&[entry(1, 2, "/var/a")]))) {
            prop_assert_eq!(taildir::parse(&taildir::render(&entries)).unwrap(), entries);
        }
        if let Ok(tracker) = spool_tracker::parse(&mutate(container(b"\x02a\x02b").0)) {
            let again = spool_tracker::parse(&spool_tracker::render(&tracker));
            prop_assert_eq!(again.unwrap(), tracker);
        }
    }
}
