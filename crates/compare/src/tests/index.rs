//! Paging on a real server, and on a mock for old versions and for faults.

use millrace_test_support::{BulkMock, MockOptions, Pki, Reply, Scratch, Server};
use serde_json::{Value, json};

use super::{counts, line, path, try_compare, write};
use crate::report::Verdict;

/// Serves these answers to searches, in turn.
fn serve(options: MockOptions, answers: Vec<Value>) -> BulkMock {
    let (mock, mut answers) = (BulkMock::with(options), answers.into_iter());
    mock.on_request(move |request| match &*request.method {
        "POST" => {
            answers.next().map_or(Reply::HangUp, |answer| Reply::Raw(200, answer.to_string()))
        }
        "DELETE" => Reply::Raw(200, "{}".to_owned()),
        _ => Reply::Normal,
    });
    mock
}

fn page(total: Value, texts: &[&str]) -> Value {
    let hit = |text: &&str| json!({ "_index": "i", "_id": text, "_source": line(text) });
    let hits: Vec<Value> = texts.iter().map(hit).collect();
    json!({
        "_scroll_id": format!("after-{}", texts.concat()),
        "_shards": { "total": 2, "successful": 2 },
        "hits": { "total": total, "hits": hits },
    })
}

#[test]
fn each_version_is_paged_in_its_own_way() {
    let scratch = Scratch::default();
    let file = write(&scratch, "b", &[line("x"), line("y"), line("z")]);
    let (as_json, counted) = (r#"{"scroll":"5m","scroll_id":"after-xy"}"#, json!({ "value": 3 }));
    let versions = [
        ("1.7.6", json!(3), "after-xy"),
        ("2.4.6", json!(3), as_json),
        ("9.1.0", counted.clone(), as_json),
        ("opensearch-1.3.0", counted, as_json),
    ];
    for (version, total, continuation) in versions {
        let pages = vec![page(total.clone(), &["x", "y"]), page(total, &["z"])];
        let mock = serve(MockOptions { version, ..MockOptions::default() }, pages);
        let report = try_compare(&format!("{}/es/a-*,b/", mock.url()), &file, &[]).unwrap();
        assert_eq!(report.verdict, Verdict::Same, "{version}");
        let [_, first, second, last] = &mock.requests()[..] else { panic!("{version}") };
        assert_eq!(first.target, "/es/a-*,b/_search?scroll=5m");
        assert_eq!(second.other_body, continuation);
        assert!(last.method == "DELETE" && last.other_body.contains("after-z"));
    }
}

#[test]
fn a_partial_answer_never_passes_for_the_whole() {
    let scratch = Scratch::default();
    let file = write(&scratch, "b", &[line("x")]);
    let first = page(json!(2), &["x"]);
    let spoiled = |pointer: &str, value: Value| {
        let mut second = page(json!(2), &["y"]);
        *second.pointer_mut(pointer).unwrap() = value;
        second
    };
    let faults = [
        (page(json!(2), &[]), "stopped after 1 of 2"),
        (spoiled("/_shards/successful", json!(1)), "some shards"),
        (spoiled("/hits/hits/0", json!({ "_index": "i", "_id": "y" })), "keeps no `_source`"),
        (json!("a proxy's page"), "does not answer a search"),
    ];
    for (second, cause) in faults {
        let mock = serve(MockOptions::default(), vec![first.clone(), second]);
        let error = try_compare(&format!("{}/i", mock.url()), &file, &[]).err().unwrap();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn accounts_and_tls_work_as_in_the_sink_and_are_never_shown() {
    let (scratch, pki) = (Scratch::default(), Pki::default());
    let file = write(&scratch, "b", &[line("x")]);
    let options =
        MockOptions { tls: Some(pki.server("127.0.0.1", false)), ..MockOptions::default() };
    let mock = serve(options, vec![page(json!(1), &["x"]); 2]);
    let url = format!("{}/i", mock.url());
    let with_account = url.replace("://", "://ann:hun/ter,2@");
    assert!(!try_compare(&with_account, &file, &[]).err().unwrap().contains("hun"));

    scratch.write("ca.pem", pki.authority_pem());
    scratch.write("access", format!("tls.caFile = {}\napiKey = abc\n", path(&scratch, "ca.pem")));
    let options = ["--a-access", &path(&scratch, "access")];
    let authorization = || mock.requests().pop().unwrap().headers["authorization"].clone();
    assert_eq!(try_compare(&url, &file, &options).unwrap().verdict, Verdict::Same);
    assert_eq!(authorization(), "ApiKey abc");
    assert_eq!(try_compare(&with_account, &file, &options).unwrap().a.name, url);
    assert_eq!(authorization(), "Basic YW5uOmh1bi90ZXIsMg==");

    for bad in [
        "ann:hunter2@es/i",
        "http://ann:hunter2@es",
        "ftp://ann:hunter2@es/i",
        "http://es/i?k=hunter2",
    ] {
        assert!(!try_compare(bad, &file, &[]).err().unwrap().contains("hunter2"), "{bad}");
    }
}

#[test]
fn a_real_index_is_paged_and_narrowed_whatever_its_mapping() {
    let Some(server) = Server::connect() else { return };
    let scratch = Scratch::default();
    let timed = |minute| json!({ "body": minute, "@timestamp": format!("2024-05-01T12:{minute:02}:00+02:00") });
    let documents: Vec<Value> = (0..30).map(timed).chain([json!({ "body": 99 })]).collect();
    let file = write(&scratch, "b", &documents[1..]);
    for kind in ["date", "text"] {
        let index = server.unique_name(kind);
        let mappings = json!({ "properties": { "@timestamp": { "type": kind } } });
        server.send(
            "PUT",
            &index,
            &json!({ "mappings": mappings, "settings": { "number_of_shards": 3 } }),
        );
        for document in &documents {
            server.send("POST", &format!("{index}/_doc"), document);
        }
        server.wait_for_documents(&index, documents.len());
        let url = format!("{}/{index}*", server.url());
        let compare = |options: &[&str]| counts(&try_compare(&url, &file, options).unwrap());
        assert_eq!(compare(&["--page-size", "4"]), [30, 0, 1, 0, 0, 0]);
        assert_eq!(compare(&["--from", "2024-05-01T10:20"]), [11, 0, 0, 0, 0, 0], "{kind}");
        assert_eq!(compare(&["--to", "2024-05-01T10:05"]), [5, 0, 1, 0, 0, 0], "{kind}");
        server.send("DELETE", &index, &Value::Null);
        assert!(try_compare(&url, &file, &[]).err().unwrap().contains("no index has such a name"));
    }
}
