//! Standard output, for the commands that report.

use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::path::Path;

use millrace_core::{At, Result};

/// A reader that has seen enough, such as `head`, is no failure.
pub fn print(text: impl Display) -> Result<()> {
    match write!(std::io::stdout().lock(), "{text}") {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.at("write to", Path::new("standard output")),
    }
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    let json = serde_json::to_string_pretty(value).map_err(millrace_core::Error::failed)?;
    print(format_args!("{json}\n"))
}
