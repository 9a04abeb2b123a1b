//! What the integration tests share. Everything here panics where a test should fail.

mod agent;
mod hdfs;
mod mock;
mod pki;
mod scratch;
mod server;
mod tool;

use std::io::Write;
use std::time::{Duration, Instant};

pub use agent::Agent;
pub use hdfs::Hdfs;
pub use mock::{BulkMock, Document, ItemError, MockOptions, Reply, Request};
pub use pki::Pki;
pub use rustix::process::Signal;
pub use scratch::Scratch;
pub use server::Server;
pub use tool::has_programs;

/// Long enough for a busy machine. Only a test that fails waits it out.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// `what` completes "timed out waiting for".
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !condition() {
        assert!(Instant::now() < deadline, "timed out waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Says that the running test is skipped, past the capture that would hide it.
pub fn say_skipped(why: &str) {
    let thread = std::thread::current();
    let _ = writeln!(std::io::stderr(), "SKIPPED {}: {why}", thread.name().unwrap_or("a test"));
}

/// As [`say_skipped`], for something that CI must have.
#[track_caller]
pub fn say_missing(what: &str) {
    assert!(std::env::var("CI").as_deref() != Ok("true"), "{what}");
    say_skipped(what);
}
