//! The `env` and `external` config filters.

use millrace_test_support::{Agent, BulkMock, ItemError, Signal};

use crate::{Monitor, run, write_program};

const FILTERS: &str = r#"a1.configfilters = vars vault
    a1.configfilters.vars.type = env
    a1.configfilters.vault.type = external
    a1.configfilters.vault.command = sh vault --quiet
    a1.sources.r1.headers.g.site = ${vars[SITE]}/${vars["SITE"]}
    a1.sinks.k1.username = ann
    a1.sinks.k1.password = ${vault['es-password']}
    a1.sinks.k1.indexName = ${vault['es-password']}
    a1.sinks.k1.batchSize = ${vault['size']}"#;
const VAULT: &str = r#"echo "$*" >> asked
    if [ "$2" = size ]; then echo 10; else printf 'hunter2\r\nsecond line\n'; fi"#;

fn agent(url: &str, more: &str) -> Agent {
    let mut agent = crate::agent(url, &format!("{FILTERS}\n{more}"));
    agent.env.push(("SITE".to_owned(), "oslo".to_owned()));
    write_program(&agent, "vault", VAULT);
    agent
}

#[test]
fn values_reach_the_components_and_no_log_or_page() {
    let mock = BulkMock::start();
    let refusal = ItemError { status: 503, kind: "busy", reason: "index hunter2 is busy" };
    mock.on_bulk(move |_| refusal.for_request());
    let mut agent = agent(&mock.url(), "");
    agent.args.push("-Dflume.root.logger=ALL,console".to_owned());
    agent.scratch.append("app.log", "line\n");
    let monitor = Monitor::start(&mut agent);
    agent.wait_for_log("index (hidden) is busy");
    let status = monitor.get("/status").1;
    assert!(status.contains("is busy") && !status.contains("hunter2"), "{status}");

    mock.heal();
    let document = mock.wait_for_documents(1).remove(0);
    assert!(document.index().starts_with("hunter2-"));
    assert_eq!(document.source["@fields"]["site"], "oslo/oslo");
    assert_eq!(mock.bulk_requests()[0].header("authorization"), Some("Basic YW5uOmh1bnRlcjI="));
    assert_eq!(agent.scratch.read("asked"), "--quiet size\n--quiet es-password\n");
    assert!(!agent.log().contains("hunter2"));
}

#[test]
fn check_and_a_shadow_run_start_no_command() {
    let mock = BulkMock::start();
    let agent = agent(&mock.url(), "");
    let (status, output) = run(&agent, &["check", "--live", "flume.conf"]);
    assert!(status == 0 && output.contains("filter `vault` was not run"), "{output}");
    assert!(!output.contains("ignored") && !output.contains("found nothing"), "{output}");
    let (status, output) = run(&agent, &["agent", "-f", "flume.conf", "--shadow", "out"]);
    assert!(status == 1 && output.contains("--run-commands"), "{output}");
    assert!(agent.scratch.read("asked").is_empty() && mock.requests().is_empty());
}

#[test]
fn check_hides_values_and_names_what_is_wrong_with_a_filter() {
    let check = |more: &str| run(&agent("http://127.0.0.1:1", more), &["check", "flume.conf"]);
    let (status, output) = check("a1.channels.c1.type = ${vars[SITE]}");
    assert!(status == 1 && output.contains("(hidden)") && !output.contains("oslo"), "{output}");
    let (status, output) = check("a1.sinks.k1.password = ${vars[ABSENT]}");
    assert!(status == 0 && output.contains("ABSENT is not set"), "{output}");
    let (status, output) = check("a1.configfilters.vault.type = hadoop");
    assert!(status == 1 && output.contains("`hadoop`, which Millrace does not have"), "{output}");
}

#[test]
fn a_command_that_fails_stops_a_start_and_spoils_no_reload() {
    let mock = BulkMock::start();
    let mut agent = agent(&mock.url(), "");
    agent.start();
    agent.wait_for_log("started source");
    let failures = [
        ("echo hunter3; echo hunter3 >&2; exit 7", "exit status: 7"),
        ("true", "printed nothing"),
        ("cat /dev/zero", "over 64 KiB"),
    ];
    for (program, cause) in failures {
        write_program(&agent, "vault", program);
        let (status, output) = run(&agent, &["agent", "--dryrun", "-f", "flume.conf"]);
        assert!(status == 1 && output.contains(cause) && !output.contains("hunter"), "{output}");
    }
    agent.signal(Signal::HUP);
    agent.wait_for_log("the old conf stays in force");
    agent.scratch.append("app.log", "line\n");
    assert!(mock.wait_for_documents(1)[0].index().starts_with("hunter2-"));
}
