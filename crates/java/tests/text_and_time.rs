//! What Java cannot be asked about: Flume's escapes, and this crate's own promises.

use millrace_java::{Charset, DateFormat, Escapes, JodaParser, Malformed, Zone};

/// Sunday 5 July 2015, 19:03:04.282 in Shanghai.
const INSTANT: i64 = 1_436_094_184_282;

fn expand(text: &str) -> String {
    let escapes = Escapes::parse(text).unwrap();
    let header = |index: usize| (escapes.header_names()[index] == "app.name-1").then_some("$1\\%Y");
    let mut out = String::new();
    escapes.expand(header, INSTANT, &Zone::system(Some("Asia/Shanghai")), &mut out);
    out
}

#[test]
fn every_time_escape_expands() {
    assert_eq!(
        expand("%Y %y %m %n %b %B %d %e %j %a %A"),
        "2015 15 07 7 Jul July 05 5 186 Sun Sunday"
    );
    assert_eq!(expand("%H %k %I %l %p %M %S %z"), "19 19 07 7 PM 03 04 +0800");
    assert_eq!(expand("%s %t|%D|%c"), "1436094184 1436094184282|07/05/15|Sun Jul 5 19:03:04 2015");
}

#[test]
fn a_header_is_inserted_as_it_is() {
    assert_eq!(expand("/%{app.name-1}/%{missing}/"), "/$1\\%Y//");
    assert_eq!(Escapes::parse("%{a}%{b}%{a}").unwrap().header_names(), ["a", "b"]);
}

#[test]
fn what_is_no_escape_stays_and_an_unknown_letter_goes() {
    assert_eq!(
        expand("%%Y %q%1 %{a b} %{} %{%Y} %[a-b] %中 %{open %"),
        "%Y  %{a b} %{} %{2015} %[a-b] %中 %{open %"
    );
}

#[test]
fn host_escapes_are_known_in_any_case() {
    assert_eq!(expand("%[LocalHost]"), millrace_java::host_name());
    assert!(Escapes::parse("%[host]").unwrap_err().to_string().contains("%[localhost]"));
}

#[test]
fn the_finest_escape_sets_the_resolution() {
    for (text, resolution) in
        [("%{a}%%", i64::MAX), ("%Y%m%d", 60_000), ("%Y%s", 1000), ("%c", 1000), ("%t%Y", 1)]
    {
        let escapes = Escapes::parse(text).unwrap();
        assert_eq!(
            (escapes.resolution_millis(), escapes.uses_time()),
            (resolution, resolution != i64::MAX),
            "{text}"
        );
    }
}

#[test]
fn any_instant_prints_the_same_throughout_its_resolution() {
    let mut rng = fastrand::Rng::with_seed(5);
    let zones =
        ["GMT-23:59", "Asia/Kathmandu", "Australia/Lord_Howe"].map(|id| Zone::parse(id).unwrap());
    for letter in "GyYMwWDdFEuaHkKhmsSzZX".chars() {
        let format = DateFormat::parse(&letter.to_string()).unwrap();
        for zone in &zones {
            let print = |millis| {
                let mut out = String::new();
                format.format(millis, zone, &mut out);
                out
            };
            assert!(
                [i64::MIN, i64::MAX, rng.i64(..)]
                    .into_iter()
                    .all(|millis| !print(millis).is_empty())
            );
            for _ in 0..50 {
                let millis = rng.i64(0..4 * INSTANT);
                assert_eq!(print(millis), print(millis - millis % format.resolution_millis()));
            }
        }
    }
}

#[test]
fn a_skipped_or_absurd_time_is_no_instant() {
    let parser = JodaParser::parse("yyyy-MM-dd HH:mm").unwrap();
    let zone = Zone::parse("America/New_York").unwrap();
    for text in
        ["2015-03-08 02:30", "999999999-01-01 00:00", "2015-02-29 00:00", "2015-01-01 00:00 ", "中"]
    {
        assert_eq!(parser.millis(text, &zone), None, "{text}");
    }
}

#[test]
fn a_cut_falls_on_the_last_boundary_that_fits() {
    for name in
        ["UTF-8", "UTF-16BE", "UTF-16LE", "GBK", "GB18030", "Big5", "Shift_JIS", "EUC-JP", "latin1"]
    {
        let charset = Charset::for_name(name).unwrap();
        let (mut raw, mut boundaries) = (Vec::new(), vec![0]);
        for character in "a中表ｱé😀文1\n".split_inclusive(|_| true) {
            charset.encode(character, &mut raw);
            boundaries.push(raw.len());
        }
        assert!(raw.ends_with(charset.line_feed()));
        for max in 0..raw.len() + 3 {
            let expected = boundaries.iter().rfind(|boundary| **boundary <= max);
            assert_eq!(Some(&charset.floor_boundary(&raw, max)), expected, "{name} at {max}");
        }
    }
}

#[test]
fn any_bytes_decode_or_leave_the_text_as_it_was() {
    let mut rng = fastrand::Rng::with_seed(9);
    for name in
        ["UTF-8", "UTF-16", "GB18030", "Big5", "SJIS", "EUC-JP", "EUC-KR", "ASCII", "cp1252"]
    {
        let charset = Charset::for_name(name).unwrap();
        for _ in 0..500 {
            let raw: Vec<u8> = (0..rng.usize(..12)).map(|_| rng.u8(..)).collect();
            let (mut strict, mut lenient) = ("kept".to_owned(), "kept".to_owned());
            charset.decode(&raw, Malformed::Replace, &mut lenient).unwrap();
            match charset.decode(&raw, Malformed::Fail, &mut strict) {
                Ok(()) => assert_eq!(strict, lenient),
                Err(_) => assert!(strict == "kept" && lenient.contains('\u{fffd}')),
            }
            assert!(charset.floor_boundary(&raw, 5) <= raw.len().min(5));
        }
    }
}

#[test]
fn a_byte_order_mark_names_its_charset() {
    assert_eq!(Charset::for_mark(b"\xEF\xBB\xBFa"), Some((Charset::UTF_8, 3)));
    assert_eq!(Charset::for_mark(b"\xEF\xBB"), None);
    let (little, length) = Charset::for_mark(b"\xFF\xFEa\0").unwrap();
    assert_eq!((little.name(), length, little.carriage_return()), ("UTF-16LE", 2, &b"\r\0"[..]));
}
