//! Channels, stops and locks.

use std::fs;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use millrace_test_support::wait_until;

use crate::{FILE_CHANNEL, Pipeline, SPOOLDIR, TAILDIR, lines};

/// A stopped agent whose file channel holds these spooled files.
fn with_backlog(files: &[String]) -> Pipeline {
    let mut pipeline = Pipeline::new(&format!("{SPOOLDIR}{FILE_CHANNEL}"));
    pipeline.take_server_down();
    for (number, text) in files.iter().enumerate() {
        pipeline.scratch.spool(&format!("in/{number}"), text);
    }
    pipeline.start();
    (0..files.len()).for_each(|number| pipeline.wait_for_file(&format!("in/{number}.COMPLETED")));
    pipeline.kill();
    pipeline.server.heal();
    pipeline
}

fn segments(pipeline: &Pipeline) -> Vec<PathBuf> {
    let mut files = pipeline.scratch.files_under("data");
    files.retain(|path| {
        path.parent().unwrap().ends_with("millrace") && path.to_string_lossy().contains("/segment-")
    });
    files
}

#[test]
fn a_stop_saves_what_no_source_can_read_again() {
    let mut pipeline = Pipeline::new("r1.type = exec\nr1.command = cat in/a\nc1.capacity = 5000");
    pipeline.scratch.write("in/a", lines(0..1000));
    pipeline.take_server_down();
    pipeline.start();
    pipeline.wait_for_log("the command has ended");
    pipeline.stop();
    pipeline.scratch.write("in/a", "1000\n");
    pipeline.server.heal();
    pipeline.start();
    pipeline.finish_with(0..1001);
    assert!(!pipeline.scratch.path("state/channels/c1/saved").exists());
}

#[test]
fn damage_is_named_and_kept_aside_and_the_rest_is_delivered() {
    let mut pipeline = with_backlog(&["first\n".into(), "damaged\n".into(), "last\n".into()]);
    let segment = segments(&pipeline).remove(0);
    let bytes = fs::read(&segment).unwrap();
    let at = bytes.windows(7).position(|window| window == b"damaged").unwrap();
    let file = fs::File::options().write(true).open(&segment).unwrap();
    file.write_all_at(b"D", at as u64).unwrap();
    file.write_all_at(&bytes[at..at + 5], bytes.len() as u64).unwrap();
    pipeline.scratch.write("data/millrace/checkpoint", "");
    pipeline.start();
    pipeline.finish_with(["first", "last"]);
    assert!(pipeline.log().contains(segment.file_name().unwrap().to_str().unwrap()));
    let kept = pipeline.scratch.files_under("data/millrace/damaged");
    assert!(
        kept.iter()
            .any(|path| String::from_utf8_lossy(&fs::read(path).unwrap()).contains("Damaged"))
    );
}

#[test]
fn with_too_little_space_puts_wait_and_takes_go_on() {
    let mut pipeline = with_backlog(&["queued\n".into()]);
    pipeline.configure(&format!("{SPOOLDIR}{FILE_CHANNEL}c1.minimumRequiredSpace = {}", i64::MAX));
    pipeline.scratch.spool("in/later", "later\n");
    pipeline.start();
    pipeline.wait_for_log("free");
    pipeline.finish_with(["queued"]);
    pipeline.configure(&format!("{SPOOLDIR}{FILE_CHANNEL}"));
    pipeline.start();
    pipeline.finish_with(["queued", "later"]);
}

#[test]
fn space_comes_back_as_two_sinks_drain_what_two_sources_wrote() {
    let mut pipeline = Pipeline::new(&format!("{SPOOLDIR}{FILE_CHANNEL}"));
    pipeline.configure(&format!(
        "{TAILDIR}{FILE_CHANNEL}c1.maxFileSize = 20000\na1.sources = r1 r2\na1.sinks = k1 k2\nr2.type = spooldir\nr2.spoolDir = spool
        r2.channels = c1\nk2.type = elasticsearch\nk2.channel = c1\nk2.hostNames = {}",
        pipeline.server.url()
    ));
    pipeline.scratch.write("in/a.log", lines(0..10_000));
    (10..20).for_each(|part| {
        pipeline.scratch.spool(&format!("spool/{part}"), lines(part * 1000..part * 1000 + 1000))
    });
    pipeline.start();
    pipeline.server.wait_for_documents(20_000);
    wait_until("the segments to go", || segments(&pipeline).len() <= 1);
    pipeline.finish_with(0..20_000);
}

#[test]
fn a_spillable_channel_goes_to_disk_while_its_sink_is_stuck() {
    let keys = "c1.type = spillablememory\nc1.memoryCapacity = 10\nc1.overflowTimeout = 0\nr1.type = exec\nr1.shell = sh -c";
    let mut pipeline =
        Pipeline::new(&format!("{FILE_CHANNEL}{keys}\nr1.command = seq -f %0100g 0 19999"));
    pipeline.take_server_down();
    pipeline.start();
    pipeline.wait_for_log("the command has ended");
    wait_until("events on disk", || {
        segments(&pipeline).iter().any(|path| path.metadata().unwrap().len() > 1 << 20)
    });
    pipeline.server.heal();
    pipeline.finish_with((0..20_000).map(|number| format!("{number:0100}")));
}

