use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

fn charset(name: &str) -> Charset {
    Charset::for_name(name).unwrap()
}

fn records(joiner: &str) -> Option<Records> {
    Some(Records { boundary: Boundary::StartPrefix("[".into()), joiner: joiner.into() })
}

/// Bodies with their offsets, and the count of rejected lines.
fn frame(framing: &Framing, input: &[u8], read_size: usize) -> (Vec<(Vec<u8>, u64)>, usize) {
    let (mut framer, mut stream) = (Framer::new(framing.clone()), Stream::new(framing));
    let (mut events, mut rejected) = (Vec::new(), 0);
    for chunk in input.chunks(read_size).map(Some).chain([None]) {
        match chunk {
            Some(chunk) => framer.push(&mut stream, chunk),
            None => framer.finish(&mut stream),
        }
        let framed = framer.take(Some(Uuid::nil()));
        let offsets = &framed.events.origin().unwrap().offsets;
        events.extend(
            (0..framed.events.len()).map(|row| (framed.events.body(row).to_vec(), offsets[row])),
        );
        rejected += framed.rejected.len();
    }
    assert_eq!(stream.safe_offset(), input.len() as u64);
    (events, rejected)
}

fn bodies(framing: &Framing, input: &[u8]) -> Vec<String> {
    let whole = frame(framing, input, usize::MAX);
    for read_size in 1..input.len().min(40) {
        assert_eq!(frame(framing, input, read_size), whole, "reads of {read_size}");
    }
    whole.0.into_iter().map(|(body, _)| String::from_utf8(body).unwrap()).collect()
}

#[test]
fn characters_survive_every_read_boundary_in_every_charset() {
    for (name, text) in [
        ("UTF-8", "a中😀\r\n😀\n中"),
        ("GBK", "a中\r\n中中\n中"),
        ("UTF-16LE", "\u{a0d}中😀\r\n😀\n中"),
        ("UTF-16", "a中😀\r\n😀\n中"),
    ] {
        let mut input = Vec::new();
        charset(name).encode(text, &mut input);
        let framing = Framing {
            charset: charset(name),
            malformed: Some(Malformed::Fail),
            ..Framing::default()
        };
        assert_eq!(bodies(&framing, &input), text.lines().collect::<Vec<_>>(), "{name}");
    }
}

#[test]
fn a_mark_is_dropped_and_obeyed() {
    assert_eq!(bodies(&Framing::default(), b"\xEF\xBB\xBFa\nb\n"), ["a", "b"]);
    assert_eq!(bodies(&Framing::default(), b"\xFF\xFEa\0\r\0\n\0b\0"), ["a", "b"]);
}

#[test]
fn a_bare_cr_ends_a_line_only_where_java_says_so() {
    let input = b"one\r\ntwo\rthree\n\n\r\rlast";
    let framing = Framing { bare_cr_ends_line: true, ..Framing::default() };
    assert_eq!(bodies(&framing, input), ["one", "two", "three", "", "", "", "last"]);
    assert_eq!(bodies(&Framing::default(), input), ["one", "two\rthree", "", "\r\rlast"]);
}

#[test]
fn a_set_limit_counts_utf16_units_and_keeps_characters_whole() {
    let framing = Framing { limit: Some(4), ..Framing::default() };
    assert_eq!(
        bodies(&framing, "abcdefghij\n日志系统之\nabc😀\nabcd\n".as_bytes()),
        ["abcd", "efgh", "ij", "日志系统", "之", "abc", "😀", "abcd", ""]
    );
    let framing = Framing { limit: Some(1), ..Framing::default() };
    assert_eq!(bodies(&framing, "😀😀".as_bytes()), ["😀", "😀"]);
}

#[test]
fn records_are_joined_and_split_without_loss() {
    let framing = Framing { records: records("\n"), ..Framing::default() };
    assert_eq!(bodies(&framing, b"stray\n[1]\n a\n\n[2]"), ["stray", "[1]\n a\n", "[2]"]);
    let framing = Framing { records: records(""), limit: Some(8), ..Framing::default() };
    assert_eq!(bodies(&framing, b"[1]a\nbcde\nfgh\n[2]\n"), ["[1]abcde", "fgh", "[2]"]);
}

