//! Compares two sets of documents, in memory that does not grow with their number.
//!
//! Each side is read into a temporary file, with a sorted list of hashes beside it. One pass over
//! the two lists then finds the documents that are equal, and reads back only those that are not.

mod arguments;
mod document;
mod input;
mod matching;
mod pairing;
mod progress;
mod report;
mod store;
#[cfg(test)]
mod tests;
mod text;
mod time;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

pub use arguments::Arguments;
use arguments::Format;
use document::Rules;
use input::{Collector, Input};
use progress::Progress;
use report::{Report, Side, Verdict};
use store::Store;

/// Errors are sentences for the user, and never hold a credential.
type Result<T, E = String> = std::result::Result<T, E>;

/// Prints the report to standard output, and progress and errors to standard error.
pub fn run(arguments: &Arguments) -> ExitCode {
    let verdict = compare(arguments).and_then(|report| {
        let text = match arguments.format {
            Format::Text => report.to_string(),
            Format::Json => format!("{:#}\n", serde_json::json!(report)),
        };
        match std::io::stdout().write_all(text.as_bytes()) {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => {
                Err(format!("cannot write the report: {error}"))
            }
            _ => Ok(report.verdict),
        }
    });
    let verdict = verdict.unwrap_or_else(|error| {
        let _ = writeln!(std::io::stderr(), "error: {error}");
        Verdict::Inconclusive
    });
    ExitCode::from(verdict as u8)
}

fn compare(arguments: &Arguments) -> Result<Report> {
    let rules = Rules::new(arguments)?;
    let input = |label, written, access: &Option<_>| {
        Input::new(written, access.clone(), arguments.page_size)
            .map_err(|cause| format!("side {label}: {cause}"))
    };
    let a = input("A", &arguments.a, &arguments.a_access)?;
    let b = input("B", &arguments.b, &arguments.b_access)?;
    let progress = Progress::default();
    progress.show_during(!arguments.quiet, || {
        let read = |input, side| read(input, &rules, &progress, side);
        let (a, b) = std::thread::scope(|scope| {
            let a = scope.spawn(|| read(&a, 0));
            let b = read(&b, 1);
            (a.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), b)
        });
        let ((a, side_a), (b, side_b)) = (a?, b?);
        let mut report = Report::new(side_a, side_b, arguments.samples);
        matching::run([a, b], &mut report, &progress)
            .map_err(|cause| format!("cannot read a temporary file back: {cause}"))?;
        report.conclude();
        Ok(report)
    })
}

fn read(input: &Input, rules: &Rules, progress: &Progress, side: usize) -> Result<(Store, Side)> {
    let result = Collector::new(input.name(), rules, progress, side).and_then(|mut collector| {
        input.read(&mut collector)?;
        collector.finish()
    });
    result.inspect_err(|_| progress.call_off())
}
