//! Importing a file channel, from files that a stand-in for Flume writes.

mod damage;
mod encode;
mod flume;
mod histories;
mod marks;
mod replay;

use flume::Flume;
use millrace_takeover::file_channel::Mark;

/// The bodies of the backlog.
fn import(flume: &Flume, earlier: Option<&Mark>) -> Vec<String> {
    let backlog = flume.open(earlier).unwrap().unwrap();
    let len = backlog.len();
    let bodies = backlog.map(|event| String::from_utf8(event.unwrap().body).unwrap());
    let bodies: Vec<String> = bodies.collect();
    assert_eq!(bodies.len() as u64, len);
    bodies
}

fn refusal(flume: &Flume) -> String {
    flume.open(None).unwrap_err().to_string()
}

/// Killed with "b" in its checkpoint, and "c" only in its one log.
fn killed() -> Flume {
    let mut flume = Flume::start(1, 1_000);
    flume.send(&["a", "b"]);
    flume.deliver(1);
    flume.checkpoint();
    flume.send(&["c"]);
    flume.kill();
    flume
}
