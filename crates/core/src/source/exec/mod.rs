//! The `exec` source and its multi-line forms.

mod process;
mod pump;
mod tail;

use std::rc::Rc;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use millrace_config::{Component, Secret, Section};
use millrace_java::Malformed;

use self::process::Process;
use self::tail::Tail;
use super::framer::{self, Boundary, Framer, Framing, Records};
use super::{Reach, SourcePlan};
use crate::metrics::Count;
use crate::{Error, Mode, Outlet, Result};

const DEFAULT_START: &str = r"\s?\d\d\d\d-\d\d-\d\d\s\d\d:\d\d:\d\d,\d\d\d";

pub static EXEC: Component<Box<dyn SourcePlan>> = Component {
    aliases: &["exec"],
    classes: &["org.apache.flume.source.ExecSource"],
    summary: "Runs a command, and makes an event of each line of its output.",
    configure: |section| configure(section, Framing::default()),
};

pub static MULTI_LINE: Component<Box<dyn SourcePlan>> = Component {
    aliases: &[],
    classes: &["com.urey.flume.MultiLineExecSource"],
    summary: "As `exec`, with an event for each multi-line record.",
    configure: |section| {
        configure(section, records(section, framer::start_regex(section, DEFAULT_START)))
    },
};

pub static MULTI_LINE_WITH_OFFSET: Component<Box<dyn SourcePlan>> = Component {
    aliases: &["multiexec"],
    classes: &["com.pku.flume.MultiLineExecSource"],
    summary: "As `exec`, with an event for each multi-line record, and its byte offset in the `offset` header.",
    configure: |section| {
        let framing = records(section, framer::start_regex(section, DEFAULT_START));
        configure(section, Framing { offset_header: Some("offset".into()), ..framing })
    },
};

pub static BLOCK: Component<Box<dyn SourcePlan>> = Component {
    aliases: &[],
    classes: &["org.n3r.flume.source.exec.ExecBlockSource"],
    summary: "As `exec`, with an event for each block of lines, their breaks kept.",
    configure: |section| {
        let regex = section
            .key(
                "boundaryRegex",
                "A new block begins where this is found. Unset, each line is an event.",
            )
            .regex("");
        configure(section, joined(section, regex.map(Boundary::AtMatch), "\n".to_owned()))
    },
};

pub static TERMINATED: Component<Box<dyn SourcePlan>> = Component {
    aliases: &[],
    classes: &["nl.info.flume.source.MultiLineExecSource"],
    summary: "As `exec`, with an event for all the lines up to a terminator, their breaks kept.",
    configure: |section| {
        let suffix = section
            .key("line.terminator", "A line that ends with this ends the event.")
            .required()
            .text();
        configure(
            section,
            joined(
                section,
                suffix.map(|suffix| Boundary::EndSuffix(suffix.to_owned())),
                "\n".to_owned(),
            ),
        )
    },
};

fn records(section: &Section<'_>, boundary: Option<Boundary>) -> Framing {
    joined(section, boundary, framer::joiner(section))
}

fn joined(section: &Section<'_>, boundary: Option<Boundary>, joiner: String) -> Framing {
    section.differs(
        "the last record is shipped once the input has been idle for `batchTimeout`, not held back",
    );
    Framing { records: boundary.map(|boundary| Records { boundary, joiner }), ..Framing::default() }
}

struct Exec {
    /// The program, then its arguments, which may hold passwords.
    words: Vec<Secret>,
    /// `None` runs it once.
    restart_after: Option<Duration>,
    log_stderr: bool,
    record_timeout: Duration,
    framing: Framing,
    tail: Option<Tail>,
    sources_in_conf: Vec<String>,
}