#[test]
fn a_second_agent_on_the_same_folders_is_refused_and_told_who_holds_them() {
    let mut pipeline = with_backlog(&["one\n".into()]);
    pipeline.start();
    pipeline.wait_for("one");
    for state in ["state", "other-state"] {
        let second = pipeline.run(&format!("agent -f flume.conf --state-dir {state}"));
        assert_eq!(second.code, Some(1));
        assert!(
            second.err.contains(&format!("locked by Millrace process {}", pipeline.pid())),
            "{}",
            second.err
        );
    }
}

#[test]
fn a_flume_that_is_still_running_is_named() {
    if !millrace_test_support::has_programs(&["javac"]) {
        return;
    }
    let pipeline = Pipeline::new(&format!("{SPOOLDIR}{FILE_CHANNEL}"));
    pipeline.scratch.create_folder("data");
    pipeline.scratch.write(
        "Hold.java",
        r#"class Hold { public static void main(String[] none) throws Exception {
            var lock = new java.io.RandomAccessFile("data/in_use.lock", "rws").getChannel().tryLock();
            new java.io.File("held").createNewFile();
            System.in.read();
            lock.release();
        } }"#,
    );
    let mut java = Command::new("java")
        .arg("Hold.java")
        .current_dir(pipeline.scratch.root())
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    pipeline.wait_for_file("held");
    let ours = pipeline.run("agent -f flume.conf");
    java.wait().unwrap();
    assert!(
        ours.code == Some(1) && ours.err.contains(&format!("process {} (java)", java.id())),
        "{ours:?}"
    );
}

#[test]
fn two_agents_of_one_name_run_under_one_account() {
    let pipeline = Pipeline::new("");
    let mut agents = ["a", "b"].map(|name| {
        pipeline.configure(&format!(
            "r1.type = TAILDIR\nr1.filegroups = f\nr1.filegroups.f = in/{name}"
        ));
        pipeline.rename("flume.conf", &format!("{name}.conf"));
        pipeline.scratch.write(&format!("in/{name}"), format!("{name}\n"));
        pipeline
            .command()
            .args(["agent", "-n", "a1", "-f", &format!("{name}.conf")])
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    });
    pipeline.server.wait_for_documents(2);
    for agent in &mut agents {
        assert!(agent.try_wait().unwrap().is_none());
        agent.kill().and_then(|()| agent.wait()).unwrap();
    }
}

#[test]
fn an_unreadable_backlog_of_flume_stops_the_start() {
    let pipeline = Pipeline::new(&format!("{SPOOLDIR}{FILE_CHANNEL}"));
    pipeline.scratch.write("data/log-1", "not what Flume writes");
    let ran = pipeline.run("agent -f flume.conf");
    assert!(ran.code == Some(1) && ran.err.contains("log-1"), "{ran:?}");
    assert_eq!(pipeline.scratch.read("data/log-1"), "not what Flume writes");
}

#[test]
fn a_new_first_data_folder_repeats_nothing() {
    let mut pipeline = Pipeline::new(&format!("{TAILDIR}{FILE_CHANNEL}"));
    pipeline.scratch.write("in/a.log", lines(0..1000));
    pipeline.start();
    pipeline.finish_with(0..1000);
    pipeline.configure(&format!("{TAILDIR}{FILE_CHANNEL}c1.dataDirs = new,data"));
    pipeline.scratch.append("in/a.log", "1000\n");
    pipeline.start();
    pipeline.wait_for("1000");
    pipeline.finish_with(0..=1000);
}

#[test]
fn a_million_queued_events_outlive_a_kill() {
    let mut pipeline = with_backlog(&[lines(0..999_999)]);
    pipeline.configure(&format!(
        "{SPOOLDIR}{FILE_CHANNEL}k1.type = file_roll\nk1.sink.directory = out"
    ));
    pipeline.scratch.create_folder("out");
    pipeline.scratch.spool("in/last", "999999\n");
    pipeline.start();
    let written = || pipeline.rolled_text();
    wait_until("the last event", || written().ends_with("\n999999\n"));
    assert!(written() == lines(0..1_000_000));
}

#[test]
fn a_batch_does_not_crowd_its_own_events_out_of_an_optional_channel() {
    let mut pipeline = Pipeline::new(&format!(
        "{TAILDIR}r1.interceptors = i\nr1.interceptors.i.type = regex_extractor
        r1.interceptors.i.regex = ^(.)\nr1.interceptors.i.serializers = s
        r1.interceptors.i.serializers.s.name = digit
        r1.selector.type = multiplexing\nr1.selector.header = digit
        r1.selector.mapping.1 = c1\nr1.selector.optional.2 = c1"
    ));
    pipeline.scratch.write("in/a.log", lines(1000..3000));
    pipeline.start();
    pipeline.finish_with(1000..3000);
}
