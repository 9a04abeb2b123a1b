use millrace_net::decode::request::{Handler, Request};
use proptest::prelude::*;

use crate::invariants::{http_requests, rows};
use crate::{seeded, show, soup};

const FORM: &str = "application/x-www-form-urlencoded";

/// The events, or else the status.
fn post(handler: &Handler, query: &str, content_type: &str, body: &[u8]) -> String {
    match handler.events(&Request { query, content_type: Some(content_type), body }) {
        Ok(batches) => rows(&batches).iter().map(show).collect::<Vec<_>>().join(";"),
        Err(refusal) => refusal.status.as_str().to_owned(),
    }
}

#[test]
fn json_is_read_as_gson_reads_it() {
    for (body, expected) in [
        ("[]", ""),
        ("\u{feff}[{}, {\"body\": null, \"headers\": null}]", "|;|"),
        ("[{'headers': {a: 1.50, b: TRUE, c: null}, body: 'x\ny'}]", "a=1.50 b=true|x\ny"),
        ("/* a */ [{body => 7; other = [1,,{a: []}]}] # b", "|7"),
        (r#"[{"headers": [["a", "b"]], "body": "\ud83d\ude00\ud83d\u0041\/"}]"#, "a=b|😀?A/"),
        (r#"{"body": "a"}"#, "400"),
        (r#"[{"body": {"a": 1}}]"#, "400"),
        (r#"[{"body": "\x"}]"#, "400"),
        (r#"[{"body": "a",}]"#, "400"),
        ("[] []", "400"),
        ("[{},]", "500"),
        ("", "500"),
    ] {
        assert_eq!(
            post(&Handler::Json, "", "application/json", body.as_bytes()),
            expected,
            "{body}"
        );
    }
}

#[test]
fn deep_nesting_is_refused() {
    let body = format!("[{{a: {}", "[".repeat(100_000));
    assert_eq!(post(&Handler::Json, "", "application/json", body.as_bytes()), "400");
}

#[test]
fn json_that_would_take_far_more_memory_than_its_size_is_refused() {
    let own_names: String = (0..200_000).map(|row| format!("{{headers:{{h{row}:1}}}},")).collect();
    let many_headers = format!("{{headers:{{{}a:1}}}},", "a:1,".repeat(65_536));
    for events in [own_names, many_headers] {
        let body = format!("[{events}{{}}]");
        assert_eq!(post(&Handler::Json, "", "application/json", body.as_bytes()), "413");
    }
}

#[test]
fn json_without_a_charset_is_utf8_if_it_can_be() {
    assert_eq!(post(&Handler::Json, "", FORM, "[{body: 日志}]".as_bytes()), "|日志");
    assert_eq!(post(&Handler::Json, "", FORM, b"[{body: \xE9}]"), "|é");
    assert_eq!(post(&Handler::Json, "", "text/plain; charset=GBK", b"[]"), "500");
}

#[test]
fn a_body_stays_in_the_charset_of_its_request() {
    let body_of = |charset, body: Vec<u8>| {
        let content_type = format!("application/json; charset={charset}");
        let request = Request { query: "", content_type: Some(&content_type), body: &body };
        rows(&Handler::Json.events(&request).unwrap()).remove(0).body
    };
    let text = "\u{feff}[{body: é}]";
    assert_eq!(
        body_of("utf-16", text.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        b"\xFE\xFF\0\xE9"
    );
    assert_eq!(
        body_of("UTF-32", text.chars().flat_map(|one| u32::from(one).to_le_bytes()).collect()),
        b"\0\0\0\xE9"
    );
}

#[test]
fn a_blob_takes_its_headers_from_the_query() {
    let handler = Handler::Blob { mandatory: vec!["a".to_owned()] };
    assert_eq!(post(&handler, "a=1&a=2&b=x+%E6%97%A5&c", FORM, b"d=4"), "a=1 b=x 日 c=|d=4");
    assert_eq!(post(&handler, "b=1", FORM, b""), "500");
}

#[test]
fn a_morphline_blob_takes_its_type_and_a_form_too() {
    assert_eq!(
        post(&Handler::MorphlineBlob, "a=1", "image/png", b"d=4"),
        "Content-Type=image/png a=1|d=4"
    );
    assert_eq!(
        post(&Handler::MorphlineBlob, "a=1", FORM, b"a=2&d=4"),
        format!("Content-Type={FORM} a=1 d=4|")
    );
    assert_eq!(post(&Handler::MorphlineBlob, "", FORM, &[b'a'; 300_000]), "500");
}

const PIECES: &[&str] = &[
    "[{",
    "}]",
    "},{",
    "{",
    "}",
    "[",
    "]",
    "\"body\":",
    "\"headers\":{",
    "\"a\":",
    "\"日\"",
    "'",
    "\"",
    ",",
    "\\u",
    "\\ud83d",
    "\\",
    "null",
    "/*",
    "*/",
    "#",
    "\n",
    "=",
    "&",
    "%e6",
    ";charset=",
];

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_request_is_answered(data in soup(1, PIECES)) {
        http_requests(&data);
    }

    #[test]
    fn plain_json_gives_its_events(
        events in prop::collection::vec((prop::collection::btree_map("(?s).{0,3}", "(?s).{0,5}", 0..4), "(?s).{0,20}"), 0..5),
    ) {
        let objects = events.iter().map(|(headers, body)| serde_json::json!({"headers": headers, "body": body}));
        let body = serde_json::to_vec(&objects.collect::<Vec<_>>()).unwrap();
        let found = rows(&Handler::Json.events(&Request { query: "", content_type: None, body: &body }).unwrap());
        let found = found.into_iter().map(|event| (event.headers.into_iter().collect(), String::from_utf8(event.body).unwrap()));
        assert_eq!(found.collect::<Vec<_>>(), events);
    }
}