#[test]
fn docker_lines_stand_for_their_log() {
    let framing = Framing { records: records(""), docker: true, ..Framing::default() };
    let input = b"{\"log\":\"[1]\\n\",\"stream\":\"stdout\"}\nplain\n{\"log\":\" at\\n\"}\n";
    assert_eq!(bodies(&framing, input), ["[1]\n at\n"]);
    assert_eq!(frame(&framing, input, 7).1, 1);
}

#[test]
fn an_undecodable_start_line_does_not_glue_its_trace_to_the_record_before() {
    let framing =
        Framing { records: records(""), malformed: Some(Malformed::Fail), ..Framing::default() };
    assert_eq!(bodies(&framing, b"[1]\n[2]\xFF\n at\n"), ["[1]", " at"]);
}

#[test]
fn invalid_bytes_pass_through_where_no_charset_applies() {
    let framing = Framing { records: records(""), ..Framing::default() };
    for read_size in 1..12 {
        let (events, _) = frame(&framing, b"[\xD6\xD0\n\xE4\n[\n\xB8\xAD\n", read_size);
        assert_eq!(events, [(b"[\xD6\xD0\xE4".to_vec(), 0), (b"[\xB8\xAD".to_vec(), 6)]);
    }
}

#[test]
fn an_endless_line_comes_in_pieces_at_the_default_limit() {
    let line = "中".repeat(DEFAULT_LIMIT_BYTES);
    let framing = Framing { malformed: Some(Malformed::Fail), ..Framing::default() };
    let whole = frame(&framing, format!("{line}\nend\n").as_bytes(), usize::MAX);
    assert_eq!(frame(&framing, format!("{line}\nend\n").as_bytes(), 65_537), whole);
    let sizes: Vec<usize> = whole.0.iter().map(|(body, _)| body.len()).collect();
    assert_eq!(
        sizes,
        [DEFAULT_LIMIT_BYTES - 1, DEFAULT_LIMIT_BYTES - 1, DEFAULT_LIMIT_BYTES - 1, 3, 3]
    );
}

proptest! {
    #![proptest_config(Config { cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_bytes_give_the_same_events_for_any_read_size(
        input in prop::collection::vec(prop::sample::select(&b"[a\n\n\r\0\xE4\xB8\xAD\xFF\xFE\xF0"[..]), 0..80),
        name in prop::sample::select(&["UTF-8", "GBK", "UTF-16BE"][..]),
        malformed in prop::sample::select(&[None, Some(Malformed::Fail), Some(Malformed::Replace)][..]),
        limit in prop::option::of(1..6usize),
        (joined, bare_cr_ends_line, read_size) in (any::<bool>(), any::<bool>(), 1..9usize),
    ) {
        let records = records("|").filter(|_| joined);
        let framing = Framing { charset: charset(name), malformed, limit, records, bare_cr_ends_line, ..Framing::default() };
        let whole = frame(&framing, &input, usize::MAX);
        prop_assert_eq!(&frame(&framing, &input, read_size), &whole);
        let mut ids: Vec<_> = whole.0.iter().map(|(body, offset)| (*offset, body.len())).collect();
        ids.sort_unstable();
        ids.dedup();
        prop_assert_eq!(ids.len(), whole.0.len());
    }

    #[test]
    fn resuming_at_the_safe_offset_neither_loses_nor_repeats(text in "[\\[a中\n\r]{0,60}", cut in 0..200usize) {
        let framing = Framing { records: records("|"), bare_cr_ends_line: true, ..Framing::default() };
        let input = text.as_bytes();
        let (mut framer, mut stream) = (Framer::new(framing.clone()), Stream::new(&framing));
        framer.push(&mut stream, &input[..cut.min(input.len())]);
        let (before, after) = input.split_at(stream.safe_offset() as usize);
        let mut stream = Stream::resume(&framing, before.len() as u64, input, before);
        framer.push(&mut stream, after);
        framer.finish(&mut stream);
        let events = framer.take(None).events;
        let resumed: Vec<_> = (0..events.len()).map(|row| events.body_text(row).into_owned()).collect();
        prop_assert_eq!(resumed, bodies(&framing, input));
    }
}
