//! The command line, which takes the flags of Flume's launcher script.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};
use clap_complete::Shell;
use millrace_config::Environment;
use millrace_core::Result;

use crate::{agent, check, dead_letters, launcher, monitor, preview};

const JVM_FLAGS: [&str; 4] = ["-X", "-agentlib", "-agentpath", "-javaagent"];
/// Flume's parser takes a long option after one hyphen too.
const LONG_OPTIONS: &[&str] = &[
    "-name",
    "-conf",
    "-conf-file",
    "-no-reload-conf",
    "-help",
    "-host",
    "-port",
    "-filename",
    "-dirname",
    "-headerFile",
    "-rpcProps",
];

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
    /// Compare two sets of documents, such as Flume's index and a shadow run.
    Compare(millrace_compare::Arguments),
    /// Ask a running agent whether it is well, and exit 1 if it is not.
    Health(monitor::health::Arguments),
    /// List the events that could not be delivered, or send them again.
    DeadLetters(dead_letters::Arguments),
    /// Send lines to an Avro source.
    AvroClient(millrace_rpc::client::Arguments),
    /// Print the reference of components and keys, as Markdown.
    Reference,
    /// Print the completions for a shell.
    Completions { shell: Shell },
    /// Print the version.
    Version,
}

/// Exits with a message if the command line is wrong.
pub fn parse() -> Result<(Command, Environment)> {
    let mut environment = Environment::of_process();
    take_jvm_flags(launcher::jvm_flags(&environment).into_iter(), &mut environment);
    let words = take_jvm_flags(std::env::args_os(), &mut environment);
    let matches = Cli::command().get_matches_from(words);
    if let Some(folder) = conf_dir(&matches) {
        launcher::source_script(folder, &environment)?;
        // Flume has this folder on its class path, so Hadoop's site files may be in it.
        let folder = folder.to_string_lossy().into_owned();
        environment.variables.insert("FLUME_CONF_DIR".to_owned(), folder);
    }
    Ok((Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()).command, environment))
}

/// The `--conf` of whichever command has one.
fn conf_dir(matches: &ArgMatches) -> Option<&PathBuf> {
    let own = matches.try_get_one("conf_dir").ok().flatten();
    own.or_else(|| conf_dir(matches.subcommand()?.1))
}

pub fn completions(shell: Shell) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "millrace", &mut script);
    String::from_utf8_lossy(&script).into_owned()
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
