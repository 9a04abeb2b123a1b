//! The whole move from Flume, with the commands that a new user types, against a real server.
//!
//! The test plays Flume's part itself: it indexes each record as Flume would, and completes its file.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use millrace_test_support::{Agent, Server, Signal, wait_until};
use serde_json::{Value, json};

/// 2024-05-01T10:00:00Z.
const START_MILLIS: u64 = 1_714_557_600_000;
const RECORDS_IN_FILE: usize = 20;
const FILES_BEFORE_SWITCH: usize = 3;

fn conf(server: &Server, index: &str, batch_size: usize) -> String {
    format!(
        r"a1.sources = spool
          a1.channels = memory
          a1.sinks = es
          a1.sources.spool.type = spooldir
          a1.sources.spool.spoolDir = @DIR@/spool
          a1.sources.spool.channels = memory
          a1.sources.spool.interceptors = fields
          a1.sources.spool.interceptors.fields.type = regex_extractor
          a1.sources.spool.interceptors.fields.regex = ^(\\d+) (\\w+)
          a1.sources.spool.interceptors.fields.serializers = time level
          a1.sources.spool.interceptors.fields.serializers.time.name = timestamp
          a1.sources.spool.interceptors.fields.serializers.level.name = level
          a1.channels.memory.type = memory
          a1.channels.memory.capacity = {}
          a1.sinks.es.type = org.apache.flume.sink.elasticsearch.ElasticSearchSink
          a1.sinks.es.client = rest
          a1.sinks.es.hostNames = {}
          a1.sinks.es.indexName = {index}
          a1.sinks.es.batchSize = {batch_size}
          a1.sinks.es.channel = memory",
        batch_size * 10,
        server.url()
    )
}

fn records(file: usize) -> Range<usize> {
    file * RECORDS_IN_FILE..(file + 1) * RECORDS_IN_FILE
}

fn document(record: usize) -> Value {
    let millis = START_MILLIS + record as u64;
    let time = format!(
        "2024-05-01T10:{:02}:{:02}.{:03}Z",
        record / 60_000,
        record / 1000 % 60,
        record % 1000
    );
    json!({
        "@message": format!("{millis} INFO order {record} is paid"),
        "@timestamp": time,
        "@fields": { "timestamp": millis.to_string(), "level": "INFO" },
    })
}

fn spool(agent: &Agent, file: usize) {
    let line = |record| format!("{}\n", document(record)["@message"].as_str().unwrap());
    agent
        .scratch
        .spool(&format!("spool/{file:05}.log"), records(file).map(line).collect::<String>());
}

fn run(agent: &Agent, words: &[&str]) -> (i32, String) {
    let output = agent.command().args(words).output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    )
}

struct Migration {
    server: Server,
    index: String,
    agent: Agent,
}

impl Migration {
    fn check(&self) {
        self.agent.scratch.create_folder("spool");
        let (status, output) = run(&self.agent, &["check", "--live", "flume.conf"]);
        assert!(status == 0 && output.contains("OpenSearch"), "{output}");
        assert_eq!(self.server.count(&self.pattern()), 0);
    }

    fn shadow(&mut self) {
        self.agent.args = vec!["--shadow".to_owned(), "shadow".to_owned()];
        self.agent.start();
        self.agent.wait_for_log("started source");
        for file in 0..FILES_BEFORE_SWITCH {
            spool(&self.agent, file);
            records(file).for_each(|record| self.put(record, &document(record)));
            let name = format!("spool/{file:05}.log");
            let completed = self.agent.scratch.path(&format!("{name}.COMPLETED"));
            std::fs::rename(self.agent.scratch.path(&name), completed)
                .expect("a shadow renames nothing");
        }
        let all = FILES_BEFORE_SWITCH * RECORDS_IN_FILE;
        wait_until("the shadow's documents", || {
            self.agent.scratch.read("shadow/es.ndjson").lines().count() >= all
        });
        self.agent.stop();
        assert_eq!(self.server.count(&self.pattern()), all, "a shadow sends nothing");
    }

