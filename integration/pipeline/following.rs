//! Followed files that are not rotated, and Flume's position file.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use millrace_test_support::wait_until;
use serde_json::{Value, json};

use crate::{BINARY, Pipeline, TAILDIR, lines};

const RECORDS: &str = "r1.lineStartRegex = ^start\n";

fn write_position(pipeline: &Pipeline, pos: u64) {
    let path = pipeline.scratch.path("in/a.log");
    let entry = json!([{"inode": path.metadata().unwrap().ino(), "pos": pos, "file": path}]);
    pipeline.scratch.write("pos.json", entry.to_string());
}

#[test]
fn positions_pass_from_flume_to_millrace_and_back_and_forth_again() {
    let mut pipeline = Pipeline::new(TAILDIR);
    pipeline.scratch.write("in/a.log", "flume\nours\n");
    write_position(&pipeline, 6);
    pipeline.start();
    pipeline.finish_with(["ours"]);
    let written: Value = serde_json::from_str(&pipeline.scratch.read("pos.json")).unwrap();
    assert_eq!((&written[0]["pos"], written[0].as_object().unwrap().len()), (&json!(11), 3));

    pipeline.scratch.append("in/a.log", "flume again\nours again\n");
    write_position(&pipeline, 23);
    pipeline.start();
    pipeline.finish_with(["ours", "ours again"]);
}

#[test]
fn an_empty_position_file_means_a_warning_and_reading_again() {
    let mut pipeline = Pipeline::new(TAILDIR);
    pipeline.scratch.write("in/a.log", "one\n");
    pipeline.start();
    pipeline.finish_with(["one"]);
    pipeline.scratch.write("pos.json", "");
    pipeline.start();
    pipeline.wait_for_log("pos.json cannot be used: it is empty");
    pipeline.finish_with(["one", "one"]);
}

#[test]
fn skip_to_end_leaves_out_old_lines_but_none_written_during_a_stop() {
    let mut pipeline = Pipeline::new(&format!("{TAILDIR}r1.skipToEnd = true"));
    pipeline.scratch.write("in/a.log", "old\n");
    pipeline.start();
    pipeline.wait_for_file("pos.json");
    pipeline.stop();
    pipeline.scratch.append("in/a.log", "appended\n");
    pipeline.scratch.write("in/b.log", "created\n");
    pipeline.start();
    pipeline.finish_with(["appended", "created"]);
}

#[test]
fn a_folder_that_appears_later_is_read() {
    let mut pipeline = Pipeline::new(TAILDIR);
    fs::remove_dir(pipeline.scratch.path("in")).unwrap();
    pipeline.start();
    pipeline.wait_for_log("/in does not exist");
    pipeline.scratch.write("in/a.log", "one\n");
    pipeline.finish_with(["one"]);
}

#[test]
fn files_that_begin_alike_or_are_the_same_are_all_shipped_whole() {
    let mut pipeline = Pipeline::new(TAILDIR);
    let header = "h".repeat(1000);
    pipeline.start();
    for (name, line) in [("a", "1"), ("b", "2"), ("c", "2")] {
        pipeline.scratch.write(&format!("in/{name}.log"), format!("{header}\n{line}\n"));
    }
    pipeline.finish_with([&header, &header, &header, "1", "2", "2"]);
}

#[test]
fn an_append_that_leaves_the_time_unchanged_is_shipped() {
    let mut pipeline = Pipeline::new(TAILDIR);
    pipeline.scratch.spool("in/a.log", "one\n");
    let file = File::open(pipeline.scratch.path("in/a.log")).unwrap();
    let modified = file.metadata().unwrap().modified().unwrap();
    pipeline.start();
    pipeline.wait_for("one");
    pipeline.scratch.append("in/a.log", "two\n");
    file.set_modified(modified).unwrap();
    pipeline.finish_with(["one", "two"]);
}

#[test]
fn five_thousand_files_progress_with_few_descriptors_beside_one_that_never_pauses() {
    let mut pipeline = Pipeline::new(&format!(
        "{TAILDIR}r1.interceptors = i\nr1.interceptors.i.type = regex_filter\nr1.interceptors.i.regex = ^[0-9]"
    ));
    pipeline
        .scratch
        .write("limited", format!("#!/bin/sh\nulimit -n 1024\nexec '{BINARY}' \"$@\"\n"));
    pipeline.set_launcher(["sh", "limited"]);
    let (busy, is_done) = (pipeline.scratch.path("in/busy.log"), AtomicBool::new(false));
    pipeline.scratch.write("in/busy.log", "");
    (0..5000).for_each(|number| {
        pipeline.scratch.write(&format!("in/{number}.log"), format!("{number}\n"))
    });
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let (mut file, deadline) = (
                File::options().append(true).open(busy).unwrap(),
                std::time::Instant::now() + Duration::from_secs(60),
            );
            while !is_done.load(Relaxed) && std::time::Instant::now() < deadline {
                std::io::Write::write_all(&mut file, "busy\n".repeat(100).as_bytes()).unwrap();
                std::thread::sleep(Duration::from_micros(200));
            }
        });
        pipeline.start();
        pipeline.server.wait_for_documents(5000);
        (0..5000).for_each(|number| {
            pipeline.scratch.append(&format!("in/{number}.log"), format!("{}\n", number + 5000))
        });
        pipeline.finish_with(0..10_000);
        is_done.store(true, Relaxed);
    });
}

