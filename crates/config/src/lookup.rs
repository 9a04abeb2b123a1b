//! `${…}` lookups: `env:`, `sys:`, `date:`, other keys, and `:-` defaults.
//!
//! A lookup that finds nothing stays in the value as written, as in Flume 1.11.

use std::collections::BTreeMap;
use std::time::{SystemTime, UNIX_EPOCH};

use millrace_java::DateFormat;

use crate::Environment;
use crate::properties::Entry;

const ENVIRONMENT_RESOLVER: &str = "org.apache.flume.node.EnvVarResolverProperties";
const DEEPEST: usize = 32;
/// Bytes that all the lookups of a conf may scan, which bounds both time and memory.
const BUDGET: usize = 32 << 20;

const TOO_DEEP: &str =
    "its `${…}` lookups refer to each other in a circle, or nest more than 32 deep";
const TOO_LARGE: &str = "the `${…}` lookups of this conf expand to more than 32 MiB";
const NO_JVM: &str = "`${java:…}` describes a JVM, and Millrace has none";
const BAD_DATE: &str = "the pattern in `${date:…}` is not a SimpleDateFormat pattern";

pub(crate) fn resolve(entries: &mut BTreeMap<String, Entry>, environment: &Environment) {
    let mut resolver = Resolver { entries, environment, budget: BUDGET };
    let results: Vec<_> = entries
        .values()
        .map(|entry| entry.value.contains("${").then(|| resolver.expand(&entry.value, 0)))
        .collect();
    for (entry, result) in entries.values_mut().zip(results) {
        match result {
            Some(Ok(value)) => entry.value = value,
            Some(Err(cause)) => {
                let fix = "write the value out, or use `${env:NAME}` or `${sys:NAME}`";
                entry.unusable = Some((cause.to_owned(), fix.to_owned()));
            }
            None => {}
        }
    }
}

struct Resolver<'a> {
    entries: &'a BTreeMap<String, Entry>,
    environment: &'a Environment,
    budget: usize,
}

impl Resolver<'_> {
    fn expand(&mut self, text: &str, depth: usize) -> Result<String, &'static str> {
        if depth > DEEPEST {
            return Err(TOO_DEEP);
        }
        self.budget = self.budget.checked_sub(text.len() + 16).ok_or(TOO_LARGE)?;
        let mut expanded = String::new();
        let mut rest = text;
        while let Some(start) = rest.find("${") {
            if rest[..start].ends_with('$') {
                expanded.push_str(&rest[..start]);
                expanded.push('{');
                rest = &rest[start + 2..];
                continue;
            }
            let Some(length) = closing_brace(&rest[start + 2..]) else { break };
            let end = start + 2 + length;
            let inside = self.expand(&rest[start + 2..end], depth + 1)?;
            let (name, default) = match inside.split_once(":-") {
                Some((name, default)) => (name, Some(default.to_owned())),
                None => (inside.as_str(), None),
            };
            expanded.push_str(&rest[..start]);
            match self.find(name)?.or(default) {
                Some(value) => expanded.push_str(&self.expand(&value, depth + 1)?),
                None => expanded.push_str(&rest[start..=end]),
            }
            rest = &rest[end + 1..];
        }
        Ok(expanded + rest)
    }

    fn find(&self, name: &str) -> Result<Option<String>, &'static str> {
        let (prefix, name) = name.split_once(':').unwrap_or(("", name));
        let found = match prefix.to_ascii_lowercase().as_str() {
            "env" => self.environment.variable(name),
            "sys" => self.environment.property(name),
            "date" => return self.today(name).map(Some),
            "java" => return Err(NO_JVM),
            _ => None,
        };
        let other_key = || self.entries.get(name).map(|entry| entry.value.as_str());
        let variable = || {
            let resolver = self.environment.property("propertiesImplementation");
            self.environment.variable(name).filter(|_| resolver == Some(ENVIRONMENT_RESOLVER))
        };
        Ok(found.or_else(other_key).or_else(variable).map(str::to_owned))
    }

    fn today(&self, pattern: &str) -> Result<String, &'static str> {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let mut text = String::new();
        let format = DateFormat::parse(pattern).map_err(|_| BAD_DATE)?;
        format.format(now.as_millis() as i64, &self.environment.zone(), &mut text);
        Ok(text)
    }
}

fn closing_brace(text: &str) -> Option<usize> {
    let mut nested = 0;
    for (at, _) in text.match_indices(['{', '}']) {
        match text.as_bytes()[at] {
            b'{' => nested += usize::from(text[..at].ends_with('$')),
            _ if nested == 0 => return Some(at),
            _ => nested -= 1,
        }
    }
    None
}
