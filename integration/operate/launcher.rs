//! `--conf DIR` and its `flume-env.sh`.

use millrace_test_support::{Agent, BulkMock};
use serde_json::{Value, json};

use crate::{MONITORING, Monitor, agent, run};

const HEADERS: &str = "a1.sources.r1.headers.g.exported = ${env:EXPORTED:-unset}
    a1.sources.r1.headers.g.first = ${sys:first:-unset}
    a1.sources.r1.headers.g.second = ${sys:second:-unset}
    a1.sources.r1.headers.g.third = ${sys:third:-unset}";
const SCRIPT: &str = r#"echo "sourced by $$" >> runs

export EXPORTED="two words"
JAVA_OPTS="$JAVA_OPTS -server -Xms1g -Dfirst=script -Dsecond=script"
JAVA_OPTS="$JAVA_OPTS -verbose:gc -Dthird=script"
"#;

fn headers_in_preview(agent: &Agent, more: &[&str]) -> Value {
    agent.scratch.write("app.log", "line\n");
    let words = [&["preview", "--events", "--limit", "1", "-f", "flume.conf"], more].concat();
    let output = agent.command().args(words).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr).replace("hello\n", ""), "");
    serde_json::from_slice::<Value>(&output.stdout).unwrap()["headers"].clone()
}

#[test]
fn the_script_gives_variables_and_properties_however_it_was_saved() {
    for script in [SCRIPT.to_owned(), format!("\u{feff}{}", SCRIPT.replace('\n', "\r\n"))] {
        let mut agent = agent("http://127.0.0.1:1", HEADERS);
        agent.scratch.write("my conf/flume-env.sh", script + "echo hello\nfalse");
        agent
            .env
            .push(("FLUME_JAVA_OPTS".to_owned(), "-Dsecond=variable -Dthird=variable".to_owned()));
        assert_eq!(
            headers_in_preview(&agent, &["--conf", "my conf", "-Dthird=flag"]),
            json!({ "exported": "two words", "first": "script", "second": "variable", "third": "flag" })
        );
        assert_eq!(agent.scratch.read("runs").lines().count(), 1);
    }
}

#[test]
fn an_inherited_java_opts_is_ignored_as_in_flume() {
    let mut agent = agent("http://127.0.0.1:1", HEADERS);
    agent.env.push(("JAVA_OPTS".to_owned(), "-Dfirst=inherited".to_owned()));
    agent.env.push(("MILLRACE_SOURCED".to_owned(), "0 -Dfirst=parent".to_owned()));
    assert_eq!(headers_in_preview(&agent, &["--conf", "absent"])["first"], "unset");
    agent.scratch.write("conf/flume-env.sh", "JAVA_OPTS=\"$JAVA_OPTS -Dsecond=script\"");
    let headers = headers_in_preview(&agent, &["-c", "conf"]);
    assert_eq!([&headers["first"], &headers["second"]], ["unset", "script"]);
}

#[test]
fn the_agent_keeps_its_process_and_health_finds_the_scripts_port() {
    let mock = BulkMock::start();
    let mut agent = agent(&mock.url(), "");
    let options = format!("{SCRIPT}JAVA_OPTS='{}'\n", MONITORING.join(" "));
    agent.scratch.write("conf/flume-env.sh", options);
    agent.env.push(("FLUME_CONF_DIR".to_owned(), "conf".to_owned()));
    agent.start();
    let port = Monitor::of(&agent).port;
    assert!(agent.scratch.read("state/lock").ends_with(&format!(" {}", agent.pid())));
    assert_eq!(run(&agent, &["check", "flume.conf"]).0, 0);
    assert_eq!(agent.scratch.read("runs"), format!("sourced by {}\n", agent.pid()));

    agent.scratch.append("conf/flume-env.sh", format!("JAVA_OPTS=-Dflume.monitoring.port={port}"));
    assert_eq!(run(&agent, &["health"]), (0, "idle\n".to_owned()));
    agent.stop();
}

#[test]
fn completions_know_the_commands_and_their_flags() {
    let agent = agent("http://127.0.0.1:1", "");
    agent.scratch.write("completions", run(&agent, &["completions", "bash"]).1);
    let script = ". ./completions; COMP_WORDS=(millrace agent --sha); COMP_CWORD=2
        _millrace millrace --sha agent; echo ${COMPREPLY[@]}";
    let mut bash = std::process::Command::new("bash");
    let output = bash.args(["-c", script]).current_dir(agent.scratch.root()).output().unwrap();
    assert_eq!(String::from_utf8(output.stdout).unwrap(), "--shadow\n");
}
