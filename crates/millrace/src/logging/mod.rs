//! The log: standard error, or the rotated file that Flume's settings name.

mod file;
mod settings;

use std::io::{self, Write};
use std::path::Path;
use std::sync::OnceLock;

use millrace_config::Environment;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::secrets;
use file::LogFile;
use settings::Settings;

/// Set if the log goes to a file, with whether it goes to standard error too.
static FILE: OnceLock<(LogFile, bool)> = OnceLock::new();

/// Logs to standard error, for all but a live agent: a log file may be that of a running Flume.
pub fn start(environment: &Environment, default: LevelFilter) {
    subscribe(environment, Settings::new(environment, None).level().unwrap_or(default));
}

pub fn start_live(environment: &Environment, conf_dir: Option<&Path>) {
    let settings = Settings::new(environment, conf_dir);
    if let Some(file) = settings.file() {
        if !settings.names_console() {
            let _ = writeln!(io::stderr(), "Millrace logs to {}", file.path().display());
        }
        FILE.get_or_init(|| (file, settings.names_console()));
    }
    subscribe(environment, settings.level().unwrap_or(LevelFilter::INFO));
    settings.warn_of_slips();
}

/// The reason for an exit goes where a start script sees it, and where the operator will look.
pub fn report_exit(error: &dyn std::fmt::Display) {
    if let Some((_, false)) = FILE.get() {
        tracing::error!("{error}");
    }
    let _ = writeln!(io::stderr(), "error: {}", secrets::hide(error));
}

fn subscribe(environment: &Environment, level: LevelFilter) {
    let chosen = environment.variable("RUST_LOG").filter(|text| !text.is_empty());
    let chosen: Option<Targets> = chosen.and_then(|text| text.parse().ok());
    // Libraries log requests, credentials included, at their finer levels.
    let is_safe = tracing_subscriber::filter::filter_fn(|line| {
        line.target().starts_with("millrace") || *line.level() <= LevelFilter::WARN
    });
    let lines = tracing_subscriber::fmt::layer().with_target(false).with_writer(|| Output);
    let filter = chosen.unwrap_or_else(|| Targets::new().with_default(level));
    tracing_subscriber::registry().with(lines).with(is_safe).with(filter).init();
}

/// Is given one whole entry with each write. A log that cannot be written stops nothing.
struct Output;

impl Write for Output {
    fn write(&mut self, entry: &[u8]) -> io::Result<usize> {
        let text = secrets::hide(String::from_utf8_lossy(entry));
        let is_done =
            FILE.get().is_some_and(|(file, also_console)| file.append(&text) && !also_console);
        if !is_done {
            let _ = io::stderr().write_all(text.as_bytes());
        }
        Ok(entry.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
