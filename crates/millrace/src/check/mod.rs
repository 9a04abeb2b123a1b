//! `millrace check`: would these confs run? Only `--live` opens anything that they name.

mod live;
mod text;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use millrace_config::{Diagnostic, Environment, Properties, Severity};
use millrace_core::Result;
use serde::Serialize;

use crate::conf::Aliases;
use crate::filters::{self, Commands};
use crate::output::{self, Format};
use crate::plan::{self, Outlines};
use crate::secrets;

/// In a folder, a file with another ending counts only if it is small and describes an agent.
const CONF_ENDINGS: [&str; 2] = ["conf", "properties"];
const LARGEST_OTHER_FILE: u64 = 1 << 20;

#[derive(clap::Args)]
pub struct Arguments {
    /// Conf files, or folders to search for them.
    #[arg(value_name = "CONF|DIR", required_unless_present = "conf_file")]
    paths: Vec<PathBuf>,
    /// Files that together make one conf, as for `agent`.
    #[arg(short = 'f', long, value_name = "FILE")]
    conf_file: Vec<PathBuf>,
    /// Source the flume-env.sh of this folder first, as `agent` does.
    #[arg(short = 'c', long = "conf", value_name = "DIR")]
    conf_dir: Option<PathBuf>,
    /// Check only this agent.
    #[arg(short, long)]
    name: Option<String>,
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Also try paths, ports, servers and credentials.
    #[arg(long)]
    live: bool,
    #[command(flatten)]
    aliases: Aliases,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Verdict {
    Ready,
    ReadyWithWarnings,
    Blocked,
}

#[derive(Serialize)]
struct Report {
    file: String,
    /// `None` if the file cannot be read, or lacks the agent.
    agent: Option<String>,
    verdict: Verdict,
    /// The classes that Millrace does not have.
    missing_classes: BTreeSet<String>,
    #[serde(flatten)]
    outlines: Outlines,
    diagnostics: Vec<Diagnostic>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    probes: Vec<live::Probe>,
}

impl Report {
    fn new(
        file: &Path,
        agent: Option<&str>,
        outlines: Outlines,
        diagnostics: Vec<Diagnostic>,
    ) -> Self {
        let verdict = match diagnostics.iter().map(|diagnostic| diagnostic.severity).min() {
            Some(Severity::Error) => Verdict::Blocked,
            Some(Severity::Warning) => Verdict::ReadyWithWarnings,
            _ => Verdict::Ready,
        };
        Self {
            file: file.display().to_string(),
            agent: agent.map(str::to_owned),
            verdict,
            missing_classes: diagnostics.iter().filter_map(|found| found.class.clone()).collect(),
            outlines,
            diagnostics,
            probes: Vec::new(),
        }
    }

    fn unreadable(file: &Path, faults: Vec<Diagnostic>) -> Self {
        Self::new(file, None, Outlines::default(), faults)
    }
}

pub async fn run(arguments: Arguments, mut environment: Environment) -> Result<ExitCode> {
    arguments.aliases.add_to(&mut environment);
    let mut checker = Checker { arguments: &arguments, environment, reports: Vec::new() };
    if !arguments.conf_file.is_empty() {
        checker.check_conf(&arguments.conf_file, true).await;
    }
    for path in &arguments.paths {
        match path.is_dir() {
            true => checker.check_folder(path).await,
            false => checker.check_conf(std::slice::from_ref(path), true).await,
        }
    }
    let reports = checker.reports;
    match arguments.format {
        Format::Json => output::print_json(&reports)?,
        Format::Text => {
            let has_table = reports.len() > 1 || arguments.paths.iter().any(|path| path.is_dir());
            output::print(text::Text { reports: &reports, has_table })?;
        }
    }
    let is_blocked = reports.iter().any(|report| report.verdict == Verdict::Blocked);
    Ok(if is_blocked { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

struct Checker<'a> {
    arguments: &'a Arguments,
    environment: Environment,
    reports: Vec<Report>,
}

impl Checker<'_> {
    async fn check_folder(&mut self, top: &Path) {
        let before = self.reports.len();
        let (mut files, mut folders) = (Vec::new(), vec![top.to_owned()]);
        while let Some(folder) = folders.pop() {
            let entries = folder.read_dir().inspect_err(|error| {
                let fault =
                    Diagnostic::error(None, format!("cannot list {}: {error}", folder.display()));
                self.reports.push(Report::unreadable(&folder, vec![fault]));
            });
            for entry in entries.into_iter().flatten().flatten() {
                match entry.file_type() {
                    _ if entry.file_name().as_encoded_bytes().starts_with(b".") => {}
                    Ok(kind) if kind.is_dir() => folders.push(entry.path()),
                    _ => files.push(entry.path()),
                }
            }
        }
        files.sort();
        for file in files {
            let Some(found) = file.metadata().ok().filter(|found| found.is_file()) else {
                continue;
            };
            if has_conf_ending(&file) || found.len() <= LARGEST_OTHER_FILE {
                self.check_conf(&[file], false).await;
            }
        }
        if self.reports.len() == before {
            let fault = plan::no_such_agent(top, self.arguments.name.as_deref(), &[]);
            self.reports.push(Report::unreadable(top, vec![fault]));
        }
    }

    /// A file that was only found in a folder need not describe the agent, or any.
    async fn check_conf(&mut self, files: &[PathBuf], was_named: bool) {
        let (file, name) = (&files[0], self.arguments.name.as_deref());
        let mut properties = match Properties::load(files, &self.environment) {
            Ok(properties) => properties,
            Err(_) if !was_named && !has_conf_ending(file) => return,
            Err(faults) => return self.reports.push(Report::unreadable(file, faults)),
        };
        let all = properties.agents();
        let chosen: Vec<_> = all
            .iter()
            .filter(|agent| name.is_none_or(|name| name == **agent))
            .map(ToString::to_string)
            .collect();
        if chosen.is_empty() && was_named {
            self.reports
                .push(Report::unreadable(file, vec![plan::no_such_agent(file, name, &all)]));
        }
        for agent in &chosen {
            let filtered =
                filters::apply(&mut properties, &self.environment, agent, Commands::Assume);
            let mut outlines = Outlines::default();
            let (plan, mut diagnostics) =
                plan::read_outlined(&properties, &self.environment, agent, &mut outlines);
            filtered.add_to(&mut diagnostics);
            let Outlines { sources, channels, sinks } = &mut outlines;
            for outline in [sources, channels, sinks].into_iter().flatten() {
                outline.type_name = secrets::hide(&outline.type_name);
            }
            let mut report = Report::new(file, Some(agent), outlines, diagnostics);
            // A stand-in for a password would fail, and might lock the account.
            if let Some(plan) = plan.filter(|_| self.arguments.live && !filtered.has_assumed) {
                report.probes = live::probe(&plan).await;
                if report.probes.iter().any(|probe| !probe.ok) {
                    report.verdict = Verdict::Blocked;
                }
            }
            self.reports.push(report);
        }
    }
}

fn has_conf_ending(file: &Path) -> bool {
    file.extension()
        .is_some_and(|ending| CONF_ENDINGS.iter().any(|known| ending.eq_ignore_ascii_case(known)))
}