#[test]
fn a_file_with_no_line_break_is_shipped_in_pieces_in_flat_memory() {
    let mut pipeline = Pipeline::new(&format!("{TAILDIR}k1.type = null"));
    (0..100).for_each(|_| pipeline.scratch.append("in/a.log", "x".repeat(1 << 20)));
    pipeline.scratch.append("in/a.log", "\n");
    pipeline.start();
    pipeline.wait_for_log("shipped in pieces");
    wait_until("the end of the file", || pipeline.scratch.read("pos.json").contains("104857601"));
    assert!(pipeline.peak_memory_mib() < 32, "{} MiB", pipeline.peak_memory_mib());
}

#[test]
fn a_record_that_is_open_at_a_kill_arrives_whole() {
    let mut pipeline = Pipeline::new(&format!("{TAILDIR}{RECORDS}r1.batchTimeout = 600000"));
    pipeline.scratch.write("in/a.log", "start 1\nstart 2\n a\n");
    pipeline.start();
    wait_until("the first record's position", || {
        pipeline.scratch.read("pos.json").contains("\"pos\":8")
    });
    pipeline.kill();
    pipeline.scratch.append("in/a.log", " b\nstart 3\n c\n");
    pipeline.start();
    pipeline.wait_for("start 2 a b");
    pipeline.stop();
    assert_eq!(pipeline.bodies(), ["start 1", "start 2 a b", "start 3 c"]);
}

#[test]
fn a_full_channel_splits_no_record() {
    let mut pipeline = Pipeline::new(&format!("{TAILDIR}{RECORDS}r1.batchTimeout = 100"));
    let trace = "\n at somewhere".repeat(50);
    pipeline.scratch.write(
        "in/a.log",
        (0..2000).map(|number| format!("start {number}{trace}\n")).collect::<String>(),
    );
    pipeline.take_server_down();
    pipeline.start();
    pipeline.wait_for_refusal();
    std::thread::sleep(Duration::from_millis(400));
    pipeline.server.heal();
    pipeline
        .finish_with((0..2000).map(|number| format!("start {number}{}", trace.replace('\n', ""))));
}

#[test]
fn a_position_file_in_the_pattern_is_not_shipped() {
    let mut pipeline = Pipeline::new(&format!(
        "{TAILDIR}r1.filegroups.f = in/.*\nr1.positionFile = in/pos\nr1.idleTimeout = 0"
    ));
    pipeline.scratch.write("in/a", lines(0..2));
    pipeline.start();
    wait_until("a save", || pipeline.scratch.read("in/pos").contains("\"pos\":4"));
    pipeline.scratch.append("in/a", "2");
    pipeline.finish_with(0..3);
}

#[test]
fn slow_interceptors_keep_the_order_and_many_sources_all_get_their_turn() {
    let mut keys =
        "a1.sources = ".to_owned() + &(1..=12).map(|n| format!("r{n} ")).collect::<String>();
    for n in 1..=12 {
        keys +=
            &format!("\nr{n}.type = exec\nr{n}.command = tail -n +1 -F in/{n}\nr{n}.channels = c1");
    }
    let mut pipeline = Pipeline::new(&format!(
        "{keys}\nr1.interceptors = i\nr1.interceptors.i.type = search_replace\nr1.interceptors.i.searchPattern = x
        k1.type = file_roll\nk1.sink.directory = out\nk1.sink.rollInterval = 0"
    ));
    pipeline.scratch.create_folder("out");
    pipeline
        .scratch
        .write("in/1", lines(0..20_000).replace('\n', &format!("{}\n", "x".repeat(60))));
    (2..=12).for_each(|n| pipeline.scratch.write(&format!("in/{n}"), "-\n".repeat(1000)));
    pipeline.start();
    let written = || pipeline.rolled_text();
    wait_until("every line", || written().lines().count() == 31_000);
    assert!(written().replace("-\n", "") == lines(0..20_000));
}
