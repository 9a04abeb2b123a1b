mod files;
mod index;
mod model;

use clap::Parser;
use millrace_test_support::Scratch;
use serde_json::{Value, json};

use crate::report::Report;
use crate::{Arguments, Result};

fn try_compare(a: &str, b: &str, options: &[&str]) -> Result<Report> {
    #[derive(Parser)]
    struct Command {
        #[command(flatten)]
        arguments: Arguments,
    }
    let words = ["compare", "--quiet", a, b].into_iter().chain(options.iter().copied());
    crate::compare(&Command::try_parse_from(words).unwrap().arguments)
}

fn write(scratch: &Scratch, name: &str, documents: &[Value]) -> String {
    scratch
        .write(name, documents.iter().map(|document| format!("{document}\n")).collect::<String>());
    path(scratch, name)
}

fn path(scratch: &Scratch, name: &str) -> String {
    scratch.path(name).to_str().unwrap().to_owned()
}

fn compare(a: &[Value], b: &[Value], options: &[&str]) -> Report {
    let scratch = Scratch::default();
    try_compare(&write(&scratch, "a", a), &write(&scratch, "b", b), options).unwrap()
}

/// Same, different, missing, extra, repeated in A, repeated in B.
fn counts(report: &Report) -> [u64; 6] {
    let Report { missing, extra, repeated_in_a, repeated_in_b, .. } = report;
    let [c, d, e, f] = [missing, extra, repeated_in_a, repeated_in_b].map(|finding| finding.count);
    [report.same, report.different.count, c, d, e, f]
}

fn fields(report: &Report) -> Vec<(&str, u64)> {
    report.different.fields.iter().map(|(name, field)| (name.as_str(), field.count)).collect()
}

fn line(text: &str) -> Value {
    json!({ "@message": text })
}
