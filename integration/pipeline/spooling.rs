//! Spool folders.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use millrace_test_support::wait_until;

use crate::{Pipeline, SPOOLDIR, lines};

#[test]
fn a_file_that_grows_while_it_is_read_is_completed_only_at_its_end() {
    let mut pipeline = Pipeline::new(SPOOLDIR);
    pipeline.take_server_down();
    pipeline.scratch.write("in/a.log", "one\n");
    pipeline.start();
    pipeline.wait_for_refusal();
    pipeline.scratch.append("in/a.log", "two\n");
    pipeline.server.heal();
    pipeline.wait_for_file("in/a.log.COMPLETED");
    pipeline.finish_with(["one", "two"]);
}

#[test]
fn an_empty_tracker_means_a_warning_and_reading_again() {
    let mut pipeline = Pipeline::new(SPOOLDIR);
    pipeline.scratch.spool("in/a.log", "one\n");
    pipeline.scratch.write("in/.flumespool/.flumespool-main.meta", "");
    pipeline.start();
    pipeline.wait_for_log("cannot be used: it is empty");
    pipeline.finish_with(["one"]);
}

#[test]
fn with_a_tracker_elsewhere_nothing_is_written_in_the_spool() {
    let mut pipeline = Pipeline::new(&format!(
        "{SPOOLDIR}r1.trackingPolicy = tracker_dir\nr1.trackerDir = @DIR@/tracker"
    ));
    pipeline.scratch.spool("in/a.log", "one\n");
    let modified = pipeline.scratch.path("in").metadata().unwrap().modified().unwrap();
    pipeline.start();
    pipeline.wait_for_file("tracker/a.log.COMPLETED");
    pipeline.stop();
    assert_eq!(pipeline.scratch.path("in").metadata().unwrap().modified().unwrap(), modified);
    pipeline.scratch.spool("in/b.log", "two\n");
    pipeline.start();
    pipeline.finish_with(["one", "two"]);
}

#[test]
fn odd_entries_are_named_once_and_stop_nothing() {
    let mut pipeline = Pipeline::new(SPOOLDIR);
    let folder = pipeline.scratch.path("in");
    assert!(
        std::process::Command::new("mkfifo").arg(folder.join("pipe")).status().unwrap().success()
    );
    std::os::unix::fs::symlink("nowhere", folder.join("dangling")).unwrap();
    // Not even root can read this one.
    std::os::unix::fs::symlink("/proc/sys/vm/drop_caches", folder.join("unreadable")).unwrap();
    fs::write(folder.join(OsStr::from_bytes(b"latin\xe9")), "skipped\n").unwrap();
    pipeline.scratch.spool("in/a.log", "one\n");
    pipeline.start();
    pipeline.wait_for_file("in/a.log.COMPLETED");
    pipeline.finish_with(["one"]);
    for name in
        ["in/pipe is not", "in/dangling is a broken", "in/latin", "in/unreadable cannot be read"]
    {
        assert_eq!(pipeline.log().matches(name).count(), 1, "{name}");
    }
}

#[test]
fn a_folder_that_appears_later_is_read_and_is_not_created() {
    let mut pipeline = Pipeline::new(SPOOLDIR);
    fs::remove_dir(pipeline.scratch.path("in")).unwrap();
    pipeline.start();
    pipeline.wait_for_log("does not exist");
    assert!(!pipeline.scratch.path("in").exists());
    pipeline.scratch.spool("in/a.log", "one\n");
    pipeline.finish_with(["one"]);
}

#[test]
fn more_files_than_are_held_open_at_once_all_arrive_and_are_deleted() {
    let mut pipeline = Pipeline::new(&format!("{SPOOLDIR}r1.deletePolicy = immediate"));
    (0..10_000).for_each(|number| {
        pipeline.scratch.write(&format!("in/{number}"), lines(number..number + 1))
    });
    pipeline.start();
    pipeline.server.wait_for_documents(10_000);
    wait_until("an empty folder", || {
        fs::read_dir(pipeline.scratch.path("in")).unwrap().count() == 1
    });
    pipeline.finish_with(0..10_000);
}

