//! Prints the cost of typical per-event work: `cargo run --release -p millrace-java --example timings`.

use std::hint::black_box;
use std::time::Instant;

use millrace_java::{JodaParser, Regex, Replacement, Zone};

const RECORD: &str = "2015-07-29 19:13:24,282 INFO org.apache.hadoop.hdfs.server.datanode.DataNode: \
    Receiving BP-1347369012-10.190.173.170:blk_1073742826_2022 src: /10.190.173.170:45412";
const CHINESE: &str = "2015-07-29 19:13:24,282 WARN 订单服务: 用户 1347369012 的支付请求超时，\
    正在进行第 2 次重试，订单号 20150729191324，金额 128.00 元";
const FRAME: &str = "\tat org.apache.hadoop.hdfs.server.datanode.BlockReceiver.receivePacket(BlockReceiver.java:467)";
const ACCESS: &str = "192.0.2.17 - frank [29/Jul/2015:19:13:24 +0800] \"GET /shop/items/1347?page=2 HTTP/1.1\" 200 2326 \
    \"https://example.com/shop/\" \"Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 Chrome/44.0\"";

const STAMP: &str = r"\s?\d\d\d\d-\d\d-\d\d\s\d\d:\d\d:\d\d,\d\d\d";
const LEVEL: &str = r"^(?:\n)?(.+)\s(INFO|ERROR|WARN|DEBUG|FATAL)\s(.+)$";
const NGINX: &str =
    r#"^(\S+) - (\S+) \[([^\]]+)\] "(\w+) (\S+) ([^"]*)" (\d{3}) (\d+) "([^"]*)" "([^"]*)"$"#;
const LAZY_NGINX: &str =
    r#"(.*?) - (.*?) \[(.*?)\] "(.*?) (.*?) (.*?)" (.*?) (.*?) "(.*?)" "(.*?)""#;

fn main() {
    let trace = RECORD.to_owned() + &FRAME.repeat(30);
    for (what, pattern, text) in [
        ("stamp, record", STAMP, RECORD),
        ("stamp, stack frame", STAMP, FRAME),
        ("filter, no match", ".*DEBUG.*", RECORD),
    ] {
        let mut matcher = Regex::new(pattern).unwrap().matcher();
        report(&format!("is_match: {what}"), text, |text| matcher.is_match(text).unwrap());
    }
    for (what, pattern, text) in [
        ("level, record", LEVEL, RECORD),
        ("level, Chinese record", LEVEL, CHINESE),
        ("level, stack trace", LEVEL, &trace),
        ("nginx, ten groups", NGINX, ACCESS),
        ("nginx, ten lazy groups", LAZY_NGINX, ACCESS),
        ("nginx, with look-ahead", &format!("{NGINX}(?!x)"), ACCESS),
        ("level, with look-ahead", &format!("{LEVEL}(?!x)"), RECORD),
    ] {
        let mut matcher = Regex::new(pattern).unwrap().matcher();
        report(&format!("find: {what}"), text, |text| assert!(matcher.find(text).unwrap()));
    }

    let regex = Regex::new(r"\b(\d{1,3}\.){3}\d{1,3}\b").unwrap();
    let (mask, mut matcher, mut out) =
        (Replacement::parse("x.x.x.x", &regex).unwrap(), regex.matcher(), String::new());
    report("replace_all: two addresses", RECORD, |text| {
        out.clear();
        matcher.replace_all(text, &mask, &mut out).unwrap()
    });

    let parser = JodaParser::parse("yyyy-MM-dd HH:mm:ss,SSS").unwrap();
    for id in ["UTC", "Asia/Shanghai"] {
        let zone = Zone::parse(id).unwrap();
        report(&format!("Joda: {id}"), &RECORD[..23], |text| parser.millis(text, &zone).unwrap());
    }
}

/// Takes the best of many short rounds, which a busy machine disturbs least.
fn report<T>(what: &str, text: &str, mut work: impl FnMut(&str) -> T) {
    const CALLS: u32 = 1000;
    let round = |_| {
        let began = Instant::now();
        for _ in 0..CALLS {
            black_box(work(black_box(text)));
        }
        began.elapsed() / CALLS
    };
    let best = (0..300).map(round).min().unwrap_or_default();
    println!("{what:32} {:5} bytes {:6} ns", text.len(), best.as_nanos());
}
