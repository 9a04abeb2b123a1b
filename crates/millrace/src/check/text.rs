//! The reports of `check`, for people.

use std::collections::BTreeMap;
use std::fmt::{Display, Formatter, Result};

use super::{Report, Verdict};
use crate::plan::{Outline, Outlines};

pub struct Text<'a> {
    pub reports: &'a [Report],
    pub has_table: bool,
}

impl Display for Text<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        self.reports.iter().try_for_each(|report| write_report(report, out))?;
        if self.has_table { write_table(self.reports, out) } else { Ok(()) }
    }
}

impl Verdict {
    fn words(self) -> &'static str {
        match self {
            Self::Ready => "ready",
            Self::ReadyWithWarnings => "ready with warnings",
            Self::Blocked => "blocked",
        }
    }
}

fn title(report: &Report) -> String {
    let agent = report.agent.as_ref().map(|agent| format!(", agent {}", agent.escape_debug()));
    format!("{}{}", report.file, agent.unwrap_or_default())
}

fn write_report(report: &Report, out: &mut Formatter<'_>) -> Result {
    writeln!(out, "{}: {}", title(report), report.verdict.words())?;
    write_pipelines(&report.outlines, out)?;
    for probe in &report.probes {
        let verdict = if probe.ok { "ok" } else { "FAILED" };
        writeln!(out, "  {verdict}: {} {}: {}", probe.role, probe.name, probe.finding)?;
    }
    report.diagnostics.iter().try_for_each(|diagnostic| writeln!(out, "\n{diagnostic}"))?;
    writeln!(out)
}

fn write_pipelines(outlines: &Outlines, out: &mut Formatter<'_>) -> Result {
    let show = |part: &Outline| {
        format!("{} ({})", part.name.escape_debug(), part.type_name.escape_debug())
    };
    for channel in &outlines.channels {
        let users = |parts: &[Outline], none: &str| {
            let using = parts.iter().filter(|part| part.channels.contains(&channel.name));
            Some(using.map(show).collect::<Vec<_>>().join(", "))
                .filter(|list| !list.is_empty())
                .unwrap_or(none.to_owned())
        };
        let (sources, sinks) =
            (users(&outlines.sources, "no source"), users(&outlines.sinks, "no sink"));
        writeln!(out, "  {sources} -> {} -> {sinks}", show(channel))?;
    }
    Ok(())
}

fn write_table(reports: &[Report], out: &mut Formatter<'_>) -> Result {
    let verdicts = [Verdict::Ready, Verdict::ReadyWithWarnings, Verdict::Blocked];
    let with = |verdict| reports.iter().filter(move |report| report.verdict == verdict);
    let mut blockers: BTreeMap<&str, usize> = BTreeMap::new();
    for report in verdicts.into_iter().flat_map(with) {
        let classes: Vec<&str> = report.missing_classes.iter().map(String::as_str).collect();
        let cause = if classes.is_empty() {
            String::new()
        } else {
            format!("  (needs {})", classes.join(", "))
        };
        writeln!(out, "{:<20} {}{cause}", report.verdict.words(), title(report))?;
        classes.into_iter().for_each(|class| *blockers.entry(class).or_default() += 1);
    }
    let mut blockers: Vec<_> = blockers.into_iter().collect();
    blockers.sort_by_key(|(_, agents)| std::cmp::Reverse(*agents));
    if !blockers.is_empty() {
        writeln!(out, "\nagents  blocked by")?;
    }
    blockers.iter().try_for_each(|(class, agents)| writeln!(out, "{agents:>6}  {class}"))?;
    let totals = verdicts.map(|verdict| format!("{} {}", with(verdict).count(), verdict.words()));
    writeln!(out, "\n{}", totals.join(", "))
}