#[test]
fn a_stop_in_mid_file_repeats_nothing_and_leaves_a_tracker_for_flume() {
    let mut pipeline = Pipeline::new(&format!("{SPOOLDIR}c1.capacity = 100000"));
    let long = |number: usize| format!("{number:01000}");
    pipeline
        .scratch
        .spool("in/a.log", (0..20_000).map(|number| long(number) + "\n").collect::<String>());
    pipeline.server.on_bulk(|_| {
        std::thread::sleep(std::time::Duration::from_millis(5));
        millrace_test_support::Reply::Normal
    });
    pipeline.start();
    pipeline.server.wait_for_documents(1);
    pipeline.stop();
    assert!(pipeline.scratch.read("in/.flumespool/.flumespool-main.meta").contains("in/a.log"));
    pipeline.start();
    pipeline.wait_for_file("in/a.log.COMPLETED");
    pipeline.finish_with((0..20_000).map(long));
    assert!(!pipeline.scratch.path("in/.flumespool/.flumespool-main.meta").exists());
}

#[test]
fn the_current_file_is_followed_and_completed_only_once_a_newer_one_exists() {
    let mut pipeline = Pipeline::new(&format!(
        "{SPOOLDIR}r1.type = com.github.flumecustomized.source.SpoolFileSource\nr1.targetYoungestFileName = app.log"
    ));
    pipeline.scratch.spool("in/app.log.2020-01-01", "old\n");
    pipeline.scratch.spool("in/notes.txt", "not a target\n");
    pipeline.scratch.write("in/app.log", "one\n");
    pipeline.start();
    pipeline.wait_for_file("in/app.log.2020-01-01.COMPLETED");
    pipeline.scratch.append("in/app.log", "two\n");
    pipeline.wait_for("two");
    pipeline.rename("in/app.log", "in/app.log.2020-01-02");
    pipeline.scratch.write("in/app.log", "three\n");
    pipeline.wait_for_file("in/app.log.2020-01-02.COMPLETED");
    pipeline.finish_with(["old", "one", "two", "three"]);
    assert!(pipeline.scratch.path("in/app.log").exists());
}

#[test]
fn docker_lines_are_unwrapped_and_joined() {
    let mut pipeline = Pipeline::new(&format!(
        "{SPOOLDIR}r1.deserializer = MULTILINE\nr1.deserializer.wrappedByDocker = true"
    ));
    pipeline.scratch.spool(
        "in/a.log",
        "{\"log\":\"[1] a\\n\"}\n{\"log\":\" b\\n\"}\nplain\n{\"log\":\"[2]\"}\n",
    );
    pipeline.start();
    pipeline.finish_with(["[1] a\n b\n", "[2]"]);
    assert_eq!(pipeline.dead_letters()[0]["body"], "plain");
}

#[test]
fn a_file_of_tomorrow_is_followed_and_the_tracker_is_the_plug_ins() {
    let mut pipeline = Pipeline::new(&format!(
        "{SPOOLDIR}r1.type = com.github.flumecustomized.source.SpoolFileSource"
    ));
    let name =
        |days| format!("in/{}.log", chrono::Utc::now().date_naive() + chrono::Days::new(days));
    let [today, tomorrow] = [0, 1].map(name);
    pipeline.scratch.spool(&today, "one\n");
    pipeline.scratch.spool(&tomorrow, "two\n");
    pipeline.scratch.spool("in/2020-01-01.log", "old\n");
    pipeline.start();
    pipeline.wait_for_file("in/2020-01-01.log.COMPLETED");
    pipeline.finish_with(["old", "one", "two"]);
    assert!(pipeline.scratch.path(&tomorrow).exists());
    assert!(pipeline.scratch.path("in/.flumespooltail/.flumespooltailfile-main.meta").exists());
}
