use millrace_core::event::Origin;
use serde_json::{Value, json};

use super::{Headers, STOCK, events, render};

const FLAT: &str = "serializer.flattenHeaders = true";
const DYNAMIC: &str =
    "serializer = org.apache.flume.sink.elasticsearch.ElasticSearchDynamicSerializer";
const COGNITREE: &str =
    "type = com.cognitree.flume.sink.elasticsearch.ElasticSearchSink\nes.client.hosts = a\n";
/// 20:33 in UTC, and so the next day in the tests' local zone.
const MILLIS: &str = "1461184380734";
const DATE: &str = "2016-04-20T20:33:00.734Z";

fn line(keys: &str, headers: Headers<'_>, body: &str) -> Value {
    render(&format!("{STOCK}{keys}"), &events(&[(headers, body)])).remove(0)
}

fn source(keys: &str, headers: Headers<'_>, body: &str) -> Value {
    line(keys, headers, body)["_source"].take()
}

#[test]
fn the_logstash_layout_lifts_a_header_unless_its_field_is_given() {
    assert_eq!(
        source(
            "",
            &[("timestamp", MILLIS), ("host", "h"), ("type", "t"), ("@type", "u"), ("source", " ")],
            "a"
        ),
        json!({"@message": "a", "@timestamp": DATE, "@source_host": "h",
            "@fields": {"timestamp": MILLIS, "host": "h", "type": "t", "@type": "u", "source": " "}})
    );
}

#[test]
fn the_flat_layout_has_a_date_and_a_numeric_offset() {
    assert_eq!(
        source(FLAT, &[("timestamp", MILLIS), ("offset", "12"), ("n", "12")], "a"),
        json!({"@message": "a", "@timestamp": DATE, "offset": 12, "n": "12"})
    );
    assert_eq!(
        source(FLAT, &[("timestamp", "noon"), ("offset", "far")], "a"),
        json!({"@message": "a", "timestamp": "noon", "offset": "far"})
    );
    assert_eq!(
        source(FLAT, &[("timestamp", MILLIS), ("@timestamp", "2020-01-01")], "a"),
        json!({"@message": "a", "timestamp": MILLIS, "@timestamp": "2020-01-01"})
    );
}

#[test]
fn only_one_listed_source_makes_the_flat_layout_the_default() {
    let is_flat = |keys: &str| source(keys, &[("h", "1")], "a").get("h").is_some();
    let pku = "a1.sources.r1.type = com.pku.flume.MultiLineExecSource\n";
    assert!(is_flat(&format!("{pku}a1.sources = r0 r1")));
    assert!(!is_flat(&format!("{pku}a1.sources = r0")));
    assert!(!is_flat(&format!("{pku}a1.sources = r1\nserializer.flattenHeaders = false")));
    assert!(!is_flat("a1.sources = r1\na1.sources.r1.type = multiexec"));
}

#[test]
fn a_header_with_the_name_of_the_body_is_renamed() {
    assert_eq!(source(DYNAMIC, &[("body", "h")], "a"), json!({"body": "a", "body_1": "h"}));
    assert_eq!(
        source(FLAT, &[("@message", "h"), ("@message_1", "i")], "a"),
        json!({"@message": "a", "@message_2": "h", "@message_1": "i"})
    );
}

#[test]
fn only_a_broken_header_is_dropped() {
    let twice = r#"{"a":1,"a":2}"#;
    let headers =
        [("good", "{\n\"a\": 1}"), ("twice", twice), ("text", "Topic {x}"), ("bad", "{x}")];
    assert_eq!(
        source(DYNAMIC, &headers, "{x}"),
        json!({"body": "{x}", "good": {"a": 1}, "twice": twice, "text": "Topic {x}"})
    );
    assert_eq!(
        source(&format!("{DYNAMIC}\nserializer.invalidJsonHeader = string"), &headers, "")["bad"],
        "{x}"
    );
}

