//! A command in a process group of its own, which dies with the agent, even on `kill -9`.

use std::io::{PipeReader, PipeWriter};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use millrace_config::Secret;
use rustix::fs::Access;
use rustix::process::{Pid, Signal};
use tokio::process::{Child, ChildStderr, ChildStdout, Command};

use crate::source::framer::READ_BYTES;
use crate::{Error, Result, sys};

pub(super) struct Process {
    /// It keeps its standard input open and silent, as under Flume.
    pub child: Child,
    pub stdout: ChildStdout,
    pub stderr: ChildStderr,
    pub group: Group,
    pub program: String,
}

/// The kernel kills the group when either end of the pipe closes: on a drop, or on our death.
pub(super) struct Group {
    leader: Pid,
    _lifeline: (PipeReader, PipeWriter),
}

impl Process {
    pub fn spawn(words: &[Secret]) -> Result<Self> {
        let program = shown(words[0].expose());
        let failed = |error| Error::failed(format_args!("cannot run {program}: {error}"));
        let lifeline = std::io::pipe().map_err(failed)?;
        let mut child = Command::new(words[0].expose())
            .args(words[1..].iter().map(Secret::expose))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .process_group(0)
            .kill_on_drop(true)
            .spawn()
            .map_err(failed)?;
        let leader = child.id().and_then(|id| Pid::from_raw(id as i32));
        let (Some(leader), Some(stdout), Some(stderr)) =
            (leader, child.stdout.take(), child.stderr.take())
        else {
            return Err(failed(std::io::ErrorKind::BrokenPipe.into()));
        };
        for end in [lifeline.0.as_fd(), lifeline.1.as_fd()] {
            sys::kill_group_on_hangup(end, leader.as_raw_pid()).map_err(failed)?;
        }
        // A larger pipe only makes batches larger, so a refusal does no harm.
        let _ = rustix::pipe::fcntl_setpipe_size(&stdout, READ_BYTES);
        Ok(Self { child, stdout, stderr, group: Group { leader, _lifeline: lifeline }, program })
    }

    pub fn into_group(self) -> Group {
        self.group
    }
}

impl Group {
    pub fn signal(&self, signal: Signal) {
        // It fails only if the group has ended already.
        let _ = rustix::process::kill_process_group(self.leader, signal);
    }

    pub fn is_alive(&self) -> bool {
        rustix::process::test_kill_process_group(self.leader).is_ok()
    }
}

/// A command that was meant for a shell may start with `PASSWORD=…`.
pub(super) fn shown(program: &str) -> String {
    program
        .split_once('=')
        .map_or_else(|| format!("`{program}`"), |(name, _)| format!("`{name}=…`"))
}

pub(super) fn find_program(program: &str) -> Option<PathBuf> {
    let runs = |path: &Path| path.is_file() && rustix::fs::access(path, Access::EXEC_OK).is_ok();
    if program.contains('/') {
        return Some(PathBuf::from(program)).filter(|path| runs(path));
    }
    std::env::split_paths(&std::env::var_os("PATH")?)
        .map(|folder| folder.join(program))
        .find(|path| runs(path))
}
