//! The live page, in Chromium.

use std::process::Command;

use millrace_test_support::{BulkMock, ItemError, Scratch, say_missing};

use crate::{Monitor, agent};

/// The page once its script has run. `None` if there is no browser.
fn render(url: &str) -> Option<String> {
    let profile = Scratch::default();
    let run = |program: &str| {
        let mut command = Command::new(program);
        command.args([
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--disable-sync",
        ]);
        command.args([
            "--disable-background-networking",
            "--disable-component-update",
            "--no-proxy-server",
        ]);
        command.arg("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
        command.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        command.arg(format!("--user-data-dir={}", profile.root().display()));
        command.args(["--window-size=1200,800", "--virtual-time-budget=2500", "--dump-dom", url]);
        command.output().ok()
    };
    let output = ["chromium", "chromium-browser", "google-chrome"].into_iter().find_map(run)?;
    Some(String::from_utf8(output.stdout).unwrap())
}

#[test]
fn the_page_draws_the_pipeline_and_shows_names_and_errors_as_text() {
    let mock = BulkMock::start();
    let refusal = ItemError { status: 503, kind: "busy", reason: "<b>come back later</b>" };
    mock.on_bulk(move |_| refusal.for_request());
    let second_path = "a1.channels = c1 <i>
        a1.channels.<i>.type = memory
        a1.sources.r1.channels = c1 <i>
        a1.sinks = k1 k2
        a1.sinks.k2.type = null
        a1.sinks.k2.channel = <i>";
    let mut agent = agent(&mock.url(), second_path);
    agent.args.push("-Dflume.monitoring.stallSeconds=2".to_owned());
    agent.scratch.append("app.log", "line\n".repeat(25));
    let monitor = Monitor::start(&mut agent);
    monitor.wait_for_state("stalled");

    let Some(page) = render(&format!("http://127.0.0.1:{}/", monitor.port)) else {
        return say_missing("there is no Chromium on the PATH");
    };
    let drawn = page.split_once("<template").unwrap().0;
    assert_eq!(
        (drawn.matches("<article").count(), drawn.matches("<path d=").count()),
        (5, 4),
        "{page}"
    );
    let expected = [
        "<title>Agent a1: stalled</title>",
        "<h3>&lt;i&gt;</h3>",
        "&lt;b&gt;come back later&lt;/b&gt;",
        "holds 25 of 100",
        "width: 25%",
        "125 B behind",
        "25 delivered",
    ];
    for text in expected {
        assert!(drawn.contains(text), "{text} is not in {drawn}");
    }
}
