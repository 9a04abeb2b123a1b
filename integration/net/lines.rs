//! Netcat, syslog and the generators.

use std::io::{Read, Write};
use std::time::Duration;

use millrace_test_support::Signal;
use serde_json::json;

use crate::rig::{NETCAT, Rig, SYSLOG, ask, exchange, read_all};

#[test]
fn netcat_answers_each_line_in_its_place() {
    let rig = Rig::start(&[NETCAT]);
    assert_eq!(rig.exchange(b"a\n\xFF\nb\nlast"), "OK\nFAILED: Event is not valid UTF-8\nOK\nOK\n");
    assert_eq!(rig.bodies(3), ["a", "b", "last"]);
    assert_eq!(rig.agent.wait_for_dead_letters(1)[0]["reason"], "undecodable");
}

#[test]
fn netcat_can_be_silent_and_read_another_charset() {
    let rig = Rig::start(&[NETCAT, "ack-every-event = false\nencoding = GBK"]);
    assert_eq!(rig.exchange(b"\xC8\xD5\xD6\xBE\n"), "");
    assert_eq!(rig.bodies(1), ["日志"]);
}

#[test]
fn netcat_refuses_a_long_line_in_words_that_arrive() {
    let rig = Rig::start(&[NETCAT, "max-line-length = 8"]);
    let reply = rig.exchange(format!("short\n{}\n", "x".repeat(300_000)));
    assert_eq!(
        reply,
        "OK\nFAILED: Event exceeds the maximum length (8 chars, including newline)\n"
    );
}

#[test]
fn netcat_holds_its_answer_while_the_channel_is_full() {
    let rig = Rig::start_blocked(&[NETCAT]);
    let mut stream = rig.connect();
    assert_eq!(ask(&stream, "a\n"), "OK");
    stream.write_all(b"b\n").unwrap();
    let mut impatient = stream.try_clone().unwrap();
    impatient.set_read_timeout(Some(Duration::from_millis(300))).unwrap();
    assert!(impatient.read(&mut [0]).is_err());
    stream.set_read_timeout(Some(millrace_test_support::PATIENCE)).unwrap();
    rig.mock.heal();
    assert_eq!(ask(&stream, ""), "OK");
    assert_eq!(rig.bodies(2), ["a", "b"]);
}

#[test]
fn what_was_answered_ok_survives_a_kill_in_a_file_channel() {
    let channel = "a1.channels.c1.type = file\na1.channels.c1.minimumRequiredSpace = 1048576";
    let mut rig = Rig::new(&[NETCAT, channel]);
    rig.mock.on_bulk(|_| millrace_test_support::Reply::Raw(503, String::new()));
    rig = rig.listening();
    assert_eq!(rig.exchange("a\nb\n"), "OK\nOK\n");
    rig.agent.kill();
    rig.mock.heal();
    rig.agent.start();
    assert_eq!(rig.bodies(2), ["a", "b"]);
}

#[test]
fn a_stop_keeps_the_start_of_a_line_as_a_dead_letter() {
    let mut rig = Rig::start(&[NETCAT]);
    let stream = rig.connect();
    assert_eq!(ask(&stream, "a\nhalf"), "OK");
    rig.agent.stop();
    assert_eq!((rig.bodies(1), read_all(&stream)), (vec!["a".to_owned()], String::new()));
    assert_eq!(rig.agent.dead_letters()[0]["reason"], "unfinished_line");
}

#[test]
fn a_stop_takes_in_what_the_system_has_received() {
    let mut rig = Rig::start(&[SYSLOG]);
    rig.agent.signal(Signal::STOP);
    let streams: Vec<_> = (0..20).map(|_| rig.connect()).collect();
    for mut stream in &streams {
        stream.write_all("<13>- h a\n".repeat(100).as_bytes()).unwrap();
    }
    rig.agent.signal(Signal::TERM);
    rig.agent.signal(Signal::CONT);
    assert!(rig.agent.wait_for_exit().success());
    assert_eq!(rig.mock.documents().len(), 2000);
}

#[test]
fn syslog_names_its_sender_and_takes_the_confs_format() {
    let format = r"format.regex = <(\\d+)>()\\[(.*?)\\] (\\S+) (.*)
        format.search = _
        format.replace = T
        format.dateFormat = yyyy/MM/dd'T'HH:mmXXX";
    let rig = Rig::start(&[SYSLOG, "clientIPHeader = ip\nclientHostnameHeader = name", format]);
    rig.exchange("<13>[2016/04/20_08:33+02:00] web1 paid");
    let expected = json!({
        "body": "paid", "host": "web1", "timestamp": "1461133980000", "priority": "13",
        "Facility": "1", "Severity": "5", "ip": "127.0.0.1", "name": "localhost",
    });
    assert_eq!(rig.events(1), [expected]);
}

#[test]
fn multiport_listens_on_each_port() {
    let keys = "type = multiport_syslogtcp\nhost = 127.0.0.1\nports = 0 0\nportHeader = port\ncharset.default = GBK";
    let rig = Rig::start(&[keys]);
    assert_eq!(rig.ports.len(), 2);
    for (place, port) in rig.ports.iter().enumerate() {
        exchange(*port, b"<13>1 - web1 \xC8\xD5\xD6\xBE\n");
        let event = &rig.events(place + 1)[place];
        assert_eq!((&event["port"], &event["body"]), (&json!(port.to_string()), &json!("日志")));
    }
}

#[test]
fn a_netcat_datagram_is_divided_into_lines() {
    let rig = Rig::start(&["type = netcatudp\nbind = 127.0.0.1\nport = 0\nremoteAddress = peer"]);
    let peer = format!("/127.0.0.1:{}", rig.send_datagram("a\nb\n"));
    assert_eq!(
        rig.events(2),
        [json!({"body": "a", "peer": peer}), json!({"body": "b", "peer": peer})]
    );
}

#[test]
fn a_syslog_datagram_is_one_message_however_long() {
    let rig =
        Rig::start(&["type = syslogudp\nhost = 127.0.0.1\nport = 0\nclientHostnameHeader = name"]);
    let trace = format!("failed{}", "\n\tat a.b(C.java)".repeat(1000));
    rig.send_datagram(format!("<13>1 - web1 {trace}\n"));
    assert_eq!((rig.bodies(1), &rig.events(1)[0]["host"]), (vec![trace], &json!("web1")));
}

#[test]
fn datagrams_that_the_system_drops_are_reported() {
    let rig = Rig::start_blocked(&["type = syslogudp\nhost = 127.0.0.1\nport = 0"]);
    for _ in 0..600 {
        rig.send_datagram([b'a'; 60_000]);
    }
    rig.agent.wait_for_log("the system dropped");
}

#[test]
fn seq_counts_up_to_its_total() {
    let mut rig = Rig::new(&["type = seq\ntotalEvents = 1500"]);
    rig.agent.start();
    rig.events(1500);
    rig.agent.stop();
    let mut numbers: Vec<u32> = rig.bodies(0).iter().map(|body| body.parse().unwrap()).collect();
    numbers.sort_unstable();
    assert!(numbers.into_iter().eq(0..1500));
}

#[test]
fn stress_ends_with_the_batch_that_reaches_its_goal() {
    let keys = "size = 3\nbatchSize = 4\nmaxSuccessfulEvents = 10\nmaxEventsPerSecond = 500";
    let mut rig = Rig::new(&["type = org.apache.flume.source.StressSource", keys]);
    rig.agent.start();
    rig.events(12);
    rig.agent.stop();
    assert_eq!(rig.bodies(0), ["\x7f\x7f\x7f"; 12]);
}