    fn find_planted_differences(&self) {
        assert_eq!(self.compare("shadow").0, 0);
        let mut altered = document(7);
        altered["@fields"]["level"] = "WARN".into();
        self.put(7, &altered);
        self.put(1000, &document(8));
        self.delete(9);

        let (status, report) = self.compare("shadow");
        let counts =
            ["different", "repeated_in_a", "extra", "missing"].map(|name| &report[name]["count"]);
        assert_eq!(json!([status, counts]), json!([1, [1, 1, 1, 0]]), "{report:#}");
        let sample = &report["different"]["fields"]["@fields.level"]["samples"][0];
        assert_eq!([&sample["a"]["value"], &sample["b"]["value"]], ["WARN", "INFO"]);
        assert_eq!(report["extra"]["samples"][0]["document"]["@message"], document(9)["@message"]);

        [7, 9].into_iter().for_each(|record| self.put(record, &document(record)));
        assert_eq!(self.compare("shadow").0, 3);
        self.delete(1000);
    }

    /// Returns how many files have been spooled in all.
    fn switch_and_reload_under_load(&mut self) -> usize {
        self.agent.args = vec!["--no-reload-conf".to_owned()];
        self.agent.start();
        let (agent, files, is_over) =
            (&self.agent, AtomicUsize::new(FILES_BEFORE_SWITCH), AtomicBool::new(false));
        std::thread::scope(|scope| {
            scope.spawn(|| {
                // The bound ends the load if the test fails meanwhile.
                while !is_over.load(SeqCst) && files.load(SeqCst) < 2500 {
                    spool(agent, files.fetch_add(1, SeqCst));
                    std::thread::sleep(Duration::from_millis(20));
                }
            });
            let reload = |conf: &str, outcome: &str| {
                let (indexed, before) =
                    (self.server.count(&self.pattern()), agent.log().matches(outcome).count());
                wait_until("more documents", || self.server.count(&self.pattern()) > indexed);
                agent.set_conf(conf);
                agent.signal(Signal::HUP);
                wait_until(outcome, || agent.log().matches(outcome).count() > before);
            };
            reload(&conf(&self.server, &self.index, 10), "reloaded the conf");
            reload("a1.channels = none", "the old conf stays in force");
            reload(&conf(&self.server, &self.index, 50), "reloaded the conf");
            is_over.store(true, SeqCst);
        });
        files.into_inner()
    }

    fn compare(&self, other: &str) -> (i32, Value) {
        self.server.count(&self.pattern());
        let url = format!("{}/{}", self.server.url(), self.pattern());
        let words =
            ["compare", "-q", &url, other, "--include", "*timestamp,_index", "--format", "json"];
        let (status, output) = run(&self.agent, &words);
        (status, serde_json::from_str(&output).expect(&output))
    }

    fn pattern(&self) -> String {
        format!("{}-*", self.index)
    }

    fn daily_index(&self) -> String {
        format!("{}-2024-05-01", self.index)
    }

    fn put(&self, id: usize, document: &Value) {
        self.server.send("PUT", &format!("{}/_doc/{id}", self.daily_index()), document);
    }

    fn delete(&self, id: usize) {
        self.server.send("DELETE", &format!("{}/_doc/{id}", self.daily_index()), &Value::Null);
    }
}

#[test]
fn check_shadow_compare_switch_and_reload() {
    let Some(server) = Server::connect() else { return };
    let index = server.unique_name("migration");
    let agent = Agent::new(env!("CARGO_BIN_EXE_millrace"), &conf(&server, &index, 100));
    let mut migration = Migration { server, index, agent };
    migration.check();
    migration.shadow();
    migration.find_planted_differences();
    let all = migration.switch_and_reload_under_load() * RECORDS_IN_FILE;

    migration.server.wait_for_documents(&migration.pattern(), all);
    migration.agent.stop();
    let hit = |record| {
        format!("{}\n", json!({ "_index": migration.daily_index(), "_source": document(record) }))
    };
    migration.agent.scratch.write("expected.ndjson", (0..all).map(hit).collect::<String>());
    let (status, report) = migration.compare("expected.ndjson");
    assert_eq!((status, &report["same"]), (0, &json!(all)), "{report:#}");
    migration.server.send("DELETE", &migration.daily_index(), &Value::Null);
}
