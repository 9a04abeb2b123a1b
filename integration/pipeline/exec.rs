//! Commands that really run.

use std::path::Path;

use millrace_test_support::{Signal, wait_until};

use crate::{Pipeline, lines};

fn running(command: &str, keys: &str) -> Pipeline {
    Pipeline::new(&format!("r1.type = exec\nr1.shell = /bin/sh -c\nr1.command = {command}\n{keys}"))
}

fn is_alive(pid: &str) -> bool {
    let status = std::fs::read_to_string(Path::new("/proc").join(pid).join("stat"));
    status.is_ok_and(|status| !status.contains(") Z "))
}

#[test]
fn no_process_of_a_pipeline_outlives_a_stop_a_reload_or_a_kill() {
    let command = "sh -c 'echo $$; exec tail -F in/x' | sh -c 'echo $$; exec cat'";
    let endings: [fn(&mut Pipeline); 3] = [
        |pipeline| pipeline.stop(),
        |pipeline| pipeline.kill(),
        |pipeline| {
            pipeline.configure("r1.type = exec\nr1.command = true");
            pipeline.signal(Signal::HUP);
        },
    ];
    for end in endings {
        let mut pipeline = running(command, "");
        pipeline.start();
        pipeline.server.wait_for_documents(2);
        let pids = pipeline.bodies();
        assert!(pids.iter().all(|pid| is_alive(pid)));
        end(&mut pipeline);
        wait_until("the processes to end", || !pids.iter().any(|pid| is_alive(pid)));
    }
}

#[test]
fn a_command_waits_while_the_sink_is_down() {
    let mut pipeline = running("seq -f %01000g 0 9999; touch done", "");
    pipeline.take_server_down();
    pipeline.start();
    pipeline.wait_for_refusal();
    pipeline.wait_for_refusal();
    assert!(!pipeline.scratch.path("done").exists());
    pipeline.server.heal();
    pipeline.finish_with((0..10_000).map(|number| format!("{number:01000}")));
}

#[test]
fn a_flood_on_standard_error_blocks_nothing() {
    let mut pipeline = running("seq 100000 >&2; echo done", "");
    pipeline.start();
    pipeline.finish_with(["done"]);
    assert!(!pipeline.log().contains("99999"));
}

#[test]
fn a_failed_command_is_logged_with_its_status_and_last_words_but_not_its_arguments() {
    let mut pipeline = running("echo it broke >&2; exit 3 # hunter2", "");
    pipeline.start();
    pipeline.wait_for_log("it broke");
    assert!(
        pipeline.log().contains(" 3") && !pipeline.log().contains("hunter2"),
        "{}",
        pipeline.log()
    );
}

#[test]
fn many_commands_run_in_one_agent() {
    let names: Vec<String> = (1..=50).map(|number| format!("r{number}")).collect();
    let keys = names.iter().map(|name| {
        format!("{name}.type = exec\n{name}.command = echo {name}\n{name}.channels = c1\n")
    });
    let mut pipeline =
        Pipeline::new(&format!("a1.sources = {}\n{}", names.join(" "), keys.collect::<String>()));
    pipeline.start();
    pipeline.finish_with(names);
}

#[test]
fn offsets_count_bytes_of_the_output_or_of_the_file() {
    for command in ["cat in/a.log", "tail -n +1 -F in/a.log"] {
        let mut pipeline = Pipeline::new(&format!(
            "r1.type = multiexec\nr1.command = {command}\nr1.lineStartRegex = ^[0-9]\nr1.batchTimeout = 100"
        ));
        pipeline.scratch.write("in/a.log", format!("0 é\r\n more\n{}", lines(1..2)));
        pipeline.start();
        pipeline.finish_with(["0 é more", "1"]);
        let offsets: Vec<_> = pipeline
            .server
            .documents()
            .iter()
            .map(|document| document.source["offset"].clone())
            .collect();
        assert_eq!(offsets, ["0", "12"]);
    }
}

#[test]
fn the_block_fork_cuts_at_its_match_and_keeps_breaks() {
    let mut pipeline = running(
        "cat in/a",
        "r1.type = org.n3r.flume.source.exec.ExecBlockSource\nr1.boundaryRegex = @[0-9]",
    );
    pipeline.scratch.write("in/a", "\n@1 a\n\n b\nend@2 c\n@3\n");
    pipeline.start();
    pipeline.finish_with(["@1 a\n\n b\nend", "@2 c", "@3"]);
}

#[test]
fn the_terminator_fork_ends_an_event_at_its_terminator() {
    let mut pipeline = running(
        "cat in/a",
        "r1.type = nl.info.flume.source.MultiLineExecSource\nr1.line.terminator = |#]",
    );
    pipeline.scratch.write("in/a", "[#|a\nb|#]\n\n[#|c\n\nd|#]\n\n");
    pipeline.start();
    pipeline.finish_with(["[#|a\nb|#]", "[#|c\n\nd|#]"]);
}
