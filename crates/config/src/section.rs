//! The keys under one prefix: an agent, a component, or a part of one.

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::{Diagnostic, Environment, Key, Location, Reader, Severity};

#[derive(Clone)]
pub struct Section<'a> {
    pub(crate) reader: &'a Reader<'a>,
    path: String,
}

impl<'a> Section<'a> {
    pub(crate) fn new(reader: &'a Reader<'a>, path: &str) -> Self {
        Self { reader, path: path.to_owned() }
    }

    /// Such as `a1.sinks.k1`.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// The last part of the path, such as `k1`.
    pub fn name(&self) -> &str {
        self.path.rsplit('.').next().unwrap_or_default()
    }

    pub fn environment(&self) -> &'a Environment {
        self.reader.environment
    }

    /// The agent that this section belongs to.
    pub fn agent(&self) -> Self {
        Self::new(self.reader, self.path.split('.').next().unwrap_or_default())
    }

    pub fn parent(&self) -> Self {
        Self::new(self.reader, self.path.rsplit_once('.').map_or("", |(parent, _)| parent))
    }

    pub fn sub(&self, name: &str) -> Self {
        Self::new(self.reader, &self.full_name(name))
    }

    /// Starts to read, and so to declare, one key. `help` is its line in the reference.
    pub fn key(&self, name: &str, help: &'static str) -> Key<'a> {
        Key::new(self, name, help)
    }

    /// The value of a key, without declaring it or counting it as used.
    pub fn peek(&self, name: &str) -> Option<&'a str> {
        self.reader.properties.get(&self.full_name(name)).map(|(_, entry)| entry.value.as_str())
    }

    /// As [`Self::peek`], for names separated by white space.
    pub fn peek_list(&self, name: &str) -> Vec<&'a str> {
        self.peek(name).unwrap_or_default().split_ascii_whitespace().collect()
    }

    /// The names of all the keys under this section, relative to it, for keys that users choose.
    pub fn key_names(&self) -> Vec<&'a str> {
        let prefix = self.full_name("");
        self.reader.properties.under(&prefix).map(|(key, _)| &key[prefix.len()..]).collect()
    }

    /// Keeps quiet about the keys of a component that is already known not to run.
    pub fn discard(&self) {
        for (key, _) in self.reader.properties.under(&self.full_name("")) {
            self.reader.mark_used(key);
        }
    }

    /// Changes when any key under this section does.
    pub fn fingerprint(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        for (key, entry) in self.reader.properties.under(&self.full_name("")) {
            (key, &entry.value).hash(&mut hasher);
        }
        hasher.finish()
    }

    pub fn error(&self, message: impl Into<String>, fix: impl Into<String>) {
        self.report(Severity::Error, message.into(), fix.into());
    }

    pub fn warn(&self, message: impl Into<String>, fix: impl Into<String>) {
        self.report(Severity::Warning, message.into(), fix.into());
    }

    /// Notes a deliberate difference from Flume that touches this component.
    pub fn differs(&self, message: impl Into<String>) {
        self.report(Severity::Difference, message.into(), String::new());
    }

    fn report(&self, severity: Severity, message: String, fix: String) {
        self.reader.report(Diagnostic::new(severity, self.location(), message).with_fix(fix));
    }

    pub(crate) fn full_name(&self, name: &str) -> String {
        if self.path.is_empty() { name.to_owned() } else { format!("{}.{name}", self.path) }
    }

    /// The line that stands for this section: its type, else the nearest key above it that is set.
    pub(crate) fn location(&self) -> Option<Location> {
        let properties = self.reader.properties;
        let mut path = self.path.as_str();
        loop {
            let found = properties.get(&format!("{path}.type")).or_else(|| properties.get(path));
            if let Some((_, entry)) = found {
                return Some(entry.location.clone());
            }
            path = path.rsplit_once('.')?.0;
        }
    }
}
