//! Where the log goes, and how it is rotated.

use millrace_test_support::{Agent, wait_until};

use crate::{agent, run};

const STOCK_SETTINGS: &str = "flume.root.logger=INFO,LOGFILE
flume.log.dir=./logs
flume.log.file=flume.log
log4j.rootLogger=${flume.root.logger}";

/// Logs each line of `app.log`.
fn logging_agent(args: &[&str]) -> Agent {
    let mut agent = agent("", "a1.sinks.k1.type = logger");
    agent.args = args.iter().map(ToString::to_string).collect();
    agent
}

fn wait_for_line(agent: &Agent, file: &str, line: &str) {
    agent.scratch.append("app.log", format!("{line}\n"));
    wait_until(&format!("{line} in {file}"), || agent.scratch.read(file).contains(line));
}

#[test]
fn a_full_log_moves_on_and_the_oldest_is_dropped() {
    let mut agent = logging_agent(&[
        "-Dflume.log.dir=var/log",
        "-Dflume.log.file=a1.log",
        "-Dlog4j.appender.LOGFILE.MaxFileSize=2KB",
        "-Dlog4j.appender.LOGFILE.MaxBackupIndex=2",
    ]);
    agent
        .scratch
        .write("app.log", (0..200).map(|number| format!("line-{number}-\n")).collect::<String>());
    agent.start();
    wait_for_line(&agent, "var/log/a1.log", "line-200-");
    agent.kill();

    assert_eq!(agent.scratch.files_under("var/log").len(), 3);
    let files = ["a1.log.2", "a1.log.1", "a1.log"]
        .map(|name| agent.scratch.read(&format!("var/log/{name}")));
    assert!(files.iter().all(|text| text.len() <= 2048 && text.ends_with('\n')));
    let number = |rest: &str| rest.split_once('-').unwrap().0.parse().unwrap();
    let kept: Vec<usize> = files.concat().split("line-").skip(1).map(number).collect();
    assert!(kept.len() > 10 && kept.iter().copied().eq(kept[0]..=200), "{kept:?}");
    assert_eq!(agent.log(), "Millrace logs to var/log/a1.log\n");
}

#[test]
fn log4j_properties_place_the_log_and_logrotate_may_move_it() {
    let mut agent = logging_agent(&["--conf", "conf"]);
    agent.scratch.write("conf/log4j.properties", STOCK_SETTINGS);
    agent.start();
    wait_for_line(&agent, "logs/flume.log", "before");
    std::fs::rename(agent.scratch.path("logs/flume.log"), agent.scratch.path("logs/old")).unwrap();
    wait_for_line(&agent, "logs/flume.log", "after");
    agent.stop();

    let (status, output) = run(&agent, &["agent", "-c", "conf", "-f", "flume.conf", "-n", "wrong"]);
    assert!(status == 1 && output.contains("no agent called `wrong`"), "{output}");
    assert!(agent.scratch.read("logs/flume.log").contains("no agent called `wrong`"));
}

#[test]
fn the_console_flag_and_a_shadow_run_leave_the_file_alone() {
    for more in [&["-Dflume.root.logger=INFO,console"][..], &["--shadow", "out"]] {
        let mut agent = logging_agent(&[&["--conf", "conf"], more].concat());
        agent.scratch.write("conf/log4j.properties", STOCK_SETTINGS);
        agent.start();
        agent.wait_for_log("started source");
        assert!(!agent.scratch.path("logs").exists());
    }
}

#[test]
fn a_log_that_cannot_be_written_goes_to_standard_error() {
    let mut agent = logging_agent(&["-Dflume.log.dir=blocked"]);
    agent.scratch.write("blocked", "a file");
    agent.start();
    wait_for_line(&agent, "agent.log", "first");
    assert_eq!(agent.log().matches("cannot log to blocked/flume.log").count(), 1);
    std::fs::remove_file(agent.scratch.path("blocked")).unwrap();
    wait_for_line(&agent, "blocked/flume.log", "second");
}
