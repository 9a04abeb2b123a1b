//! `millrace dead-letters`: what could not be delivered, and another try at it.

mod courier;
mod list;
mod replay;

use std::process::ExitCode;

use millrace_config::Environment;
use millrace_core::Result;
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
            list::run(&conf::dead_letters_in(&state_dir, u64::MAX), format)
        }
        Action::Replay { conf, reason } => {
            replay::run(Conf::new(conf, environment), reason.as_deref()).await
        }
    }
}
