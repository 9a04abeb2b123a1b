//! What is wrong with a conf, where, and how to mend it.

use std::fmt;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use serde::Serialize;

/// Keys that hold one of these words have their values hidden wherever a line is shown.
const SECRET_WORDS: [&str; 12] = [
    "pass",
    "pwd",
    "secret",
    "token",
    "credential",
    "jaas",
    "apikey",
    "auth",
    "command",
    "accesskey",
    "privatekey",
    "keystorekey",
];
const HIDDEN: &str = "(hidden)";
const LONGEST_SHOWN_LINE: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The agent does not start.
    Error,
    Warning,
    /// A deliberate difference from Flume that touches this conf.
    Difference,
}

/// A line of a conf file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Location {
    #[serde(serialize_with = "as_text")]
    pub file: Arc<str>,
    pub line: usize,
    /// The line as written, without secrets. Lookups are not resolved in it.
    pub text: String,
}

fn as_text<S: serde::Serializer>(text: &str, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(text)
}

impl Location {
    pub(crate) fn new(file: &Arc<str>, line: usize, key: &str, written: &str) -> Self {
        let text = if is_secret(key) {
            format!("{key} = {HIDDEN}")
        } else if is_address(key, written) {
            without_accounts(key, written)
        } else {
            written.trim_end().to_owned()
        };
        let text = text.chars().take(LONGEST_SHOWN_LINE).collect();
        Self { file: Arc::clone(file), line, text }
    }
}

pub(crate) fn is_secret(key: &str) -> bool {
    let letters: String = key.chars().filter(char::is_ascii_alphabetic).collect();
    let letters = letters.to_ascii_lowercase();
    SECRET_WORDS.iter().any(|word| letters.contains(word))
}

fn is_address(key: &str, written: &str) -> bool {
    written.contains("://") || key.to_ascii_lowercase().contains("host")
}

/// An address may carry `user:password@` before its host and a token in its query.
fn without_accounts(key: &str, written: &str) -> String {
    let shown = match written.rfind('@') {
        Some(at) => format!("{key} = {HIDDEN}{}", &written[at..]),
        None => written.to_owned(),
    };
    match shown.split_once('?') {
        Some((address, _)) => format!("{address}?{HIDDEN}"),
        None => shown,
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Diagnostic {
    pub severity: Severity,
    pub location: Option<Location>,
    pub message: String,
    pub fix: Option<String>,
    /// The class that Millrace does not have, if that is the problem.
    pub class: Option<String>,
}

impl Diagnostic {
    pub fn new(severity: Severity, location: Option<Location>, message: impl Into<String>) -> Self {
        Self { severity, location, message: message.into(), fix: None, class: None }
    }

    pub fn error(location: Option<Location>, message: impl Into<String>) -> Self {
        Self::new(Severity::Error, location, message)
    }

    #[must_use]
    pub fn with_fix(mut self, fix: impl Into<String>) -> Self {
        self.fix = Some(fix.into()).filter(|fix| !fix.is_empty());
        self
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// One line, for a log.
    pub fn brief(&self) -> String {
        let place = self.location.as_ref().map(|at| format!("{}:{}: ", at.file, at.line));
        let fix = self.fix.as_ref().map(|fix| format!("; {fix}"));
        format!("{}{}{}", place.unwrap_or_default(), self.message, fix.unwrap_or_default())
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
            Severity::Difference => Level::NOTE.with_name("differs from Flume"),
        };
        let mut group = Group::with_title(level.primary_title(&self.message));
        match &self.location {
            Some(at) if at.text.is_empty() => {
                group = group.element(Origin::path(&*at.file).line(at.line));
            }
            Some(at) => {
                let whole_line = AnnotationKind::Primary.span(0..at.text.len());
                let snippet = Snippet::source(&at.text).path(&*at.file).line_start(at.line);
                group = group.element(snippet.annotation(whole_line));
            }
            None => {}
        }
        if let Some(fix) = &self.fix {
            group = group.element(Level::HELP.message(fix));
        }
        formatter.write_str(&Renderer::plain().render(&[group]))
    }
}
