//! Rename, truncation, deletion and inode reuse, with the agent up and with it down.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::FileExt;

use millrace_test_support::wait_until;

use crate::{Pipeline, TAIL, TAILDIR, lines};

fn following(keys: &str, text: &str) -> Pipeline {
    let mut pipeline = Pipeline::new(keys);
    pipeline.scratch.write("in/a.log", text);
    pipeline.start();
    pipeline.server.wait_for_documents(text.matches('\n').count());
    pipeline
}

fn copy_and_truncate(pipeline: &Pipeline, copy: &str) {
    fs::copy(pipeline.scratch.path("in/a.log"), pipeline.scratch.path(copy)).unwrap();
    pipeline.scratch.write("in/a.log", "");
}

#[test]
fn a_file_renamed_out_of_the_pattern_during_a_stop_is_finished_first() {
    for source in [TAIL, TAILDIR] {
        let mut pipeline = following(&format!("{source}k1.concurrentRequests = 1"), "one\n");
        pipeline.stop();
        pipeline.scratch.append("in/a.log", "two\n");
        pipeline.rename("in/a.log", "in/old");
        pipeline.scratch.write("in/a.log", "three\n");
        pipeline.start();
        pipeline.finish_with(["one", "two", "three"]);
        assert_eq!(pipeline.bodies(), ["one", "two", "three"]);
    }
}

#[test]
fn generations_that_came_and_went_during_a_stop_are_read_and_older_ones_are_not() {
    let mut pipeline = Pipeline::new(TAIL);
    pipeline.scratch.write("in/a.log.9", "from before the first start\n");
    std::thread::sleep(std::time::Duration::from_millis(50));
    pipeline.scratch.write("in/a.log", "one\n");
    pipeline.start();
    pipeline.wait_for("one");
    pipeline.stop();
    pipeline.scratch.append("in/a.log", "two\n");
    copy_and_truncate(&pipeline, "in/a.log.1");
    pipeline.scratch.append("in/a.log", "three\n");
    pipeline.rename("in/a.log", "in/a.log-20270105");
    pipeline.scratch.write("in/a.log", "four\n");
    pipeline.scratch.write("in/a.log.other", "not a rotation\n");
    pipeline.start();
    pipeline.finish_with(["one", "two", "three", "four"]);
}

#[test]
fn a_longer_file_in_the_same_inode_is_read_from_its_first_byte() {
    let mut pipeline = following(TAILDIR, "one\n");
    pipeline.stop();
    pipeline.scratch.write("in/a.log", "a new and longer line\n");
    pipeline.start();
    pipeline.wait_for("a new and longer line");
    pipeline.stop();
    fs::remove_file(pipeline.scratch.path("in/a.log")).unwrap();
    pipeline.scratch.write("in/a.log", "another, longer still, in a new file\n");
    pipeline.start();
    pipeline.finish_with(["one", "a new and longer line", "another, longer still, in a new file"]);
}

#[test]
fn only_the_unread_end_of_a_copy_in_the_pattern_is_shipped() {
    let mut pipeline = following(TAILDIR, &lines(0..300));
    // The second round overwrites the first copy, and the last is made during a stop.
    for round in 1..4 {
        if round == 3 {
            pipeline.stop();
        }
        pipeline.scratch.append("in/a.log", lines(round * 300..round * 300 + 150));
        fs::copy(pipeline.scratch.path("in/a.log"), pipeline.scratch.path("in/copy.log")).unwrap();
        std::thread::sleep(std::time::Duration::from_millis(200));
        pipeline.scratch.write("in/a.log", lines(round * 300 + 150..round * 300 + 300));
        if round == 3 {
            pipeline.start();
        }
        pipeline.server.wait_for_documents(round * 300 + 300);
    }
    pipeline.finish_with(0..1200);
}

#[test]
fn a_copy_made_before_the_last_lines_is_not_read_again() {
    let mut pipeline = following(TAILDIR, "one\n");
    fs::copy(pipeline.scratch.path("in/a.log"), pipeline.scratch.path("in/a.1.log")).unwrap();
    pipeline.scratch.append("in/a.log", "two\n");
    pipeline.wait_for("two");
    pipeline.scratch.write("in/a.log", "three\n");
    pipeline.wait_for("three");
    pipeline.restart();
    pipeline.scratch.append("in/a.log", "four\n");
    pipeline.finish_with(["one", "two", "three", "four"]);
}

#[test]
fn rotations_while_the_channel_is_full_lose_nothing() {
    let mut pipeline = Pipeline::new(TAIL);
    pipeline.take_server_down();
    pipeline.scratch.write("in/a.log", lines(0..200));
    pipeline.start();
    pipeline.wait_for_refusal();
    for round in 1..6 {
        pipeline.scratch.append("in/a.log", lines(round * 200..round * 200 + 200));
        match round % 2 {
            0 => copy_and_truncate(&pipeline, &format!("in/a.log.{round}")),
            _ => pipeline.rename("in/a.log", &format!("in/a.log.{round}")),
        }
    }
    pipeline.server.heal();
    pipeline.finish_with(0..1200);
}

