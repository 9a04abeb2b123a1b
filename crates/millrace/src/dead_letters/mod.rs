//! `millrace dead-letters`: what could not be delivered, and another try at it.

mod courier;
mod list;
mod replay;

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::ExitCode;

use millrace_config::Environment;
use millrace_core::{Error, Result};
use tracing::level_filters::LevelFilter;

use crate::conf::{self, Conf, ConfArguments};
use crate::logging;
use crate::output::Format;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Count the dead letters by reason, with samples.
    List {
        #[command(flatten)]
        conf: ConfArguments,
        #[arg(long, value_enum, default_value_t = Format::Text)]
        format: Format,
    },
    /// Send them again under the conf as it is now. Safe to interrupt, and beside a running agent.
    Replay {
        #[command(flatten)]
        conf: ConfArguments,
        /// Replay only the letters with this reason.
        #[arg(long)]
        reason: Option<String>,
    },
}

pub async fn run(arguments: Arguments, environment: Environment) -> Result<ExitCode> {
    logging::start(&environment, LevelFilter::WARN);
    match arguments.action {
        Action::List { conf, format } => {
            let state_dir = Conf::new(conf, environment).state_dir()?;
            if !state_dir.exists() {
                tracing::warn!(
                    "there is no {}; give `-f` as the agent has it, or its `--state-dir`",
                    state_dir.display()
                );
            }
            list::run(&conf::dead_letters_in(&state_dir, u64::MAX), format)
        }
        Action::Replay { conf, reason } => {
            let conf = Conf::new(conf, environment);
            refuse_other_user(&conf.state_dir()?)?;
            replay::run(conf, reason.as_deref()).await
        }
    }
}

/// The files that a replay creates are private, and would lock the agent out of its dead letters.
fn refuse_other_user(state_dir: &Path) -> Result<()> {
    let owner = conf::dead_letters_in(state_dir, 0).path().metadata().map(|folder| folder.uid());
    match owner {
        Ok(owner) if owner != rustix::process::geteuid().as_raw() => Err(Error::Fatal(format!(
            "the dead letters in {} belong to another user; run this under `sudo -u '#{owner}'`",
            state_dir.display()
        ))),
        _ => Ok(()),
    }
}
