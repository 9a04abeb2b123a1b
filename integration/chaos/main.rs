//! Numbered lines and records, written under rotation while the agent is killed and its server
//! fails. Every one must arrive whole.
//!
//! `CHAOS_KILLS` sets the kills for each source on each channel, and `CHAOS_SEED` the seed.

#[cfg(all(feature = "hdfs", feature = "kafka"))]
mod stores;
mod writer;

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use fastrand::Rng;
use millrace_test_support::{Agent, BulkMock, ItemError, Reply, Server, wait_until};
use serde_json::json;

use crate::writer::{Shape, Style};

struct Source {
    name: &'static str,
    keys: &'static str,
    style: Style,
    shape: Shape,
}

const SPOOLDIR: Source = Source {
    name: "spooldir",
    keys: "type = spooldir\nspoolDir = in\ndeserializer = MULTILINE",
    style: Style::Spooled,
    shape: Shape::Records,
};
const SPOOL_FILE: Source = Source {
    name: "SpoolFileSource",
    keys: "type = com.github.flumecustomized.source.SpoolFileSource\nspoolDir = in\ntargetPattern = a.log.+\ntargetYoungestFileName = a.log",
    style: Style::Renamed,
    shape: Shape::Lines,
};
/// The rotated files stay in its pattern.
const TAILDIR: Source = Source {
    name: "taildir",
    keys: "type = TAILDIR\nfilegroups = f\nfilegroups.f = in/a.log.*\npositionFile = pos.json",
    style: Style::RenamedOrTruncated,
    shape: Shape::Lines,
};
const TAIL: Source = Source {
    name: "tail -F",
    keys: "type = multiexec\ncommand = tail -n +1 -F in/a.log\nlineStartRegex = ^[\\\\[]",
    style: Style::RenamedOrTruncated,
    shape: Shape::Records,
};

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect(name))
}

fn conf(source: &Source, channel: &str, sink_keys: &str) -> String {
    let prefixed = |prefix: &str, keys: &str| {
        keys.lines().map(|key| format!("a1.{prefix}.{key}\n")).collect::<String>()
    };
    let store = "checkpointDir = checkpoint\ndataDirs = data\nmaxFileSize = 200000\nminimumRequiredSpace = 1";
    let channel = match channel {
        "memory" => "type = memory\ncapacity = 1000".to_owned(),
        "file" => format!("type = file\n{store}"),
        _ => format!("type = spillablememory\nmemoryCapacity = 50\noverflowTimeout = 0\n{store}"),
    };
    [
        "a1.sources = r1\na1.channels = c1\na1.sinks = k1\n".to_owned(),
        prefixed("sources.r1", &format!("channels = c1\n{}", source.keys)),
        prefixed("channels.c1", &channel),
        prefixed(
            "sinks.k1",
            &format!("channel = c1\ntype = elasticsearch\nindexNameBuilder = simple\n{sink_keys}"),
        ),
    ]
    .concat()
}

/// Returns how many events were written, with the agent left running.
fn torment(agent: &mut Agent, source: &Source, rng: &mut Rng) -> usize {
    let (folder, is_over, writer_rng) =
        (agent.scratch.path("in"), AtomicBool::new(false), rng.fork());
    agent.scratch.create_folder("in");
    agent.start();
    // Where a first start begins is not under test.
    wait_until("the first save", || {
        agent
            .scratch
            .files_under("")
            .iter()
            .any(|path| path.extension().is_some_and(|end| end == "json"))
    });
    std::thread::scope(|scope| {
        let writing = scope
            .spawn(|| writer::write(&folder, source.style, source.shape, writer_rng, &is_over));
        for _ in 0..setting("CHAOS_KILLS", 6) {
            let longest = [20, 100, 300, 300, 1500][rng.usize(..5)];
            std::thread::sleep(Duration::from_millis(rng.u64(..longest)));
            agent.kill();
            std::thread::sleep(Duration::from_millis(if rng.u8(..10) == 0 {
                rng.u64(..600)
            } else {
                0
            }));
            agent.start();
        }
        is_over.store(true, Relaxed);
        writing.join().unwrap()
    })
}

