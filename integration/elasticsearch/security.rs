//! Accounts and TLS.

use millrace_test_support::{Agent, BulkMock, ItemError, MockOptions, Pki, Reply};

use crate::{bodies, prepare, ship};

const PASSWORD: &str = "hunter2";
/// `ann:hunter2` in base64.
const ENCODED: &str = "YW5uOmh1bnRlcjI=";

#[test]
fn each_kind_of_account_is_sent_and_never_logged() {
    let accounts = [
        ("", format!("username = ann\npassword = {PASSWORD}"), "Basic"),
        ("ann:hunter%32@", String::new(), "Basic"),
        ("", format!("apiKey = ann:{PASSWORD}"), "ApiKey"),
        ("", format!("apiKey = {ENCODED}"), "ApiKey"),
    ];
    for (account, keys, scheme) in accounts {
        let mock = BulkMock::start();
        mock.on_bulk(|request| Reply::Raw(401, format!("<p>{:?}</p>", request.headers)));
        let mut agent = prepare(&format!("http://{account}{}", mock.address()), &keys, "a\n");
        agent.env.push(("RUST_LOG".into(), "trace".into()));
        agent.start();
        agent.wait_for_log("it answered 401");
        mock.heal();
        mock.wait_for_documents(1);
        agent.stop();
        let expected = format!("{scheme} {ENCODED}");
        assert!(
            mock.requests()
                .iter()
                .all(|request| request.header("authorization") == Some(&expected))
        );
        assert!(!agent.log().contains("hunter") && !agent.log().contains(ENCODED));
    }
}

#[test]
fn a_write_only_account_needs_the_version_in_the_conf() {
    let mock = BulkMock::start();
    let forbidden = ItemError::new(403, "security_exception");
    mock.on_request(
        move |request| if request.is_bulk() { Reply::Normal } else { forbidden.for_request() },
    );
    ship(&mock.url(), "", "a\n").wait_for_log("set `serverVersion`");
    let _agent = ship(&mock.url(), "serverVersion = 8", "b\n");
    assert_eq!(bodies(&mock.wait_for_documents(1)), "b\n");
}

#[test]
fn credentials_follow_no_redirect_to_another_server() {
    let (first, other) = (BulkMock::start(), BulkMock::start());
    let (hop, last_hop) = (format!("{}/hop", other.url()), format!("{}/last", other.url()));
    first.on_request(move |_| Reply::Redirect(hop.clone()));
    other.on_request(move |request| {
        if request.target == "/hop" { Reply::Redirect(last_hop.clone()) } else { Reply::Normal }
    });
    let _agent = ship(&first.url(), &format!("username = ann\npassword = {PASSWORD}"), "a\n");
    other.wait_for_documents(1);
    assert!(other.requests().iter().all(|request| request.header("authorization").is_none()));
}

#[test]
fn no_proxy_is_taken_from_the_environment() {
    let (mock, proxy) = (BulkMock::start(), BulkMock::start());
    let mut agent = prepare(&mock.url(), "", "a\n");
    agent
        .env
        .extend(["http_proxy", "HTTP_PROXY", "ALL_PROXY"].map(|name| (name.into(), proxy.url())));
    agent.env.extend(["no_proxy", "NO_PROXY"].map(|name| (name.into(), String::new())));
    agent.start();
    mock.wait_for_documents(1);
    assert!(proxy.requests().is_empty());
}

fn tls_mock(pki: &Pki, name: &str, demands_client_certificate: bool) -> BulkMock {
    BulkMock::with(MockOptions {
        tls: Some(pki.server(name, demands_client_certificate)),
        ..Default::default()
    })
}

fn ship_with_files(pki: &Pki, hosts: &str, keys: &str) -> Agent {
    let mut agent = prepare(hosts, keys, "a\n");
    let (certificate, key) = pki.issue_pem("agent");
    agent.scratch.write("ca.pem", pki.authority_pem());
    agent.scratch.write("client.pem", certificate);
    agent.scratch.write("client.key", key);
    agent.start();
    agent
}

#[test]
fn a_private_authority_is_trusted_only_when_named() {
    let pki = Pki::default();
    let mock = tls_mock(&pki, "127.0.0.1", false);
    ship_with_files(&pki, &mock.url(), "").wait_for_log("invalid peer certificate");
    assert!(mock.requests().is_empty());
    let _agent = ship_with_files(&pki, &mock.address().to_string(), "tls.caFile = ca.pem");
    assert_eq!(bodies(&mock.wait_for_documents(1)), "a\n");
}

#[test]
fn a_certificate_for_another_name_passes_only_when_all_are_trusted() {
    let pki = Pki::default();
    let mock = tls_mock(&pki, "elsewhere.invalid", false);
    ship_with_files(&pki, &mock.url(), "tls.caFile = ca.pem").wait_for_log("not valid for name");
    assert!(mock.requests().is_empty());
    let _agent = ship_with_files(&pki, &mock.url(), "tls.trustAllCerts = true");
    assert_eq!(bodies(&mock.wait_for_documents(1)), "a\n");
}

#[test]
fn a_client_certificate_goes_together_with_an_account() {
    let pki = Pki::default();
    let mock = tls_mock(&pki, "127.0.0.1", true);
    ship_with_files(&pki, &mock.url(), "tls.caFile = ca.pem").wait_for_log("cannot deliver");
    assert!(mock.requests().is_empty());
    let keys = format!(
        "tls.caFile = ca.pem\ntls.certFile = client.pem\ntls.keyFile = client.key\napiKey = {ENCODED}"
    );
    let _agent = ship_with_files(&pki, &mock.url(), &keys);
    mock.wait_for_documents(1);
    assert!(mock.requests().iter().all(|request| request.header("authorization").is_some()));
}

#[test]
fn a_missing_authority_file_stops_the_start() {
    let mock = tls_mock(&Pki::default(), "127.0.0.1", false);
    let mut agent = ship(&mock.url(), "tls.caFile = nowhere.pem", "a\n");
    assert!(!agent.wait_for_exit().success());
    assert!(agent.log().contains("cannot use nowhere.pem for TLS"));
}
