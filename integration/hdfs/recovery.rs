//! Stops, crashes and outages leave no file in use, and lose no event.

use std::collections::BTreeSet;
use std::fs;
use std::io::Read;
use std::path::PathBuf;

use millrace_test_support::{Agent, Hdfs, wait_until};
use serde_json::Value;

use crate::pipeline::{agent, lines, send, wait_for_delivery};

const GZIP: &str = "hdfs.fileType = CompressedStream; hdfs.codeC = gzip";
const BZIP2: &str = "hdfs.fileType = CompressedStream; hdfs.codeC = bzip2";

#[track_caller]
pub fn assert_all_arrived(agent: &Agent, written: &str) {
    let sent = agent.scratch.read("in.log");
    let (sent, written): (BTreeSet<_>, BTreeSet<_>) =
        (sent.lines().collect(), written.lines().collect());
    assert_eq!(sent.difference(&written).next(), None, "lost");
    assert_eq!(written.difference(&sent).next(), None, "never sent");
}

#[track_caller]
fn assert_none_in_use(files: &[String]) {
    assert!(!files.iter().any(|file| Hdfs::is_unfinished(file)), "{files:#?}");
}

fn journals(agent: &Agent) -> Vec<PathBuf> {
    let mut files = agent.scratch.files_under("state");
    files.retain(|path| path.ends_with("open-files.ndjson"));
    files
}

/// Waits until each sink's journal lists `count` files that are unfinished.
pub fn wait_for_open_files(agent: &Agent, count: usize) {
    let is_settled = |path: &PathBuf| {
        let mut open = BTreeSet::new();
        for line in serde_json::Deserializer::from_slice(&fs::read(path).unwrap())
            .into_iter::<Value>()
            .flatten()
        {
            let id = line["id"].as_u64();
            _ = if line["file"].is_null() { open.remove(&id) } else { open.insert(id) };
        }
        open.len() == count
    };
    wait_until("open files to be finished", || journals(agent).iter().all(is_settled));
}

/// Kills the agent again and again while it writes, then lets it finish.
fn crash_under_load(agent: &mut Agent) {
    let mut random = fastrand::Rng::with_seed(3);
    for round in 0..5 {
        agent.start();
        send(agent, &lines(round * 4000..round * 4000 + 10));
        agent.scratch.append("in.log", lines(round * 4000 + 10..(round + 1) * 4000));
        std::thread::sleep(std::time::Duration::from_millis(random.u64(..300)));
        agent.kill();
    }
    agent.start();
    wait_for_delivery(agent);
    wait_for_open_files(agent, 0);
    agent.stop();
}

#[test]
fn crashes_on_the_local_disk() {
    let mut agent = agent(&[format!(
        "hdfs.path = file://@DIR@/out/%Y; hdfs.rollInterval = 2; hdfs.rollCount = 1500; {GZIP}"
    )]);
    crash_under_load(&mut agent);
    let mut written = String::new();
    for path in agent.scratch.files_under("out") {
        assert!(path.extension().is_some_and(|end| end == "gz"), "{path:?}");
        flate2::read::MultiGzDecoder::new(fs::File::open(path).unwrap())
            .read_to_string(&mut written)
            .unwrap();
    }
    assert_all_arrived(&agent, &written);
}

#[test]
fn crashes_on_the_cluster() {
    let Some(cluster) = Hdfs::connect() else { return };
    let mut agent = agent(&[format!(
        "hdfs.path = {}; hdfs.rollInterval = 2; hdfs.rollCount = 1500; {GZIP}",
        cluster.path()
    )]);
    crash_under_load(&mut agent);
    assert_none_in_use(&cluster.files());
    assert_all_arrived(&agent, &cluster.text("*"));
}

#[test]
fn a_stop_closes_the_open_buckets() {
    let mut agent =
        agent(&["hdfs.path = file://@DIR@/out; hdfs.fileType = DataStream; hdfs.inUsePrefix = _"
            .to_owned()]);
    agent.start();
    send(&agent, "one\n");
    let name = |agent: &Agent| {
        let [path] = &agent.scratch.files_under("out")[..] else { panic!("not one file") };
        path.file_name().unwrap().to_str().unwrap().to_owned()
    };
    let in_use = name(&agent);
    agent.stop();
    assert_eq!(in_use, format!("_{}.tmp", name(&agent)));
    assert_eq!(agent.scratch.read(&format!("out/{}", name(&agent))), "one\n");
}

#[test]
fn a_torn_write_is_cut_off_and_an_ending_is_added_on_the_cluster() {
    let Some(cluster) = Hdfs::connect() else { return };
    let sink = |folder, format| format!("hdfs.path = {}/{folder}; {format}", cluster.path());
    let mut agent = agent(&[sink("torn", GZIP), sink("whole", BZIP2)]);
    agent.start();
    send(&agent, "one\n");
    send(&agent, "two\n");
    agent.kill();
    // Makes the last write of the first sink look as if its last byte had never arrived.
    let journal = &journals(&agent)[0];
    let text = fs::read_to_string(journal).unwrap();
    let mut line: Value = serde_json::from_str(text.lines().last().unwrap()).unwrap();
    let length = &mut line["file"]["ends"][1]["length"];
    *length = (length.as_u64().unwrap() + 1).into();
    fs::write(journal, format!("{text}{line}\n")).unwrap();

    agent.start();
    wait_for_open_files(&agent, 0);
    assert_none_in_use(&cluster.files());
    assert_eq!(cluster.text("*/*"), "one\none\ntwo\n");
}

#[test]
fn an_outage_of_the_cluster() {
    let Some(cluster) = Hdfs::connect_alone() else { return };
    let mut agent =
        agent(&[format!("hdfs.path = {}; hdfs.rollInterval = 5; {GZIP}", cluster.path())]);
    agent.start();
    send(&agent, &lines(0..100));
    cluster.run(&["stop"]);
    agent.scratch.append("in.log", lines(100..3000));
    agent.wait_for_log("Connection refused");
    cluster.run(&["start"]);
    wait_for_delivery(&agent);
    wait_for_open_files(&agent, 0);
    assert_none_in_use(&cluster.files());
    assert_all_arrived(&agent, &cluster.text("*"));
}
