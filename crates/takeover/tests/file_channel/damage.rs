//! Files that a crash has cut short, and files that cannot be imported.

use std::fs;

use crate::encode::{delimited, fixed32, nested};
use crate::{import, killed, refusal};

const LOG: &str = "data0/log-1";
const PUT_BYTES: usize = 69;
const COMMIT_BYTES: usize = 36;

#[test]
fn a_torn_last_transaction_is_left_out() {
    let flume = killed();
    let end = flume.log_len(1);
    for cut in end - PUT_BYTES - COMMIT_BYTES..end {
        for padding in [None, Some(0x80), Some(0)] {
            flume.kill();
            flume.edit(LOG, |bytes| {
                bytes.truncate(cut);
                bytes.extend(padding.into_iter().flat_map(|byte| [byte; 200]));
            });
            // A commit ends in four zeros, which the padding restores.
            let whole = padding == Some(0) && cut >= end - 4;
            let expected = &["b", "c"][..1 + usize::from(whole)];
            assert_eq!(import(&flume, None), expected, "{cut} {padding:?}");
        }
    }
}

#[test]
fn a_damaged_record_is_refused_by_file_and_offset() {
    let flume = killed();
    let commit = flume.log_len(1) - COMMIT_BYTES;
    let (checkpointed, replayed) = (PUT_BYTES, commit - PUT_BYTES);
    let (marker, length, kind, body) = (0, 2, 7, PUT_BYTES - 11);
    let puts = [checkpointed, replayed].map(|put| [marker, length, kind, body].map(|at| (put, at)));
    let commits = [marker, length, kind, COMMIT_BYTES - 5].map(|at| (commit, at));
    for (record, at) in puts.into_iter().flatten().chain(commits) {
        flume.kill();
        flume.edit(LOG, |bytes| bytes[record + at] ^= 0xff);
        let expected = format!("log-1 is corrupt at offset {record}:");
        assert!(refusal(&flume).contains(&expected), "{record} {at}");
    }
}

#[test]
fn records_struck_out_by_the_integrity_tool_are_skipped() {
    let flume = killed();
    let replayed = flume.log_len(1) - COMMIT_BYTES - PUT_BYTES;
    for (struck, left) in [(PUT_BYTES, "c"), (replayed, "b")] {
        flume.kill();
        flume.edit(LOG, |bytes| bytes[struck] = 0);
        assert_eq!(import(&flume, None), [left]);
    }
}

#[test]
fn an_unusable_checkpoint_is_rebuilt_from_the_logs() {
    let flume = killed();
    for name in ["checkpoint", "checkpoint.meta", "inflightputs", "inflighttakes"] {
        let name = format!("cp/{name}");
        flume.kill();
        flume.edit(&name, |bytes| bytes.truncate(bytes.len() - 9));
        assert_eq!(import(&flume, None), ["b", "c"], "{name}");
        fs::remove_file(flume.path(&name)).unwrap();
        assert_eq!(import(&flume, None), ["b", "c"], "{name}");
    }
    // The write order, and the flag that says a checkpoint is being written.
    for word in [1, 4] {
        flume.kill();
        flume.edit("cp/checkpoint", |bytes| {
            bytes[word * 8 + 7] ^= 1;
            let last = bytes.len() - 1;
            bytes[last] = 0;
        });
        assert_eq!(import(&flume, None), ["b", "c"]);
    }
}

#[test]
fn a_missing_log_is_not_an_empty_backlog() {
    let flume = killed();
    fs::remove_dir_all(flume.path("data0")).unwrap();
    assert!(refusal(&flume).contains("log-1, which is in no data folder"));
}

#[test]
fn metadata_caught_in_mid_rename_is_found() {
    let flume = killed();
    let temporary = flume.path("data0/log-1.meta.tmp");
    fs::rename(flume.path("data0/log-1.meta"), &temporary).unwrap();
    assert_eq!(import(&flume, None), ["b", "c"]);
    fs::remove_file(temporary).unwrap();
    assert!(refusal(&flume).contains("log-1.meta is missing or corrupt"));
}

#[test]
fn encryption_and_other_versions_are_refused() {
    let flume = killed();
    let meta = flume.path("data0/log-1.meta");
    let encrypted = [fixed32(1, 3), fixed32(2, 1), nested(5, &nested(1, b"AES"))];
    fs::write(&meta, delimited(&encrypted.concat())).unwrap();
    assert!(refusal(&flume).contains("log-1 is encrypted"));

    fs::write(&meta, delimited(&fixed32(1, 4))).unwrap();
    assert!(refusal(&flume).contains("log-1 has format version 4"));

    fs::remove_file(meta).unwrap();
    fs::write(flume.path(LOG), [0, 0, 0, 2, 0, 0, 0, 1]).unwrap();
    assert!(refusal(&flume).contains("log-1 has format version 2"));

    flume.kill();
    flume.edit("cp/checkpoint", |bytes| bytes[7] = 4);
    assert!(refusal(&flume).contains("checkpoint has format version 4"));
}
