//! What dashboards collect.

use std::collections::BTreeSet;
use std::net::{TcpListener, TcpStream};

use millrace_test_support::{BulkMock, ItemError, Reply, wait_until};

use crate::{MONITORING, Monitor, agent, run};

const COMMON: &str = "Type StartTime StopTime";
const SOURCE: &str = "EventReceivedCount EventAcceptedCount AppendReceivedCount AppendAcceptedCount
    AppendBatchReceivedCount AppendBatchAcceptedCount OpenConnectionCount EventReadFail ChannelWriteFail
    GenericProcessingFail";
const CHANNEL: &str = "ChannelSize ChannelCapacity ChannelFillPercentage EventPutAttemptCount
    EventPutSuccessCount EventTakeAttemptCount EventTakeSuccessCount";
const FILE_CHANNEL: &str = "Open Closed Unhealthy EventPutErrorCount EventTakeErrorCount
    CheckpointWriteErrorCount CheckpointBackupWriteErrorCount";
const SINK: &str = "ConnectionCreatedCount ConnectionClosedCount ConnectionFailedCount BatchEmptyCount
    BatchUnderflowCount BatchCompleteCount EventDrainAttemptCount EventDrainSuccessCount EventWriteFail
    ChannelReadFail";

#[test]
fn metrics_have_flumes_names_and_string_values() {
    let mock = BulkMock::start();
    let undrained = "a1.channels = c1 c2
        a1.sources.r1.channels = c1 c2
        a1.channels.c2.type = file
        a1.channels.c2.capacity = 20000";
    let mut agent = agent(&mock.url(), undrained);
    let monitor = Monitor::start(&mut agent);
    agent.scratch.append("app.log", "line\n".repeat(50));
    wait_until("the counts", || {
        let metrics = monitor.json("/metrics");
        metrics["SINK.k1"]["EventDrainSuccessCount"] == "50"
            && metrics["CHANNEL.c1"]["EventTakeSuccessCount"] == "50"
            && metrics["CHANNEL.c2"]["EventPutSuccessCount"] == "50"
            && metrics["CHANNEL.c2"]["ChannelSize"] == "50"
    });

    let metrics = monitor.json("/Metrics?fresh=1");
    let beans: [(_, &[&str]); 4] = [
        ("SOURCE.r1", &[COMMON, SOURCE]),
        ("CHANNEL.c1", &[COMMON, CHANNEL]),
        ("CHANNEL.c2", &[COMMON, CHANNEL, FILE_CHANNEL]),
        ("SINK.k1", &[COMMON, SINK]),
    ];
    assert_eq!(metrics.as_object().unwrap().len(), beans.len());
    for (name, lists) in beans {
        let bean = metrics[name].as_object().unwrap();
        let expected: BTreeSet<&str> =
            lists.iter().flat_map(|list| list.split_whitespace()).collect();
        assert_eq!(bean.keys().map(String::as_str).collect::<BTreeSet<_>>(), expected);
        assert!(bean.values().all(|value| value.is_string()));
        assert_eq!(bean["Type"], name.split('.').next().unwrap());
    }
    assert_eq!(metrics["SOURCE.r1"]["EventAcceptedCount"], "50");
    assert_eq!(metrics["CHANNEL.c1"]["ChannelFillPercentage"], "0.0");
    assert_eq!(metrics["CHANNEL.c2"]["ChannelFillPercentage"], "0.25");
    assert_eq!(monitor.get("/other").0, 404);
    assert_eq!(monitor.exchange("TRACE / HTTP/1.0\r\n\r\n").0, 403);
}

#[test]
fn prometheus_shows_lag_retries_dead_letters_and_dropped_headers() {
    let mock = BulkMock::start();
    mock.on_bulk(|_| Reply::Raw(503, String::new()));
    let broken_header = "a1.sources.r1.headers.g.h = {broken";
    let mut agent = agent(&mock.url(), broken_header);
    let monitor = Monitor::start(&mut agent);
    let value = |family: &str, role: &str, name: &str| {
        let series =
            format!("millrace_{family}{{agent=\"a1\",role=\"{role}\",component=\"{name}\"}} ");
        let text = monitor.get("/prometheus").1;
        text.lines().find_map(|line| line.strip_prefix(&series)).unwrap().parse::<u64>().unwrap()
    };
    agent.scratch.append("app.log", "good\nbad\n");
    wait_until("lag", || value("lag_bytes", "source", "r1") == 9);
    wait_until("a retry", || value("retries_total", "sink", "k1") > 0);
    assert_eq!(value("channel_events", "channel", "c1"), 2);

    let refusal = ItemError::new(400, "mapper_parsing_exception");
    mock.on_document(move |document| (document.body() == "bad").then(|| refusal.clone()));
    wait_until("no lag", || value("lag_bytes", "source", "r1") == 0);
    assert_eq!(value("dead_letters_total", "sink", "k1"), 1);
    assert_eq!(value("dropped_headers_total", "sink", "k1"), 1);
}

#[test]
fn silent_and_garbled_clients_hold_up_no_other() {
    let mock = BulkMock::start();
    let mut agent = agent(&mock.url(), "");
    let monitor = Monitor::start(&mut agent);
    let connect = |_| TcpStream::connect(("127.0.0.1", monitor.port)).unwrap();
    let _silent: Vec<TcpStream> = (0..50).map(connect).collect();
    assert_eq!(monitor.exchange("not http\r\n\r\n").0, 400);
    assert_eq!(monitor.get("/metrics").0, 200);
    agent.stop();
}

#[test]
fn a_port_that_is_taken_is_tried_again_while_events_flow() {
    let (mock, holder) = (BulkMock::start(), TcpListener::bind("127.0.0.1:0").unwrap());
    let mut agent = agent(&mock.url(), "");
    agent.args = MONITORING.map(str::to_owned).into();
    agent.args.push(format!("-Dflume.monitoring.port={}", holder.local_addr().unwrap().port()));
    agent.scratch.append("app.log", "line\n");
    agent.start();
    agent.wait_for_log("cannot listen");
    mock.wait_for_documents(1);
    drop(holder);
    assert_eq!(Monitor::of(&agent).get("/metrics").0, 200);
}

#[test]
fn nothing_runs_for_another_type_or_in_a_shadow() {
    let mock = BulkMock::start();
    let cases = [
        (vec!["-Dflume.monitoring.type=ganglia"], "no `ganglia` monitoring"),
        ([&MONITORING[..], &["--shadow", "out"]].concat(), "binds no port"),
    ];
    for (args, message) in cases {
        let mut agent = agent(&mock.url(), "");
        agent.args = args.into_iter().map(str::to_owned).collect();
        agent.start();
        agent.wait_for_log("started source");
        assert!(agent.log().contains(message));
        let threads = std::fs::read_dir(format!("/proc/{}/task", agent.pid())).unwrap().flatten();
        let mut names =
            threads.flat_map(|thread| std::fs::read_to_string(thread.path().join("comm")));
        assert!(!names.any(|name| name.contains("monitoring")));
    }
}

#[test]
fn a_bad_port_stops_the_start() {
    let agent = agent("127.0.0.1:1", "");
    let words = ["agent", "-f", "flume.conf", MONITORING[0], "-Dflume.monitoring.port=high"];
    let (status, output) = run(&agent, &words);
    assert!(status == 1 && output.contains("-Dflume.monitoring.port must be"), "{output}");
}