#[test]
fn every_layout_has_a_date_in_a_data_stream() {
    for layout in ["", FLAT, DYNAMIC] {
        let keys = format!("dataStream = true\n{layout}");
        assert_eq!(line(&keys, &[], "a")["_index"], "flume");
        assert!(source(&keys, &[("@timestamp", "")], "a")["@timestamp"].as_str().unwrap() > "2020");
        assert_eq!(source(&keys, &[("timestamp", MILLIS)], "a")["@timestamp"], DATE);
        assert_eq!(source(&keys, &[("@timestamp", "2020-01-01")], "a")["@timestamp"], "2020-01-01");
    }
}

#[test]
fn the_added_date_is_in_utc_and_escapes_are_local() {
    let index = |keys: &str| line(keys, &[("timestamp", MILLIS)], "a")["_index"].take();
    assert_eq!(index("indexName = d%d\nindexNameBuilder.dateFormat = yyyy"), "d21-2016-04-20");
    assert_eq!(
        index("indexName = d%d\nindexDateFormat = yyyy.MM.dd\nindexTimeZone = CST"),
        "d20-2016.04.20"
    );
    assert_eq!(index("indexTimeZone = Asia/Shanghai"), "flume-2016-04-21");
}

#[test]
fn each_event_of_a_batch_gets_its_own_index() {
    let batch = events(&[
        (&[("app", "a"), ("timestamp", "0")], ""),
        (&[("app", "b"), ("timestamp", "0")], ""),
        (&[("app", "b"), ("timestamp", "-1")], ""),
        (&[("app", "b"), ("@timestamp", MILLIS)], ""),
    ]);
    let lines = render(&format!("{STOCK}indexName = %{{app}}"), &batch);
    let indices: Vec<_> = lines.iter().map(|line| &line["_index"]).collect();
    assert_eq!(indices, ["a-1970-01-01", "b-1970-01-01", "b-1969-12-31", "b-2016-04-20"]);
    assert_eq!(lines[2]["_source"]["@timestamp"], "1969-12-31T23:59:59.999Z");
}

#[test]
fn an_id_tells_a_record_that_was_cut_short_from_the_whole() {
    let id = |keys: &str, offset, body| {
        let mut batch = events(&[(&[("key", "k")], body)]);
        batch.set_origin(Origin { stream: Default::default(), offsets: vec![offset] });
        render(&format!("{STOCK}{keys}"), &batch)[0]["_id"].take()
    };
    assert_eq!(id("deduplicate = true", 7, "whole"), "AAAAAAAAAAAAAAAAAAAAAA-7-5");
    assert_ne!(id("deduplicate = true", 7, "whole"), id("deduplicate = true", 7, "who"));
    assert_eq!(id("deduplicate = true\nidHeader = key", 7, "whole"), "k");
    assert_eq!(id("", 7, "whole"), Value::Null);
}

#[test]
fn cognitree_takes_the_body_as_the_document_and_names_from_headers() {
    let keys = format!(
        "{COGNITREE}es.index = 100%d\nserverVersion = 6
        es.index.builder = com.cognitree.flume.sink.elasticsearch.HeaderBasedIndexBuilder"
    );
    let batch = events(&[
        (&[("index", "i"), ("type", "t"), ("id", "7")], r#"{"a":1}"#),
        (&[], "{}"),
        (&[], "text"),
    ]);
    let lines = render(&keys, &batch);
    assert_eq!(lines[0], json!({"_index": "i", "_type": "t", "_id": "7", "_source": {"a": 1}}));
    assert_eq!(lines[1], json!({"_index": "100%d", "_type": "default", "_source": {}}));
    assert_eq!(lines[2]["_dead_letter"]["reason"], "invalid_json_body");
}

#[test]
fn cognitree_splits_csv_into_typed_fields() {
    let keys = format!(
        "{COGNITREE}es.serializer = com.cognitree.flume.sink.elasticsearch.CsvSerializer
        es.serializer.csv.fields = id:int,name:string,ok:boolean,share:float
        es.serializer.csv.delimiter = [;|]"
    );
    let lines = render(
        &keys,
        &events(&[(&[], "1;ann|TRUE;0.1;extra"), (&[], "x;ann;no;1"), (&[], "1;ann")]),
    );
    assert_eq!(lines[0]["_source"], json!({"id": 1, "name": "ann", "ok": true, "share": 0.1}));
    assert!(lines[1..].iter().all(|line| line["_dead_letter"]["reason"] == "invalid_csv_body"));
}
