use millrace_java::{Charset, Zone};
use millrace_net::decode::syslog::{Decoder, Dialect, KeepFields};
use proptest::prelude::*;

use crate::invariants::{NOW, read_syslog, syslog_messages};
use crate::{seeded, show, soup};

fn standard(zone: &str) -> Dialect {
    Dialect::Standard { zone: Zone::parse(zone).unwrap(), custom: None }
}

fn read(dialect: &Dialect, keep: &str, limit: usize, input: &str) -> Vec<String> {
    let mut decoder = Decoder::new(dialect, KeepFields::parse(keep));
    read_syslog(input.as_bytes(), &mut decoder, Charset::UTF_8, limit, 7).iter().map(show).collect()
}

fn time_of(dialect: &Dialect, stamp: &str) -> String {
    let shown = read(dialect, "none", 999, &format!("<1>{stamp} h b\n")).remove(0);
    let millis = shown.split_once("timestamp=").unwrap().1.split([' ', '|']).next().unwrap();
    chrono::DateTime::from_timestamp_millis(millis.parse().unwrap())
        .unwrap()
        .naive_utc()
        .to_string()
}

#[test]
fn the_standard_parser_takes_whatever_has_a_priority() {
    for (line, expected) in [
        (
            "<165>1 2016-04-20T06:33:00Z web1 a b",
            "Facility=20 Severity=5 host=web1 priority=165 timestamp=1461133980000 version=1|a b",
        ),
        (
            "<13>2016-04-20T06:33:00 web1 a",
            "Facility=1 Severity=5 host=web1 priority=13 timestamp=1461133980000|a",
        ),
        (
            "<13>Apr 20 06:33:00 web1 su: a",
            "Facility=1 Severity=5 host=web1 priority=13 timestamp=1461133980000|su: a",
        ),
        ("<13>1 - - a", "Facility=1 Severity=5 priority=13 version=1|a"),
        ("<13>1 - web1 ", "Facility=1 Severity=5 host=web1 priority=13 version=1|<13>1 - web1 "),
        ("<13>Xyz 20 06:33:00 web1 a", "Facility=1 Severity=5 host=web1 priority=13|a"),
        ("<13>su: a", "Facility=1 Severity=5|<13>su: a"),
        ("<13>1 - web1 a\r", "Facility=1 Severity=5|<13>1 - web1 a\r"),
        ("<1234>a", "Facility=0 Severity=0 flume.syslog.status=Invalid|<1234>a"),
        ("<>a", "Facility=0 Severity=0 flume.syslog.status=Invalid|<>a"),
    ] {
        assert_eq!(read(&standard("UTC"), "none", 999, &format!("\n{line}\n\n")), [expected]);
    }
}

#[test]
fn the_multiport_parser_needs_a_time_and_a_host() {
    assert_eq!(
        read(&Dialect::Multiport, "none", 999, "<13>1 - - a\n<13>Apr 20 06:33:00 web1 \n"),
        [
            format!("Facility=1 Priority=13 Severity=5 Version=1 host=- timestamp={NOW}|a"),
            format!(
                "Facility=1 Priority=13 Severity=5 host=web1 timestamp={NOW}|<13>Apr 20 06:33:00 web1 "
            ),
        ]
    );
    for line in
        ["a", "<13>", "<13>Words that are no time at all", "<13>2016-04-20T06:33:00 h a", "<13>- h"]
    {
        assert_eq!(
            read(&Dialect::Multiport, "none", 999, line),
            [format!("flume.syslog.status=Invalid|{line}")]
        );
    }
}

#[test]
fn a_time_is_read_in_its_own_zone_or_else_in_the_agents() {
    let berlin = standard("Europe/Berlin");
    for (stamp, expected) in [
        ("2016-04-20T06:33:00.734999+08:00", "2016-04-19 22:33:00.734"),
        ("2016-04-20T06:33:00.5Z", "2016-04-20 06:33:00.500"),
        ("2016-04-20T06:33:00-03:30", "2016-04-20 10:03:00"),
        ("2016-04-20T06:33:00", "2016-04-20 04:33:00"),
        ("Mar 27 02:30:00", "2016-03-27 01:30:00"),
        ("Oct 25 02:30:00", "2015-10-25 01:30:00"),
    ] {
        assert_eq!(time_of(&berlin, stamp), expected);
    }
}

#[test]
fn a_date_without_a_year_is_at_most_a_month_ahead() {
    for dialect in [standard("UTC"), Dialect::Multiport] {
        assert_eq!(time_of(&dialect, "Jan  1 00:00:00"), "2016-01-01 00:00:00");
        assert_eq!(time_of(&dialect, "May 20 00:00:00"), "2016-05-20 00:00:00");
        assert_eq!(time_of(&dialect, "May 21 00:00:00"), "2015-05-21 00:00:00");
    }
}

#[test]
fn kept_fields_go_before_the_body() {
    let line = "<13>1 2016-04-20T06:33:00Z web1 a";
    for dialect in [standard("UTC"), Dialect::Multiport] {
        for (keep, body) in [
            ("TRUE", line),
            ("hostname, priority", "<13>web1 a"),
            ("version timestamp", "1 2016-04-20T06:33:00Z a"),
        ] {
            assert_eq!(read(&dialect, keep, 999, line)[0].split_once('|').unwrap().1, body);
        }
    }
}

#[test]
fn a_long_message_is_cut_and_its_rest_follows() {
    assert_eq!(
        read(&standard("UTC"), "none", 12, "<13>- h abcdefg\n"),
        [
            "Facility=1 Severity=5 flume.syslog.status=Incomplete host=h priority=13|abcd",
            "Facility=0 Severity=0 flume.syslog.status=Invalid|efg",
        ]
    );
}

#[test]
fn bodies_keep_their_bytes_in_any_charset() {
    let input = b"<13>- h \xC8\xD5\n<13>- h \xFF\n<13>- h a\n";
    let bodies = |dialect, charset| {
        let mut decoder = Decoder::new(&dialect, KeepFields::default());
        let events = read_syslog(input, &mut decoder, Charset::for_name(charset).unwrap(), 99, 99);
        events.into_iter().map(|event| event.body).collect::<Vec<_>>()
    };
    assert_eq!(bodies(Dialect::Multiport, "GBK"), [&b"\xC8\xD5"[..], b"<13>- h \xFF", b"a"]);
    assert_eq!(bodies(standard("UTC"), "UTF-8"), [&b"\xC8\xD5"[..], b"\xFF", b"a"]);
}

const PIECES: &[&str] = &[
    "\n<13>",
    "\n<165>1 ",
    "\n<13>Oct  1 22:14:15 web1 ",
    "\n<9>1 2016-04-20T06:33:00.734+08:00 web1 ",
    "\n<1>[2016/04/20] ",
    "2016-04-20T06:33:00",
    "Feb 29 23:59:60",
    ".5",
    "Z",
    "-",
    " ",
    "\r",
    "web1",
    "日志",
];

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_input_gives_the_same_events_however_it_arrives(data in soup(4, PIECES)) {
        syslog_messages(&data);
    }
}
