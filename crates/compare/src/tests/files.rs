//! Files as people really have them.

use millrace_test_support::Scratch;
use serde_json::json;

use super::{counts, line, path, try_compare, write};
use crate::Result;
use crate::report::{Report, Verdict};

fn against_two_lines(bytes: impl AsRef<[u8]>) -> Result<Report> {
    let scratch = Scratch::default();
    scratch.write("b", bytes);
    try_compare(&write(&scratch, "a", &[line("é"), line("y")]), &path(&scratch, "b"), &[])
}

#[test]
fn marks_padding_escapes_and_line_ends_change_nothing() {
    let report =
        against_two_lines("\u{feff}{ \"@message\" : \"\\u00e9\" }\r\n\r\n  {\"@message\":\"y\"}");
    assert_eq!(report.unwrap().verdict, Verdict::Same);
}

#[test]
fn a_broken_line_is_named_and_an_unfinished_one_left_out() {
    let report = against_two_lines("{\"@message\":\"y\"}\n{oops}\n[1]\n{\"@message\":\"").unwrap();
    assert_eq!(
        (report.verdict, report.b.unreadable, report.b.unfinished_files),
        (Verdict::Inconclusive, 2, 1)
    );
    assert!(report.to_string().contains("first b:2: it is not valid JSON"), "{report}");
    assert_eq!(against_two_lines("{\"a\":".repeat(100_000) + "\n").unwrap().b.unreadable, 1);
}

#[test]
fn other_formats_are_refused_with_the_cause() {
    let refusal = |bytes: &[u8]| against_two_lines(bytes).err().unwrap();
    assert!(refusal(b"\xFF\xFE{\0}\0").contains("UTF-16"));
    assert!(refusal(b"\x1F\x8B\x08").contains("compressed"));
    assert!(refusal(&b"plain text\n".repeat(200)).contains("one JSON object on each line"));
    assert!(refusal(&vec![b'['; 9 << 20]).contains("b:1 is longer than 8 MiB"));
}

#[test]
fn a_shadow_folder_is_read_without_its_state_and_dead_letters() {
    let scratch = Scratch::default();
    write(&scratch, "shadow/k1.ndjson", &[json!({ "_index": "i", "_source": line("x") })]);
    write(&scratch, "shadow/k2.NDJSON", &[line("y"), json!({ "_dead_letter": { "body": "z" } })]);
    write(&scratch, "shadow/state/dead-letters/k1.ndjson", &[line("state")]);
    scratch.write("shadow/notes.txt", "not JSON");
    let a = write(&scratch, "a", &[line("x"), line("y")]);
    let report = try_compare(&a, &path(&scratch, "shadow"), &[]).unwrap();
    assert_eq!((counts(&report), report.b.dead_letters), ([2, 0, 0, 0, 0, 0], 1));
    assert!(
        try_compare(&a, &path(&scratch, "shadow/state"), &[]).err().unwrap().contains("holds no")
    );
}