fn configure(section: &Section<'_>, framing: Framing) -> Option<Box<dyn SourcePlan>> {
    let command_key = section
        .key("command", "The command. Without `shell` it is split at white space.")
        .required();
    let command = command_key.text();
    let shell = section.key("shell", "What runs the command, such as `/bin/sh -c`.").list();
    let restart = section.key("restart", "Run the command again when it ends.").flag(false);
    let throttle = section.key("restartThrottle", "The pause before it runs again.").millis(10_000);
    let log_stderr =
        section.key("logStdErr", "Log what the command writes to standard error.").flag(false);
    section.key("batchSize", "A batch is what one read brings.").no_effect();
    let record_timeout = section
        .key("batchTimeout", "Idle time after which an open record is shipped.")
        .millis(3000);
    let charset = section.key("charset", "The charset of the output, and of the bodies.").charset();
    let native = section
        .key("nativeTail", "Follow a plain `tail -F FILE` in process, from a saved position.")
        .flag(true);

    let most_bytes = framer::most_bytes(section);

    let command = command?;
    let tail = Tail::recognize(command, &shell).filter(|_| native);
    if tail.is_some() {
        command_key.differs("the file is followed in process from a saved position, so a restart loses no lines; `nativeTail = false` runs the command");
    } else if shell.is_empty()
        && command.split_ascii_whitespace().any(|word| ["|", "&&", ";", ">"].contains(&word))
    {
        command_key.warn(
            "no shell runs this command, so its operators are plain arguments, as in Flume",
            "set `shell = /bin/sh -c`",
        );
    }
    let words = if shell.is_empty() {
        command.split_ascii_whitespace().collect()
    } else {
        [shell, vec![command]].concat()
    };
    let sources = section.agent().peek_list("sources");
    Some(Box::new(Exec {
        words: words.into_iter().map(Secret::new).collect(),
        restart_after: restart.then_some(throttle),
        log_stderr,
        record_timeout,
        framing: Framing {
            charset,
            output_charset: charset,
            malformed: Some(Malformed::Replace),
            bare_cr_ends_line: true,
            most_bytes,
            ..framing
        },
        tail,
        sources_in_conf: sources.into_iter().map(str::to_owned).collect(),
    }))
}

impl Exec {
    /// `tail` on a pipe or a device has no position to save.
    fn native_tail(&self) -> Option<&Tail> {
        self.tail.as_ref().filter(|tail| tail.path.metadata().map_or(true, |found| found.is_file()))
    }

    async fn run_command(&self, outlet: &Outlet) -> Result<()> {
        let context = &outlet.context;
        let mut framer = Framer::new(self.framing.clone());
        // What a command leaves running in the background lives until the source stops.
        let mut groups = Vec::new();
        loop {
            let mut process = Process::spawn(&self.words)?;
            context.metrics.clear_outage();
            let ending = pump::pump(&mut process, &mut framer, self, outlet).await?;
            groups.push(process.into_group());
            groups.retain(process::Group::is_alive);
            match ending.failure {
                _ if context.stop.is_cancelled() => {}
                Some(failure) => {
                    context.metrics.add(Count::Failures, 1);
                    context.metrics.set_outage(&failure);
                    context.warn(format_args!("{failure}{}", ending.stderr));
                }
                None if self.restart_after.is_none() => tracing::info!("the command has ended"),
                None => {}
            }
            match self.restart_after {
                _ if context.mode == Mode::Preview => return Ok(()),
                Some(pause) if context.pause(pause).await => {
                    context.metrics.add(Count::Restarts, 1)
                }
                _ => {
                    context.stop.cancelled().await;
                    return Ok(());
                }
            }
        }
    }
}

impl SourcePlan for Exec {
    fn run(&self, outlet: Rc<Outlet>) -> LocalBoxFuture<'_, Result<()>> {
        Box::pin(async move {
            match self.native_tail() {
                Some(tail) => {
                    tail.follow(&self.framing, self.record_timeout, &self.sources_in_conf, &outlet)
                        .await
                }
                None => self.run_command(&outlet).await,
            }
        })
    }

    fn reach(&self) -> Reach {
        if self.native_tail().is_some() { Reach::ReadOnly } else { Reach::Command }
    }

    fn framing(&self) -> Framing {
        self.framing.clone()
    }

    fn probe(&self) -> LocalBoxFuture<'_, Result<Option<String>>> {
        Box::pin(async {
            match self.native_tail() {
                Some(tail) => super::follow::probe(tail),
                None => {
                    let program = self.words[0].expose();
                    let found = process::find_program(program).ok_or_else(|| {
                        Error::failed(format_args!(
                            "there is no program {}",
                            process::shown(program)
                        ))
                    })?;
                    Ok(Some(format!("runs {}", found.display())))
                }
            }
        })
    }
}