/// Fails on a lost or torn event, and returns the number of duplicates.
fn account(label: &str, source: &Source, written: usize, bodies: &[String]) -> usize {
    let mut counts: BTreeMap<String, usize> =
        (0..written).map(|number| (source.shape.body(number), 0)).collect();
    let torn: Vec<_> = bodies
        .iter()
        .filter(|body| counts.get_mut(*body).map(|count| *count += 1).is_none())
        .collect();
    let lost: Vec<_> =
        counts.iter().filter(|(_, count)| **count == 0).map(|(body, _)| body).collect();
    let duplicates = bodies.len() - torn.len() - (written - lost.len());
    let kills = setting("CHAOS_KILLS", 6);
    let summary = format!(
        "{} on {label}: {kills} kills, {written} written, {} lost, {} torn, {duplicates} duplicates",
        source.name,
        lost.len(),
        torn.len()
    );
    // Past the capture that would hide it.
    std::io::stderr().write_all(format!("{summary}\n").as_bytes()).unwrap();
    assert!(
        lost.is_empty() && torn.is_empty(),
        "{summary}; first lost {:?}; first torn {:?}",
        lost.first(),
        torn.first()
    );
    duplicates
}

/// Waits until all have come, or nothing has for a long time.
fn settle(written: usize, mut distinct: impl FnMut() -> usize) {
    let (mut seen, mut idle) = (0, 0);
    while seen < written && idle < 60 {
        std::thread::sleep(Duration::from_millis(500));
        let now = distinct();
        (seen, idle) = (now, if now > seen { 0 } else { idle + 1 });
    }
}

fn on_a_failing_server(source: &Source) {
    for channel in ["memory", "file", "spillable"] {
        let (mut rng, server) = (Rng::with_seed(setting("CHAOS_SEED", 1)), BulkMock::start());
        let mut faults = rng.fork();
        server.on_bulk(move |request| match faults.u8(..30) {
            0 => Reply::HangUp,
            1 => Reply::Raw(503, String::new()),
            2 => Reply::Raw(200, "<html>".to_owned()),
            3 => Reply::Items(
                request
                    .documents
                    .iter()
                    .map(|_| {
                        faults
                            .bool()
                            .then(|| ItemError::new(429, "es_rejected_execution_exception"))
                    })
                    .collect(),
            ),
            _ => Reply::Normal,
        });
        let mut agent = Agent::new(
            env!("CARGO_BIN_EXE_millrace"),
            &conf(source, channel, &format!("hostNames = {}", server.url())),
        );
        let written = torment(&mut agent, source, &mut rng);
        server.heal();
        let bodies = || {
            server.documents().iter().map(|document| document.body().to_owned()).collect::<Vec<_>>()
        };
        settle(written, || bodies().into_iter().collect::<std::collections::HashSet<_>>().len());
        agent.stop();
        account(channel, source, written, &bodies());
    }
}

#[test]
fn spooldir_loses_nothing() {
    on_a_failing_server(&SPOOLDIR);
}

#[test]
fn spool_file_source_loses_nothing() {
    on_a_failing_server(&SPOOL_FILE);
}

#[test]
fn taildir_loses_nothing() {
    on_a_failing_server(&TAILDIR);
}

#[test]
fn tail_loses_nothing() {
    on_a_failing_server(&TAIL);
}

#[test]
fn deduplication_on_a_real_server_leaves_each_event_once() {
    let Some(server) = Server::connect() else { return };
    for (source, channel) in
        [(&TAILDIR, "memory"), (&TAIL, "file"), (&SPOOLDIR, "spillable"), (&SPOOL_FILE, "memory")]
    {
        let index = server.unique_name("chaos");
        let keys = format!("hostNames = {}\nindexName = {index}\ndeduplicate = true", server.url());
        let mut agent = Agent::new(env!("CARGO_BIN_EXE_millrace"), &conf(source, channel, &keys));
        let written = torment(&mut agent, source, &mut Rng::with_seed(setting("CHAOS_SEED", 1)));
        settle(written, || server.count(&index));
        agent.stop();
        let (total, mut bodies) = (server.count(&index), Vec::new());
        let mut page =
            server.send("POST", &format!("{index}/_search?scroll=5m"), &json!({"size": 5000}));
        while bodies.len() < total {
            bodies.extend(
                page["hits"]["hits"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|hit| hit["_source"]["@message"].as_str().unwrap().to_owned()),
            );
            page = server.send(
                "POST",
                "_search/scroll",
                &json!({"scroll": "5m", "scroll_id": page["_scroll_id"]}),
            );
        }
        assert_eq!(account(&format!("{channel}, deduplicating"), source, written, &bodies), 0);
    }
}
