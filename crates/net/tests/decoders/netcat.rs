use millrace_java::Charset;
use proptest::prelude::*;

use crate::invariants::{netcat_lines, read_lines};
use crate::{seeded, show, soup};

fn read(input: &[u8], charset: &str, limit: usize) -> (Vec<String>, usize, bool) {
    let (events, rejected, is_too_long) =
        read_lines(input, Charset::for_name(charset).unwrap(), limit, 1);
    (events.iter().map(show).collect(), rejected, is_too_long)
}

#[test]
fn an_empty_line_a_cr_and_a_last_line_without_a_break_are_kept() {
    assert_eq!(read(b"a\r\n\nb", "UTF-8", 99).0, ["|a\r", "|", "|b"]);
}

#[test]
fn the_limit_counts_javas_characters_and_the_break() {
    assert!(!read("日志志\n".as_bytes(), "UTF-8", 4).2);
    assert!(read("日志😀\n".as_bytes(), "UTF-8", 4).2);
    assert_eq!(read(b"abc\nabcd\nx\n", "UTF-8", 4), (vec!["|abc".to_owned()], 0, true));
}

#[test]
fn other_charsets_become_utf8() {
    assert_eq!(read(b"\xC8\xD5\xD6\xBE\n", "GBK", 99).0, ["|日志"]);
    // The first two characters hold the bytes of a line feed between them.
    assert_eq!(read(b"\xFF\xFE\x05\x0A\x00\x4E\x0A\x00a\x00", "UTF-16", 99).0, ["|ਅ一", "|a"]);
}

#[test]
fn a_line_that_is_not_text_spares_its_neighbours() {
    assert_eq!(
        read(b"a\n\xFF\nb\n", "UTF-8", 99),
        (vec!["|a".to_owned(), "|b".to_owned()], 1, false)
    );
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_input_gives_the_same_lines_however_it_arrives(
        data in soup(3, &["\n", "\n\0", "\r", "a", "some words of a line", "日志", "😀", "\0"]),
    ) {
        netcat_lines(&data);
    }
}
