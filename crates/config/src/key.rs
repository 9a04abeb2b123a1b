//! Typed getters for one key. Each declares the key and reports a bad value on its line.
//!
//! A getter that has reported an error returns its default or `None`; the plan is then thrown away.

use std::fmt::{self, Display};
use std::path::PathBuf;
use std::time::Duration;

use millrace_java::{Charset, Regex};

use crate::properties::Entry;
use crate::{DeclaredKey, Diagnostic, Location, Section, Severity};

/// A value that must never reach a log, a metric or an error.
#[derive(Clone)]
pub struct Secret(String);

impl Secret {
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("(hidden)")
    }
}

pub struct Key<'a> {
    section: Section<'a>,
    name: String,
    help: &'static str,
    entry: Option<(&'a str, &'a Entry)>,
    required: bool,
    lenient: bool,
}

impl<'a> Key<'a> {
    pub(crate) fn new(section: &Section<'a>, name: &str, help: &'static str) -> Self {
        let name = section.full_name(name);
        let entry = section.reader.properties.get(&name);
        Self { section: section.clone(), name, help, entry, required: false, lenient: false }
    }

    /// Falls back on another spelling of this key. Name it in the help.
    #[must_use]
    pub fn also(mut self, name: &str) -> Self {
        let other = self.section.reader.properties.get(&self.section.full_name(name));
        self.entry = self.entry.or(other);
        self
    }

    /// Makes it an error to leave the key out.
    #[must_use]
    pub fn required(mut self) -> Self {
        self.required = true;
        self
    }

    /// Makes a bad value a warning, for the keys where Flume falls back on the default.
    #[must_use]
    pub fn lenient(mut self) -> Self {
        self.lenient = true;
        self
    }

    pub fn is_set(&self) -> bool {
        self.entry.is_some()
    }

    /// The getter under all the others. `default` is parsed too, unless it is empty.
    /// The cause that `parse` gives is shown, so it must not quote a value that may be secret.
    pub fn parsed<T, E: Display>(
        &self,
        kind: &str,
        default: &str,
        parse: impl Fn(&str) -> Result<T, E>,
    ) -> Option<T> {
        let fallback =
            || Some(default).filter(|text| !text.is_empty()).and_then(|text| parse(text).ok());
        let Some(text) = self.read(kind, default) else { return fallback() };
        parse(text).map_err(|cause| self.refuse(kind, default, &cause)).ok().or_else(fallback)
    }

