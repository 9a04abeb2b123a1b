//! What a comparison has found. Serialized, this is the JSON output.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::Value;

use crate::document::Fields;
use crate::store::Stored;

/// Documents whose names are data could otherwise grow the tally without bound.
const MOST_FIELDS: usize = 500;
const OTHER_FIELDS: &str = "(other fields)";
const LONGEST_NAME: usize = 200;
const LONGEST_SAMPLE: usize = 2000;

/// Its number is the exit status.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Same = 0,
    Different = 1,
    #[default]
    Inconclusive = 2,
    OnlyRepeats = 3,
}

#[derive(Default, Serialize)]
pub struct Report {
    pub verdict: Verdict,
    pub a: Side,
    pub b: Side,
    pub same: u64,
    pub missing: Finding,
    pub extra: Finding,
    pub repeated_in_a: Finding,
    pub repeated_in_b: Finding,
    pub different: Differences,
    #[serde(skip)]
    pub most_samples: usize,
}

#[derive(Default, Serialize)]
pub struct Side {
    pub name: String,
    pub files: Vec<String>,
    /// In the time range, or without a time.
    pub documents: u64,
    pub without_time: u64,
    pub without_key: u64,
    pub dead_letters: u64,
    pub unreadable: u64,
    pub first_unreadable: Option<String>,
    /// Files whose last line is still being written.
    pub unfinished_files: u64,
    pub left_out: BTreeSet<String>,
}

#[derive(Default, Serialize)]
pub struct Finding {
    pub count: u64,
    pub samples: Vec<Sample>,
}

#[derive(Serialize)]
pub struct Sample {
    pub origin: String,
    pub copies: u64,
    pub document: Value,
}

#[derive(Default, Serialize)]
pub struct Differences {
    pub count: u64,
    /// Pairs that are not in the counts of `fields`, because too many documents share their key.
    pub unexamined: u64,
    pub fields: BTreeMap<String, FieldFinding>,
}

#[derive(Default, Serialize)]
pub struct FieldFinding {
    pub count: u64,
    pub samples: Vec<FieldSample>,
}

#[derive(Serialize)]
pub struct FieldSample {
    pub a: Held,
    pub b: Held,
}

#[derive(Serialize)]
pub struct Held {
    pub origin: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<Value>,
}

impl Report {
    pub fn new(a: Side, b: Side, most_samples: u8) -> Self {
        Self { a, b, most_samples: most_samples.into(), ..Self::default() }
    }

    pub fn add_pair(&mut self, a: &Stored, b: &Stored, count: u64) {
        let fields = &mut self.different.fields;
        each_difference("", &a.fields, &b.fields, &mut |path, in_a, in_b| {
            let name = excerpt(path, 0, LONGEST_NAME);
            let has_room = fields.len() < MOST_FIELDS || fields.contains_key(&name);
            let field =
                fields.entry(if has_room { name } else { OTHER_FIELDS.into() }).or_default();
            field.count += count;
            if field.samples.len() < self.most_samples {
                let [in_a, in_b] = around_difference([in_a, in_b], LONGEST_SAMPLE);
                field.samples.push(FieldSample {
                    a: Held { origin: a.origin.clone(), value: in_a },
                    b: Held { origin: b.origin.clone(), value: in_b },
                });
            }
        });
    }

    pub fn conclude(&mut self) {
        let is_empty = self.a.documents + self.b.documents == 0;
        self.verdict = if is_empty || self.a.unreadable + self.b.unreadable > 0 {
            Verdict::Inconclusive
        } else if self.missing.count + self.extra.count + self.different.count > 0 {
            Verdict::Different
        } else if self.repeated_in_a.count + self.repeated_in_b.count > 0 {
            Verdict::OnlyRepeats
        } else {
            Verdict::Same
        };
    }
}

impl Finding {
    pub fn add_sample(&mut self, Stored { origin, fields }: Stored, copies: u64) {
        let document = shortened(&Value::Object(fields), 0, LONGEST_SAMPLE);
        self.samples.push(Sample { origin, copies, document });
    }
}

fn each_difference(
    parent: &str,
    a: &Fields,
    b: &Fields,
    report: &mut impl FnMut(&str, Option<&Value>, Option<&Value>),
) {
    let empty = Fields::new();
    for name in a.keys().chain(b.keys().filter(|name| !a.contains_key(*name))) {
        let (in_a, in_b) = (a.get(name), b.get(name));
        if in_a == in_b {
            continue;
        }
        let path = format!("{parent}{name}");
        match [in_a, in_b].map(|value| value.map_or(Some(&empty), Value::as_object)) {
            [Some(a), Some(b)] => {
                each_difference(&format!("{}.", excerpt(&path, 0, LONGEST_NAME)), a, b, report);
            }
            _ => report(&path, in_a, in_b),
        }
    }
}

/// Long values are cut so that the place where they part is still there to see.
pub fn around_difference(values: [Option<&Value>; 2], longest: usize) -> [Option<Value>; 2] {
    let [a, b] = values.map(|value| value.map(text_of).unwrap_or_default());
    let common = a.chars().zip(b.chars()).take_while(|(a, b)| a == b).count();
    let start = if common < longest / 2 { 0 } else { common - longest / 4 };
    values.map(|value| Some(shortened(value?, start, longest)))
}

fn shortened(value: &Value, start: usize, longest: usize) -> Value {
    let text = text_of(value);
    if text.chars().nth(longest).is_none() {
        value.clone()
    } else {
        excerpt(&text, start, longest).into()
    }
}

pub fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

pub fn excerpt(text: &str, start: usize, longest: usize) -> String {
    let mut rest = text.chars().skip(start);
    let shown: String = rest.by_ref().take(longest).collect();
    let mark = |is_cut| if is_cut { "…" } else { "" };
    format!("{}{shown}{}", mark(start > 0), mark(rest.next().is_some()))
}
