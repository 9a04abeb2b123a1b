use millrace_config::Severity;

use super::STOCK;
use crate::SINKS;
use crate::testing::configure;

fn said(keys: &str, severity: Severity) -> String {
    let (_, diagnostics) = configure(keys);
    diagnostics.iter().filter(|one| one.severity == severity).map(|one| one.to_string()).collect()
}

#[test]
fn every_sink_declares_its_keys_in_sentences() {
    for declaration in SINKS.iter().map(|sink| sink.declaration()) {
        assert!(!declaration.keys.is_empty());
        assert!(
            declaration.keys.iter().all(|key| key.help.ends_with('.')),
            "{}",
            declaration.summary
        );
    }
}

#[test]
fn all_mistakes_are_reported_at_once() {
    let errors = said(
        "type = elasticsearch\nttl = 5y\nbatchSize = 0\nserverVersion = new\npassword = x",
        Severity::Error,
    );
    for key in ["hostNames", "ttl", "batchSize", "serverVersion", "password"] {
        assert!(errors.contains(&format!("`a1.sinks.k1.{key}`")), "{key} in {errors}");
    }
}

#[test]
fn differences_and_flumes_ignored_keys_are_pointed_out() {
    let keys = format!("{STOCK}indexType = t\nttl = 5\nindexNameBuilder.timeZone = CST");
    let differences = said(&keys, Severity::Difference);
    for words in [
        "http://localhost:9200",
        "Elasticsearch 6 and older",
        "Elasticsearch 2 and older",
        "invalidJsonHeader",
    ] {
        assert!(differences.contains(words), "{words} in {differences}");
    }
    assert!(said(&keys, Severity::Warning).contains("a1.sinks.k1.indexTimeZone"));
}

#[test]
fn a_security_setting_that_cannot_apply_is_an_error() {
    let keys = "type = elasticsearch\nhostNames = http://ann:hunter2@a\ntls.caFile = ca.pem\napiKey = hunter2 x";
    let errors = said(keys, Severity::Error);
    assert!(
        errors.contains("cannot apply to http://a") && errors.contains("not an API key"),
        "{errors}"
    );
    assert!(!errors.contains("hunter2"), "{errors}");
}

#[test]
fn a_repackaged_sink_takes_its_own_copies_of_the_stock_classes() {
    let package = "com.frontier45.flume.sink.elasticsearch2";
    let keys = format!(
        "type = {package}.ElasticSearchSink\nhostNames = a\nserializer = {package}.ElasticSearchDynamicSerializer
        indexNameBuilder = {package}.SimpleIndexNameBuilder"
    );
    let line = &super::render(&keys, &super::events(&[(&[], "a")]))[0];
    assert_eq!(line, &serde_json::json!({"_index": "flume", "_source": {"body": "a"}}));
}