    pub fn text(&self) -> Option<&'a str> {
        self.read("text", "")
    }

    pub fn text_or(&self, default: &str) -> String {
        self.read("text", default).unwrap_or(default).to_owned()
    }

    pub fn secret(&self) -> Option<Secret> {
        self.read("secret", "").map(Secret::new)
    }

    pub fn path(&self) -> Option<PathBuf> {
        self.read("path", "").map(PathBuf::from)
    }

    /// A path whose default is under the user's home folder.
    pub fn path_or_home(&self, default: &str) -> PathBuf {
        match self.read("path", &format!("~/{default}")) {
            Some(path) => path.into(),
            None => self.section.environment().home().join(default),
        }
    }

    /// Names separated by white space.
    pub fn list(&self) -> Vec<&'a str> {
        self.read("list", "").unwrap_or_default().split_ascii_whitespace().collect()
    }

    /// A list of the names of components.
    pub fn names(&self) -> Vec<&'a str> {
        let names = self.list();
        let mut characters = names.iter().flat_map(|name| name.chars());
        if let Some(odd) = characters.find(|odd| matches!(odd, ',' | ';') || odd.is_whitespace()) {
            let message =
                format!("{odd:?} in `{}` is read as part of a name, as in Flume", self.name());
            self.warn(message, "separate the names with plain spaces");
        }
        names
    }

    /// As in Java, anything but `true` is false.
    pub fn flag(&self, default: bool) -> bool {
        let Some(text) = self.read("boolean", &default.to_string()) else { return default };
        let value = text.eq_ignore_ascii_case("true");
        if !value && !text.eq_ignore_ascii_case("false") {
            self.warn(
                format!("`{}` is read as false, as in Flume", self.name()),
                "write `true` or `false`",
            );
        }
        value
    }

    pub fn optional_number(&self, least: i64) -> Option<i64> {
        self.parsed("number", "", |text| parse_number(text, least))
    }

    pub fn integer(&self, default: i64) -> i64 {
        self.number_from(i64::MIN, default)
    }

    /// Zero or more.
    pub fn number(&self, default: u64) -> u64 {
        self.number_from(0, default as i64) as u64
    }

    /// One or more.
    pub fn positive(&self, default: usize) -> usize {
        self.number_from(1, default as i64) as usize
    }

    pub fn millis(&self, default: u32) -> Duration {
        Duration::from_millis(self.time_span("milliseconds", default))
    }

    pub fn seconds(&self, default: u32) -> Duration {
        Duration::from_secs(self.time_span("seconds", default))
    }

    /// One of `options`, in any case. The first is the default.
    pub fn choice<T: Copy>(&self, options: &[(&str, T)]) -> T {
        let names: Vec<&str> = options.iter().map(|(name, _)| *name).collect();
        let parse = |text: &str| {
            let found = options.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
            found.map(|(_, value)| *value).ok_or("it is not one of the choices")
        };
        self.parsed(&names.join(" or "), names[0], parse).unwrap_or(options[0].1)
    }

    pub fn charset(&self) -> Charset {
        let parse =
            |name: &str| Charset::for_name(name).ok_or("Millrace knows no charset of that name");
        self.parsed("charset", "UTF-8", parse).unwrap_or(Charset::UTF_8)
    }

    /// A Java regex that is searched for. An empty `default` means none.
    pub fn regex(&self, default: &str) -> Option<Regex> {
        self.warn_of_swallowed_escape();
        self.parsed("regex", default, Regex::new)
    }

    /// A Java regex that must match a whole text.
    pub fn whole_regex(&self, default: &str) -> Option<Regex> {
        self.warn_of_swallowed_escape();
        self.parsed("regex", default, Regex::whole)
    }

    /// Accepts a key that Flume reads and Millrace has no use for. The help says why.
    pub fn no_effect(&self) {
        self.read("no effect", "");
    }

    pub fn warn_of_swallowed_escape(&self) {
        if let Some(escaped) = self.entry.and_then(|(_, entry)| entry.swallowed_escape) {
            self.warn(
                format!("`\\{escaped}` in `{}` means a plain `{escaped}`, as in Flume: a conf file swallows a single backslash", self.name()),
                format!("write `\\\\{escaped}`, and double the other backslashes too"),
            );
        }
    }

    /// The full name, in the spelling that the conf uses.
    pub fn name(&self) -> &str {
        self.entry.map_or(&self.name, |(name, _)| name)
    }

    pub fn error(&self, message: impl Into<String>, fix: impl Into<String>) {
        self.report(Diagnostic::error(self.location(), message).with_fix(fix));
    }

    pub fn warn(&self, message: impl Into<String>, fix: impl Into<String>) {
        self.report(Diagnostic::new(Severity::Warning, self.location(), message).with_fix(fix));
    }

    /// Notes a deliberate difference from Flume that touches this key.
    pub fn differs(&self, message: impl Into<String>) {
        self.report(Diagnostic::new(Severity::Difference, self.location(), message));
    }

    pub(crate) fn report(&self, diagnostic: Diagnostic) {
        if !self.entry.is_some_and(|(_, entry)| entry.is_unknown) {
            self.section.reader.report(diagnostic);
        }
    }

    pub(crate) fn is_required(&self) -> bool {
        self.required
    }

    pub(crate) fn section(&self) -> &Section<'a> {
        &self.section
    }

    pub(crate) fn location(&self) -> Option<Location> {
        self.entry.map(|(_, entry)| entry.location.clone()).or_else(|| self.section.location())
    }

    pub(crate) fn read(&self, kind: &str, default: &str) -> Option<&'a str> {
        let default = (!self.required).then(|| default.to_owned());
        let declared = DeclaredKey {
            name: self.name.clone(),
            kind: kind.to_owned(),
            default,
            help: self.help,
        };
        self.section.reader.declare(declared);
        let Some((name, entry)) = self.entry else {
            if self.required {
                self.error(format!("`{}` is missing", self.name), format!("add it. {}", self.help));
            }
            return None;
        };
        let first_use = self.section.reader.mark_used(name);
        if let Some((cause, fix)) = &entry.unusable {
            self.error(format!("`{name}` cannot be used: {cause}"), fix);
            return None;
        }
        if first_use {
            self.warn_of_slips(kind, &entry.value);
        }
        Some(&entry.value)
    }

    fn warn_of_slips(&self, kind: &str, value: &str) {
        // A shell has its own comments and variables.
        if kind == "secret" || self.name.ends_with(".command") {
            return;
        }
        if value.contains(" #") || value.contains("\t#") {
            let message =
                format!("`#` starts no comment after a value, so it is part of `{}`", self.name());
            self.warn(message, "move the comment to a line of its own");
        }
        if value.contains("${") && kind != "regex" && !self.name.ends_with(".replaceString") {
            let message = format!(
                "a `${{…}}` lookup in `{}` found nothing, and stays as written",
                self.name()
            );
            self.warn(
                message,
                "write `${env:NAME}` or `${sys:NAME}`, and set that variable or -D property",
            );
        }
    }

    fn refuse(&self, kind: &str, default: &str, cause: &dyn Display) {
        let message = format!("`{}` is not valid: {cause}", self.name());
        if self.lenient {
            self.warn(
                format!("{message}. The default, {default}, is used, as in Flume"),
                format!("expected: {kind}"),
            );
        } else {
            self.error(message, format!("expected: {kind}. {}", self.help));
        }
    }

    fn number_from(&self, least: i64, default: i64) -> i64 {
        self.parsed("number", &default.to_string(), |text| parse_number(text, least))
            .unwrap_or(default)
    }

    /// Clamped, so that adding it to a clock cannot overflow.
    fn time_span(&self, unit: &str, default: u32) -> u64 {
        let value = self.parsed(unit, &default.to_string(), |text| parse_number(text, 0));
        value.unwrap_or(default.into()).min(u32::MAX.into()) as u64
    }
}

fn parse_number(text: &str, least: i64) -> Result<i64, String> {
    match text.parse() {
        Ok(number) if number >= least => Ok(number),
        Ok(_) => Err(format!("it must be at least {least}")),
        Err(_) => Err("it is not a whole number".to_owned()),
    }
}
