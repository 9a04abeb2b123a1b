//! A conf that changes under a running agent.

use millrace_test_support::{Signal, wait_until};

use crate::{BINARY, FILE_CHANNEL, Pipeline, TAILDIR, lines};

#[test]
fn only_what_changed_restarts_and_an_invalid_conf_changes_nothing() {
    let mut pipeline = Pipeline::new(TAILDIR);
    pipeline.scratch.write("in/a.log", "one\n");
    pipeline.start();
    pipeline.wait_for("one");
    pipeline.configure(&format!("{TAILDIR}k1.indexName = second"));
    pipeline.wait_for_log("reloaded the conf");
    pipeline.configure(&format!("{TAILDIR}k1.type = nonsense"));
    pipeline.signal(Signal::HUP);
    pipeline.wait_for_log("the old conf stays in force");
    pipeline.configure(&format!("{TAILDIR}{FILE_CHANNEL}c1.dataDirs = flume.conf/data"));
    assert_eq!(
        ["source r1", "channel c1", "sink k1"]
            .map(|name| pipeline.log().matches(&format!("started {name}")).count()),
        [1, 1, 2]
    );
    pipeline.signal(Signal::HUP);
    pipeline.wait_for_log("going back to the old conf");
    pipeline.scratch.append("in/a.log", "two\n");
    pipeline.finish_with(["one", "two"]);
    assert!(pipeline.server.documents()[1].index().starts_with("second"));
}

#[test]
fn reloads_under_load_neither_lose_nor_repeat() {
    let mut pipeline = Pipeline::new(TAILDIR);
    pipeline.args.push("--no-reload-conf".into());
    pipeline.start();
    pipeline.wait_for_log("started source");
    let changes = [
        "k1.batchSize = 50",
        "c1.capacity = 500",
        "r1.fileHeader = true",
        "",
        FILE_CHANNEL,
        "c1.capacity = 900",
    ];
    for (round, change) in changes.iter().enumerate() {
        pipeline.scratch.append("in/a.log", lines(round * 3000..round * 3000 + 3000));
        pipeline
            .configure(&format!("{TAILDIR}{}{change}", if round == 5 { FILE_CHANNEL } else { "" }));
        pipeline.signal(Signal::HUP);
        wait_until("the reload", || pipeline.log().matches("reloaded").count() > round);
    }
    pipeline.finish_with(0..18_000);
}

#[test]
fn a_hangup_that_was_ignored_stays_ignored() {
    let mut pipeline = Pipeline::new(TAILDIR);
    pipeline.set_launcher(["nohup", BINARY]);
    pipeline.start();
    pipeline.wait_for_log("started source");
    pipeline.signal(Signal::HUP);
    pipeline.scratch.write("in/a.log", "one\n");
    pipeline.finish_with(["one"]);
    assert!(!pipeline.log().contains("reloaded"));
}

#[test]
fn a_component_that_cannot_open_brings_the_old_conf_back() {
    let mut pipeline = Pipeline::new(TAILDIR);
    pipeline.args.push("--no-reload-conf".into());
    pipeline.start();
    pipeline.wait_for_log("started source");
    pipeline.configure(&format!("{TAILDIR}k1.hostNames = localhost:1\nk1.tls.caFile = absent.pem"));
    pipeline.signal(Signal::HUP);
    pipeline.wait_for_log("going back to the old conf");
    pipeline.scratch.write("in/a.log", "one\n");
    pipeline.finish_with(["one"]);
}

#[test]
fn a_file_channel_is_given_up_only_once_it_is_empty() {
    let mut pipeline = Pipeline::new(&format!("{TAILDIR}{FILE_CHANNEL}"));
    pipeline.args.push("--no-reload-conf".into());
    pipeline.take_server_down();
    pipeline.scratch.write("in/a.log", lines(0..1000));
    pipeline.start();
    pipeline.wait_for_log("will try again");
    pipeline.configure(TAILDIR);
    pipeline.signal(Signal::HUP);
    pipeline.wait_for_log("holds 1000 events in `dataDirs`");
    pipeline.server.heal();
    pipeline.wait_for_log("delivering again");
    pipeline.scratch.append("in/a.log", lines(1000..9000));
    pipeline.signal(Signal::HUP);
    pipeline.wait_for_log("reloaded the conf");
    pipeline.finish_with(0..9000);
}

#[test]
fn a_request_for_a_thread_dump_does_not_end_the_agent() {
    let mut pipeline = Pipeline::new(TAILDIR);
    pipeline.start();
    pipeline.wait_for_log("started source");
    pipeline.signal(Signal::QUIT);
    pipeline.scratch.write("in/a.log", "one\n");
    pipeline.finish_with(["one"]);
}

#[test]
fn a_tail_source_keeps_its_position_under_a_new_name() {
    let mut pipeline = Pipeline::new(crate::TAIL);
    pipeline.scratch.write("in/a.log", "one\n");
    pipeline.start();
    pipeline.finish_with(["one"]);
    pipeline.set_conf(&pipeline.scratch.read("flume.conf").replace("r1", "app"));
    pipeline.scratch.append("in/a.log", "two\n");
    pipeline.start();
    pipeline.wait_for("two");
    pipeline.finish_with(["one", "two"]);
}

#[test]
fn a_start_names_the_backlog_that_its_conf_has_given_up() {
    let mut pipeline = Pipeline::new(&format!("{TAILDIR}{FILE_CHANNEL}"));
    pipeline.take_server_down();
    pipeline.scratch.write("in/a.log", "one\n");
    pipeline.start();
    pipeline.wait_for_refusal();
    pipeline.stop();
    pipeline.configure(TAILDIR);
    pipeline.start();
    pipeline.wait_for_log("data may hold events that no channel will send");
}

#[test]
fn a_new_file_channel_gets_no_events_if_its_sink_cannot_open() {
    let mut pipeline = Pipeline::new(TAILDIR);
    pipeline.args.push("--no-reload-conf".into());
    pipeline.take_server_down();
    pipeline.scratch.write("in/a.log", lines(0..1000));
    pipeline.start();
    pipeline.wait_for_refusal();
    pipeline.configure(&format!(
        "{TAILDIR}{FILE_CHANNEL}k1.hostNames = localhost:1\nk1.tls.caFile = absent.pem"
    ));
    pipeline.signal(Signal::HUP);
    pipeline.wait_for_log("going back to the old conf");
    pipeline.server.heal();
    pipeline.finish_with(0..1000);
}
