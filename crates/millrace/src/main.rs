//! The `millrace` program.

mod agent;
mod catalogue;
mod check;
mod cli;
mod conf;
mod dead_letters;
mod filters;
mod launcher;
mod logging;
mod memory;
mod monitor;
mod output;
mod plan;
mod preview;
mod reference;
mod rendering;
mod secrets;
mod signals;
mod stranded;
mod supervisor;

use std::process::ExitCode;

use millrace_config::Environment;
use millrace_core::{Error, Result};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::cli::Command;

fn main() -> ExitCode {
    memory::tune_heap();
    cli::parse().and_then(|(command, environment)| run(command, environment)).unwrap_or_else(
        |error| {
            logging::report_exit(&error);
            ExitCode::FAILURE
        },
    )
}

fn run(command: Command, environment: Environment) -> Result<ExitCode> {
    raise_open_file_limit();
    match command {
        Command::Agent(arguments) => block_on(agent::run(arguments, environment)),
        Command::Check(arguments) => block_on(check::run(arguments, environment)),
        Command::Preview(arguments) => block_on(preview::run(arguments, environment)),
        Command::DeadLetters(arguments) => block_on(dead_letters::run(arguments, environment)),
        Command::Compare(arguments) => Ok(millrace_compare::run(&arguments)),
        Command::Health(arguments) => block_on(monitor::health::run(arguments, environment)),
        Command::Completions { shell } => {
            output::print(cli::completions(shell)).map(|()| ExitCode::SUCCESS)
        }
        Command::AvroClient(arguments) => {
            block_on(millrace_rpc::client::run(arguments, environment))
        }
        Command::Reference => output::print(reference::page()).map(|()| ExitCode::SUCCESS),
        Command::Version => {
            let version = env!("CARGO_PKG_VERSION");
            output::print(format_args!("Millrace {version}\n")).map(|()| ExitCode::SUCCESS)
        }
    }
}

fn block_on(work: impl Future<Output = Result<ExitCode>>) -> Result<ExitCode> {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    let runtime = builder.enable_all().build().map_err(Error::failed)?;
    let result = tokio::task::LocalSet::new().block_on(&runtime, work);
    // A thread that is stuck in a read must not hold up the exit, nor find its timers gone.
    std::mem::forget(runtime);
    result
}

/// As the JVM does.
fn raise_open_file_limit() {
    let limit = getrlimit(Resource::Nofile);
    let _ = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit });
}
