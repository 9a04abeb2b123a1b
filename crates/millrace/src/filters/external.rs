//! The filter that asks a command. Nothing that the command prints reaches a message.

use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use millrace_config::{Component, Secret};
use millrace_java::{Charset, Malformed};
use rustix::process::{Pid, Signal, kill_process_group};

use super::Filter;

const PATIENCE: Duration = Duration::from_secs(30);
const LONGEST_VALUE: u64 = 64 << 10;

pub(super) static EXTERNAL: Component<Filter> = Component {
    aliases: &["external"],
    classes: &["org.apache.flume.configfilter.ExternalProcessConfigFilter"],
    summary: "Runs a command with the name as its last argument, and gives the first line that it prints.",
    configure: |section| {
        let words = section.key("command", "The command, split at white space.").required().list();
        let charset = section.key("charset", "The charset of its output.").charset();
        let mut words = words.into_iter().map(Secret::new);
        Some(Filter::External(External {
            program: words.next()?,
            arguments: words.collect(),
            charset,
        }))
    },
};

pub struct External {
    program: Secret,
    arguments: Vec<Secret>,
    charset: Charset,
}

impl External {
    /// The error completes "the command".
    pub(super) fn ask(&self, key: &str) -> Result<String, String> {
        let cannot_run = |cause: io::Error| format!("cannot be run: {cause}");
        let (output, its_end) = io::pipe().map_err(cannot_run)?;
        let mut child = Command::new(self.program.expose())
            .args(self.arguments.iter().map(Secret::expose))
            .arg(key)
            .stdin(Stdio::null())
            .stdout(its_end)
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .map_err(cannot_run)?;
        let (sender, first_line) = mpsc::channel();
        // Something that the command leaves in the background may keep the pipe open.
        std::thread::spawn(move || {
            let (mut output, mut line) = (BufReader::new(output), Vec::new());
            let _ = output.by_ref().take(LONGEST_VALUE + 1).read_until(b'\n', &mut line);
            let _ = sender.send(line);
            io::copy(&mut output, &mut io::sink())
        });
        let deadline = Instant::now() + PATIENCE;
        let line = first_line.recv_timeout(PATIENCE).ok();
        let is_too_long = line.as_ref().is_some_and(|line| line.len() as u64 > LONGEST_VALUE);
        let status = wait(&mut child, if is_too_long { Instant::now() } else { deadline });
        match line.zip(status) {
            _ if is_too_long => Err(format!("printed a line of over {} KiB", LONGEST_VALUE >> 10)),
            None => Err(format!("did not end within {} seconds", PATIENCE.as_secs())),
            Some((_, status)) if !status.success() => Err(format!("ended with {status}")),
            Some((line, _)) if line.is_empty() => Err("printed nothing".to_owned()),
            Some((line, _)) => self.decode(line),
        }
    }

    fn decode(&self, mut line: Vec<u8>) -> Result<String, String> {
        let mut text = String::new();
        // In UTF-16LE the line feed has a second byte, which was not read.
        if self.charset.decode(&line, Malformed::Fail, &mut text).is_err() {
            line.pop_if(|byte| *byte == b'\n');
            text.clear();
            let decoded = self.charset.decode(&line, Malformed::Fail, &mut text);
            decoded.map_err(|_| format!("printed text that is not {}", self.charset.name()))?;
        }
        let first = text.split(['\r', '\n']).next().unwrap_or_default();
        Ok(first.trim_start_matches('\u{feff}').to_owned())
    }
}

/// `None` if it had to be killed.
fn wait(child: &mut Child, deadline: Instant) -> Option<ExitStatus> {
    while Instant::now() < deadline {
        match child.try_wait() {
            Ok(None) => std::thread::sleep(Duration::from_millis(2)),
            ended => return ended.ok().flatten(),
        }
    }
    let _ = kill_process_group(Pid::from_child(child), Signal::KILL);
    let _ = child.wait();
    None
}
