//! Counts dead letters by component and reason.

use std::collections::BTreeMap;
use std::io::{BufRead, ErrorKind};
use std::process::ExitCode;

use millrace_core::dead_letter::{Body, Folder, Letter};
use millrace_core::{At, Error, Result};
use serde::Serialize;

use super::replay;
use crate::output::{self, Format};

const SAMPLES: usize = 3;
const LONGEST_SAMPLE: usize = 200;

#[derive(Default, Serialize)]
struct Kind {
    component: String,
    reason: String,
    count: u64,
    first: String,
    last: String,
    samples: Vec<Sample>,
}

#[derive(Serialize)]
struct Sample {
    detail: String,
    body: String,
}

pub fn run(folder: &Folder, format: Format) -> Result<ExitCode> {
    let mut kinds: BTreeMap<(String, String), Kind> = BTreeMap::new();
    for path in folder.files()? {
        let reader = match replay::open_unsent(&path) {
            // A replay has just finished with it.
            Err(Error::File { cause, .. }) if cause.kind() == ErrorKind::NotFound => continue,
            result => result?.0,
        };
        for line in reader.split(b'\n') {
            match serde_json::from_slice::<Letter>(&line.at("read", &path)?) {
                Ok(Letter { component, reason, detail, body, time, .. }) => {
                    let body = match body {
                        Body::Text(text) => text,
                        Body::Binary(encoded) => format!("base64:{encoded}"),
                    };
                    add(&mut kinds, (component, reason), Sample { detail, body }, time);
                }
                Err(error) => {
                    let key = ("-".to_owned(), "unreadable_line".to_owned());
                    let detail = format!("{}: {error}", path.display());
                    add(&mut kinds, key, Sample { detail, body: String::new() }, String::new());
                }
            }
        }
    }
    let mut kinds: Vec<Kind> = kinds.into_values().collect();
    kinds.sort_by_key(|kind| std::cmp::Reverse(kind.count));
    match format {
        Format::Json => output::print_json(&kinds)?,
        Format::Text => output::print(text(&kinds, folder))?,
    }
    Ok(ExitCode::SUCCESS)
}

fn add(
    kinds: &mut BTreeMap<(String, String), Kind>,
    key: (String, String),
    sample: Sample,
    time: String,
) {
    let kind = kinds.entry(key).or_insert_with_key(|(component, reason)| Kind {
        component: component.clone(),
        reason: reason.clone(),
        first: time.clone(),
        ..Kind::default()
    });
    kind.count += 1;
    kind.last = time;
    if kind.samples.len() < SAMPLES {
        let body = sample.body.chars().take(LONGEST_SAMPLE).collect();
        kind.samples.push(Sample { body, ..sample });
    }
}

fn text(kinds: &[Kind], folder: &Folder) -> String {
    let total: u64 = kinds.iter().map(|kind| kind.count).sum();
    let mut text = format!("{total} dead letter(s) in {}\n", folder.path().display());
    for Kind { component, reason, count, first, last, samples } in kinds {
        text +=
            &format!("\n{count} from {component}: {} ({first} to {last})\n", reason.escape_debug());
        for Sample { detail, body } in samples {
            text += &format!("  {body:?}\n    {}\n", detail.replace(char::is_control, " "));
        }
    }
    text
}
