//! The command line, which takes the flags of Flume's launcher script.

use std::ffi::OsString;

use clap::{Parser, Subcommand};
use millrace_config::Environment;

use crate::{agent, check, dead_letters, preview};

const JVM_FLAGS: [&str; 4] = ["-X", "-agentlib", "-agentpath", "-javaagent"];
/// Flume's parser takes a long option after one hyphen too.
const LONG_OPTIONS: [&str; 5] = ["-name", "-conf", "-conf-file", "-no-reload-conf", "-help"];

/// A fast, lossless replacement for the Apache Flume agent.
#[derive(Parser)]
#[command(
    name = "millrace",
    version,
    args_override_self = true,
    after_help = "Every command takes -Dname=value. Flags for a JVM, such as -Xmx1g, are accepted and ignored."
)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run an agent.
    #[command(alias = "node")]
    Agent(agent::Arguments),
    /// Say whether confs would run, without opening anything that they name.
    Check(check::Arguments),
    /// Print what an agent would send, changing no input or state.
    Preview(preview::Arguments),
    /// List the events that could not be delivered, or send them again.
    DeadLetters(dead_letters::Arguments),
    /// Print the reference of components and keys, as Markdown.
    Reference,
    /// Print the version.
    Version,
}

/// Exits with a message if the command line is wrong.
pub fn parse() -> (Command, Environment) {
    let mut environment = Environment::of_process();
    let words = take_jvm_flags(std::env::args_os(), &mut environment);
    (Cli::parse_from(words).command, environment)
}

/// Moves `-D` flags to the environment, and returns the words that are not for a JVM.
fn take_jvm_flags(
    words: impl Iterator<Item = OsString>,
    environment: &mut Environment,
) -> Vec<OsString> {
    let mut rest = Vec::new();
    for word in words {
        let text = word.to_string_lossy();
        if let Some(property) = text.strip_prefix("-D") {
            let (name, value) = property.split_once('=').unwrap_or((property, ""));
            environment.properties.insert(name.to_owned(), value.to_owned());
        } else if LONG_OPTIONS.contains(&&*text) {
            rest.push(format!("-{text}").into());
        } else if !JVM_FLAGS.iter().any(|flag| text.starts_with(flag)) {
            rest.push(word);
        }
    }
    rest
}
