//! A pipeline that is stalled, one that is idle, and a source that has failed.

use millrace_test_support::{Agent, BulkMock, ItemError, Reply, wait_until};

use crate::{Monitor, agent, run, write_program};

const IMPATIENT: &str = "-Dflume.monitoring.stallSeconds=1";

fn ask(agent: &Agent, monitor: &Monitor) -> (i32, String) {
    run(agent, &["health", "--port", &monitor.port.to_string()])
}

#[test]
fn an_idle_agent_is_well_and_a_stalled_one_is_not() {
    let mock = BulkMock::start();
    let mut agent = agent(&mock.url(), "a1.sinks.k1.requestTimeout = 4000");
    agent.args.push(IMPATIENT.to_owned());
    let monitor = Monitor::start(&mut agent);
    let seconds_watched =
        || monitor.json("/status")["components"][1]["rates"].as_array().unwrap().len();
    wait_until("a quiet spell longer than a stall", || seconds_watched() > 1);
    assert_eq!(ask(&agent, &monitor), (0, "idle\n".to_owned()));

    mock.on_bulk(|_| Reply::Silence);
    agent.scratch.append("app.log", "line\n");
    monitor.wait_for_state("stalled");
    assert_eq!(monitor.get("/health").0, 503);
    let (status, output) = ask(&agent, &monitor);
    assert!(status == 1 && output.starts_with("stalled\nchannel c1 holds 1 event"), "{output}");

    mock.heal();
    monitor.wait_for_state("flowing");
    assert_eq!(monitor.get("/health").0, 200);
    agent.stop();
    let (status, output) = ask(&agent, &monitor);
    assert!(status == 1 && output.contains("no agent answers"), "{output}");
}

#[test]
fn a_short_outage_is_shown_and_only_this_host_sees_why() {
    let mock = BulkMock::start();
    mock.on_bulk(|_| ItemError::new(503, "private_words").for_request());
    let mut agent = agent(&mock.url(), "");
    let monitor = Monitor::start(&mut agent);
    agent.scratch.append("app.log", "line\n");
    monitor.wait_for_state("retrying");
    wait_until("the warning", || monitor.get("/status").1.contains("will try again"));
    for path in ["/health", "/status"] {
        let (status, local) = monitor.get(path);
        assert!(status == 200 && local.contains("private_words"), "{local}");
        let proxied =
            format!("GET {path} HTTP/1.1\r\nHost: localhost\r\nX-Forwarded-For: x\r\n\r\n");
        let foreign = monitor.exchange(&proxied).1;
        assert!(
            foreign.contains("sink k1 fails") && !foreign.contains("private_words"),
            "{foreign}"
        );
    }
}

#[test]
fn a_command_that_fails_shows_in_health_and_one_that_ends_well_does_not() {
    for (code, state) in [(3, "failing"), (0, "flowing")] {
        let mock = BulkMock::start();
        let mut agent =
            agent(&mock.url(), "a1.sources.r1.type = exec\na1.sources.r1.command = sh job");
        write_program(&agent, "job", &format!("echo line; echo 'no such table' >&2; exit {code}"));
        let monitor = Monitor::start(&mut agent);
        agent.wait_for_log(if code == 0 { "the command has ended" } else { "no such table" });
        monitor.wait_for_state(state);
        let (status, output) = ask(&agent, &monitor);
        assert_eq!(status, i32::from(code != 0));
        assert_eq!(
            output.contains("source r1 fails") && output.contains('3'),
            code != 0,
            "{output}"
        );
    }
}

#[test]
fn a_file_that_cannot_be_read_is_a_failure_until_it_can() {
    let mock = BulkMock::start();
    let mut agent = agent(&mock.url(), "");
    let path = agent.scratch.path("app.log");
    let _ = std::fs::remove_file(&path);
    // Not even root can read this one.
    std::os::unix::fs::symlink("/proc/sys/vm/drop_caches", &path).unwrap();
    let monitor = Monitor::start(&mut agent);
    monitor.wait_for_state("failing");
    agent.scratch.spool("app.log", "line\n");
    wait_until("health", || monitor.get("/health").0 == 200);
}
