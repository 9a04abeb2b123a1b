//! Reads one run of a command. While the channel is full nothing is read, so the command waits.

use std::collections::VecDeque;
use std::time::Duration;

use rustix::process::Signal;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::{ChildStderr, ChildStdout};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::Exec;
use super::process::{Group, Process};
use crate::queue::Replay;
use crate::source::framer::{Framer, READ_BYTES, Stream};
use crate::{Error, Mode, Outlet, Result};

/// How long a command has to end by itself, after its output has, or after SIGTERM.
const GRACE: Duration = Duration::from_secs(1);
/// A stop does not wait for room, so it takes no more than this from a command that floods.
const MOST_BYTES_AFTER_STOP: usize = 8 << 20;
/// After a small read a short pause gathers the next lines in one batch.
const SMALL_READ: usize = 16 << 10;
const LINGER: Duration = Duration::from_millis(2);
const PREVIEW_QUIET: Duration = Duration::from_secs(2);
const STDERR_LINES_KEPT: usize = 5;
const LONGEST_STDERR_LINE: u64 = 2000;

pub(super) struct Ending {
    pub failure: Option<String>,
    /// The last lines, ready to follow `failure` in the log.
    pub stderr: String,
}

pub(super) async fn pump(
    process: &mut Process,
    framer: &mut Framer,
    exec: &Exec,
    outlet: &Outlet,
) -> Result<Ending> {
    let Process { child, stdout, stderr, group, program } = process;
    let mut last_lines = VecDeque::new();
    let (was_cut_short, status) = {
        let mut draining = std::pin::pin!(futures_util::future::maybe_done(drain(
            stderr,
            exec.log_stderr,
            &mut last_lines
        )));
        let run = async {
            let was_cut_short = read_output(stdout, group, framer, exec, outlet).await?;
            let mut status = timeout(GRACE, child.wait()).await.ok();
            for signal in [Signal::TERM, Signal::KILL] {
                if status.is_none() {
                    group.signal(signal);
                    status = timeout(GRACE, child.wait()).await.ok();
                }
            }
            Ok::<_, Error>((was_cut_short, status.and_then(|status| status.ok())))
        };
        let ended = tokio::select! {
            ended = run => ended?,
            never = async { (&mut draining).await; std::future::pending().await } => never,
        };
        let _ = timeout(Duration::from_millis(100), draining).await;
        ended
    };
    let failure = match status {
        _ if was_cut_short => None,
        Some(status) if status.success() => None,
        Some(status) => Some(format!("the command {program} ended with {status}")),
        None => Some(format!("the command {program} closed its output and does not end")),
    };
    let stderr =
        last_lines.iter().map(|line| format!("; stderr: {}", line.escape_debug())).collect();
    Ok(Ending { failure, stderr })
}

/// True if we ended the command.
async fn read_output(
    stdout: &mut ChildStdout,
    group: &Group,
    framer: &mut Framer,
    exec: &Exec,
    outlet: &Outlet,
) -> Result<bool> {
    let context = &outlet.context;
    let mut stream = Stream::new(&exec.framing);
    let mut buffer = Vec::with_capacity(READ_BYTES);
    let cut_short = loop {
        buffer.clear();
        // The idle time runs only here, so a wait for the channel never splits a record.
        let read = tokio::select! {
            biased;
            () = context.stop.cancelled() => break true,
            read = stdout.read_buf(&mut buffer) => Some(read),
            () = sleep(PREVIEW_QUIET), if context.mode == Mode::Preview => break true,
            () = sleep(exec.record_timeout), if stream.has_open_record() => None,
        };
        match read {
            Some(Ok(0) | Err(_)) => break false,
            Some(Ok(_)) => framer.push(&mut stream, &buffer),
            None => framer.flush_record(&mut stream),
        }
        framer.take(None).send(outlet, Replay::Impossible).await?;
        if buffer.len() < SMALL_READ {
            sleep(LINGER).await;
        }
    };
    if cut_short {
        for signal in [Signal::TERM, Signal::KILL] {
            group.signal(signal);
            let (deadline, mut rest) = (Instant::now() + GRACE, Vec::new());
            let _ = timeout_at(
                deadline,
                stdout.take(MOST_BYTES_AFTER_STOP as u64).read_to_end(&mut rest),
            )
            .await;
            framer.push(&mut stream, &rest);
        }
    }
    framer.finish(&mut stream);
    framer.take(None).send(outlet, Replay::Impossible).await?;
    Ok(cut_short)
}

/// Always reads, so that a command never blocks on its standard error.
async fn drain(stderr: &mut ChildStderr, log: bool, last_lines: &mut VecDeque<String>) {
    let (mut reader, mut raw) = (BufReader::new(stderr), Vec::new());
    while (&mut reader)
        .take(LONGEST_STDERR_LINE)
        .read_until(b'\n', &mut raw)
        .await
        .is_ok_and(|read| read > 0)
    {
        let line = String::from_utf8_lossy(raw.trim_ascii_end()).into_owned();
        raw.clear();
        if log {
            tracing::info!("stderr: {}", line.escape_debug());
        }
        if last_lines.len() == STDERR_LINES_KEPT {
            last_lines.pop_front();
        }
        last_lines.push_back(line);
    }
}
