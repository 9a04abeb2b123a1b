//! An edge agent and two collectors in failover, all with file channels, killed in turn under load.

use std::collections::BTreeSet;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use millrace_test_support::{Agent, wait_until};

use crate::rig::{BINARY, Collector, conf, keys, sink_to};

const FILE_CHANNEL: &str = "type = file; capacity = 1000000; checkpointDir = checkpoint; dataDirs = data; minimumRequiredSpace = 0";
const LINES_AT_ONCE: usize = 100;

fn edge_agent([main, spare]: &[Collector; 2]) -> Agent {
    let source = "type = TAILDIR; positionFile = @DIR@/position.json; filegroups = f1; filegroups.f1 = @DIR@/in/log";
    let group = "sinks = k1 k2; processor.type = failover; processor.maxpenalty = 500; \
                 processor.priority.k1 = 2; processor.priority.k2 = 1";
    let conf = [
        conf(source, FILE_CHANNEL, &sink_to(main.address)),
        "a1.sinks = k1 k2\na1.sinkgroups = g1\n".to_owned(),
        keys("sinks.k2", &format!("channel = c1; {}", sink_to(spare.address))),
        keys("sinkgroups.g1", group),
    ];
    let agent = Agent::new(BINARY, &conf.concat());
    agent.scratch.write("in/log", "");
    agent
}

/// Returns how many lines it wrote.
fn write_lines(mut log: std::fs::File, is_over: &AtomicBool) -> usize {
    let mut written = 0;
    while !is_over.load(Relaxed) {
        let lines: String = (written..written + LINES_AT_ONCE).map(|n| format!("{n}\n")).collect();
        log.write_all(lines.as_bytes()).unwrap();
        written += LINES_AT_ONCE;
        std::thread::sleep(Duration::from_millis(2));
    }
    written
}

#[track_caller]
fn wait_for_flow(collector: &Collector) {
    let bytes = || -> u64 {
        let files = collector.agent.scratch.files_under("out");
        files.iter().map(|path| path.metadata().unwrap().len()).sum()
    };
    let before = bytes();
    wait_until("events to flow", || bytes() > before + 30_000);
}

/// Ends the load, even when the test fails.
struct Load<'a>(&'a AtomicBool);

impl Drop for Load<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

#[test]
fn nothing_is_lost_while_each_agent_in_turn_is_killed() {
    let mut collectors = [(); 2].map(|()| Collector::new("", FILE_CHANNEL, ""));
    collectors.iter_mut().for_each(Collector::start);
    let mut edge = edge_agent(&collectors);
    edge.start();
    let log = std::fs::File::options().append(true).open(edge.scratch.path("in/log")).unwrap();
    let is_over = AtomicBool::new(false);
    let written = std::thread::scope(|scope| {
        let (writer, load) = (scope.spawn(|| write_lines(log, &is_over)), Load(&is_over));
        let [main, spare] = &mut collectors;
        for _ in 0..3 {
            wait_for_flow(main);
            main.agent.kill();
            wait_for_flow(spare);
            spare.agent.kill();
            main.start();
            spare.start();
            wait_for_flow(main);
            edge.kill();
            edge.start();
        }
        drop(load);
        writer.join().unwrap()
    });
    let mut arrived = BTreeSet::new();
    wait_until("every line to arrive", || {
        let lines = collectors.iter().flat_map(Collector::lines);
        arrived = lines.map(|line| line["{} ".len()..].parse::<usize>().unwrap()).collect();
        arrived.len() >= written
    });
    assert!(arrived.into_iter().eq(0..written));
}
