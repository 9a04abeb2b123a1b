//! File names, as the sources that read folders match and report them.

use std::cell::RefCell;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use millrace_config::Section;
use millrace_java::{Matcher, Regex};

pub(super) struct NamePattern(RefCell<Matcher>);

impl NamePattern {
    pub fn new(regex: &Regex) -> Self {
        Self(RefCell::new(regex.matcher()))
    }

    pub fn matches(&self, name: &OsStr) -> bool {
        self.0.borrow_mut().is_match(&name.to_string_lossy()).unwrap_or_else(|error| {
            tracing::warn!("a pattern cannot be matched against the file name {name:?}: {error}");
            false
        })
    }
}

/// As Java's `getAbsolutePath`: `.` and `..` stay, and doubled slashes go.
pub(super) fn absolute(path: &Path) -> PathBuf {
    let whole = std::env::current_dir().unwrap_or_default().join(path);
    let text = whole.to_string_lossy();
    let parts: Vec<&str> = text.split('/').filter(|part| !part.is_empty()).collect();
    format!("/{}", parts.join("/")).into()
}

/// The name of a header that the key `switch` turns on.
pub(super) fn header_name(
    section: &Section<'_>,
    switch: &str,
    name_key: &str,
    default: &str,
    help: &'static str,
) -> Option<Arc<str>> {
    let is_wanted = section.key(switch, help).flag(false);
    let name = section.key(name_key, "The name of that header.").text_or(default);
    is_wanted.then(|| name.into())
}