#[test]
fn the_hole_that_a_writer_leaves_after_a_truncation_is_skipped() {
    let mut pipeline = following(TAILDIR, "one\n");
    let file = File::create(pipeline.scratch.path("in/a.log")).unwrap();
    file.write_all_at(b"two\n", 500_000_001).unwrap();
    pipeline.wait_for("two");
    file.set_len(0).unwrap();
    file.write_all_at(b"three\n", 500_000_005).unwrap();
    pipeline.wait_for("three");
    assert!(pipeline.peak_memory_mib() < 20);
    pipeline.restart();
    file.write_all_at(b"four\n", 500_000_011).unwrap();
    pipeline.finish_with(["one", "two", "three", "four"]);
}

#[test]
fn a_deleted_file_is_drained_and_then_closed() {
    let mut pipeline = following(TAILDIR, "one\n");
    let mut file = File::options().append(true).open(pipeline.scratch.path("in/a.log")).unwrap();
    pipeline.rename("in/a.log", "in/old");
    fs::remove_file(pipeline.scratch.path("in/old")).unwrap();
    file.write_all(b"two\nthree").unwrap();
    wait_until("the descriptor to be closed", || {
        let descriptors = fs::read_dir(format!("/proc/{}/fd", pipeline.pid())).unwrap().flatten();
        !descriptors
            .flat_map(|entry| fs::read_link(entry.path()))
            .any(|target| target.to_string_lossy().contains("/in/"))
    });
    pipeline.finish_with(["one", "two", "three"]);
}

#[test]
fn a_last_line_without_a_break_is_shipped_only_when_its_file_is_retired() {
    let mut pipeline = following(TAILDIR, "a\nb");
    pipeline.restart();
    pipeline.scratch.write("in/other.log", "later\n");
    pipeline.wait_for("later");
    assert_eq!(pipeline.bodies(), ["a", "later"]);
    pipeline.rename("in/a.log", "in/old");
    pipeline.finish_with(["a", "later", "b"]);
}

#[test]
fn a_link_that_is_pointed_at_a_new_file_is_followed() {
    let mut pipeline = Pipeline::new(TAIL);
    pipeline.scratch.write("real/1", "one\n");
    std::os::unix::fs::symlink("../real/1", pipeline.scratch.path("in/a.log")).unwrap();
    pipeline.start();
    pipeline.wait_for("one");
    pipeline.scratch.write("real/2", "three\n");
    std::os::unix::fs::symlink("../real/2", pipeline.scratch.path("in/next")).unwrap();
    pipeline.rename("in/next", "in/a.log");
    pipeline.scratch.append("real/1", "two\n");
    pipeline.finish_with(["one", "two", "three"]);
}

#[test]
fn a_file_that_was_created_and_rotated_during_a_stop_is_read() {
    let mut pipeline = Pipeline::new("r1.type = exec\nr1.command = tail -F a.log");
    pipeline.start();
    wait_until("a save", || pipeline.scratch.files_under("state/sources").len() > 1);
    pipeline.stop();
    pipeline.scratch.write("a.log", lines(0..20));
    pipeline.rename("a.log", "a.log.1");
    pipeline.start();
    pipeline.finish_with(0..20);
}

#[test]
fn a_stop_saves_what_was_read_from_a_file_that_has_since_been_deleted() {
    let mut pipeline = Pipeline::new(TAILDIR);
    pipeline.take_server_down();
    pipeline.scratch.write("in/a.log", lines(0..1000));
    pipeline.start();
    pipeline.wait_for_refusal();
    std::fs::remove_file(pipeline.scratch.path("in/a.log")).unwrap();
    wait_until("the file to be forgotten", || !pipeline.scratch.read("pos.json").contains("a.log"));
    pipeline.stop();
    pipeline.server.heal();
    pipeline.start();
    pipeline.finish_with(0..1000);
}

#[test]
fn a_file_that_is_compressed_before_it_is_delivered_is_read_from_its_archive() {
    let mut pipeline = Pipeline::new(&format!("{TAILDIR}r1.filegroups.f = in/a.log.*"));
    pipeline.scratch.write("in/a.log", lines(0..1000));
    pipeline.start();
    pipeline.finish_with(0..1000);
    pipeline.scratch.append("in/a.log", lines(1000..2000));
    pipeline.scratch.run_script("gzip <in/a.log >in/a.log.1.gz; : >in/a.log");
    pipeline.take_server_down();
    pipeline.start();
    pipeline.wait_for_refusal();
    pipeline.scratch.append("in/a.log", lines(2000..3000));
    wait_until("its start to be saved", || {
        let saved = pipeline.scratch.read("pos.json.millrace");
        saved.matches(r#""head":[256"#).count() == 2
    });
    pipeline.stop();
    pipeline.scratch.run_script("cd in; mv a.log.1.gz a.log.2.gz; mv a.log a.log.1; gzip a.log.1");
    pipeline.server.heal();
    pipeline.start();
    pipeline.finish_with(0..3000);
}

#[test]
fn a_file_that_is_compressed_during_an_outage_outlives_a_kill() {
    let mut pipeline = Pipeline::new(TAILDIR);
    pipeline.take_server_down();
    pipeline.scratch.write("in/a.log", lines(0..1000));
    pipeline.start();
    pipeline.wait_for_refusal();
    pipeline.scratch.run_script("cd in; mv a.log a.log.1; gzip a.log.1");
    wait_until("the archive to be read", || pipeline.scratch.read("pos.json").contains("unpacked"));
    pipeline.kill();
    pipeline.start();
    pipeline.wait_for_refusal();
    pipeline.server.heal();
    pipeline.finish_with(0..1000);
}
