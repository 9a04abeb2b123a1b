//! The log, whose level comes from `RUST_LOG` or `-Dflume.root.logger`.

use millrace_config::Environment;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

pub fn start(environment: &Environment, default: LevelFilter) {
    let root = environment.property("flume.root.logger").and_then(|text| text.split(',').next());
    let level = match root.map(|level| level.trim().to_ascii_uppercase()).as_deref() {
        Some("ALL") => LevelFilter::TRACE,
        Some("FATAL") => LevelFilter::ERROR,
        Some(name) => name.parse().unwrap_or(default),
        None => default,
    };
    let chosen = environment.variable("RUST_LOG").filter(|text| !text.is_empty());
    let chosen: Option<Targets> = chosen.and_then(|text| text.parse().ok());
    // Libraries log requests, credentials included, at their finer levels.
    let is_safe = tracing_subscriber::filter::filter_fn(|line| {
        line.target().starts_with("millrace") || *line.level() <= LevelFilter::WARN
    });
    let lines = tracing_subscriber::fmt::layer().with_target(false).with_writer(std::io::stderr);
    let filter = chosen.unwrap_or_else(|| Targets::new().with_default(level));
    tracing_subscriber::registry().with(lines).with(is_safe).with(filter).init();
}
