//! One pass over a conf, which remembers what was asked for and what was wrong.
//!
//! Asking for a key declares it. So the keys that nobody asked for are the ignored ones, and the
//! declarations give both their nearest real keys and the component reference.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use crate::properties::{COMPONENT_LISTS, Entry};
use crate::{Diagnostic, Environment, Location, Properties, Section, Severity};

/// Looking for a near key costs time, and nobody reads more warnings than this.
const MOST_IGNORED_KEYS_NAMED: usize = 200;

#[derive(Clone, Debug)]
pub struct DeclaredKey {
    pub name: String,
    pub kind: String,
    /// `None` for a required key; empty for one that is simply unset.
    pub default: Option<String>,
    pub help: &'static str,
}

pub struct Reader<'a> {
    pub(crate) properties: &'a Properties,
    pub(crate) environment: &'a Environment,
    used: RefCell<BTreeSet<&'a str>>,
    /// By full name, with the order of declaration.
    declared: RefCell<BTreeMap<String, (usize, DeclaredKey)>>,
    diagnostics: RefCell<Vec<Diagnostic>>,
}

impl<'a> Reader<'a> {
    pub fn new(properties: &'a Properties, environment: &'a Environment) -> Self {
        Self {
            properties,
            environment,
            used: RefCell::default(),
            declared: RefCell::default(),
            diagnostics: RefCell::default(),
        }
    }

    /// The keys under `path`, such as `a1` or `a1.sinks.k1`.
    pub fn section(&'a self, path: &str) -> Section<'a> {
        Section::new(self, path)
    }

    pub fn report(&self, diagnostic: Diagnostic) {
        self.diagnostics.borrow_mut().push(diagnostic);
    }

    /// Everything reported so far, in file order, with a warning for each ignored key of `agent`.
    pub fn finish(&self, agent: &str) -> Vec<Diagnostic> {
        let mut diagnostics = self.diagnostics.take();
        let agents = self.properties.agents();
        let used = self.used.borrow();
        let ignored = self.properties.under("").filter(|(key, _)| !used.contains(key));
        let warnings = ignored.filter_map(|(key, entry)| self.ignored(agent, &agents, key, entry));
        diagnostics.extend(warnings.take(MOST_IGNORED_KEYS_NAMED));
        diagnostics.sort_by(|a, b| (&a.location, a.severity).cmp(&(&b.location, b.severity)));
        diagnostics.dedup();
        diagnostics
    }

    fn ignored(
        &self,
        agent: &str,
        agents: &[&str],
        key: &str,
        entry: &Entry,
    ) -> Option<Diagnostic> {
        let parts: Vec<&str> = key.splitn(4, '.').collect();
        let is_component_key = parts.len() == 4 && COMPONENT_LISTS.contains(&parts[1]);
        let unlisted_component = (is_component_key && !self.is_read(&parts[..3].join(".")))
            .then(|| (parts[..2].join("."), parts[2]));
        let (cause, fix) = if parts[0] != agent {
            if !is_component_key || agents.binary_search(&parts[0]).is_ok() {
                return None;
            }
            (
                format!("no agent is called `{}`", parts[0].escape_debug()),
                format!("start the key with `{agent}.`"),
            )
        } else if let Some((list, name)) =
            unlisted_component.or_else(|| self.unlisted_interceptor(key))
        {
            (
                format!("`{name}` is not listed in `{list}`"),
                "list it there, or remove its keys".to_owned(),
            )
        } else {
            let scope = if is_component_key { parts[..3].join(".") } else { agent.to_owned() };
            let fix = match self.nearest_key(&scope, key) {
                Some(nearest) => format!("did you mean `{nearest}`?"),
                None => "remove it".to_owned(),
            };
            ("nothing reads it".to_owned(), fix)
        };
        let message = format!("`{}` is ignored, as in Flume: {cause}", key.escape_debug());
        // A slip in the key may be all that hides that its value is a password.
        let location = Location { text: key.escape_debug().to_string(), ..entry.location.clone() };
        Some(Diagnostic::new(Severity::Warning, Some(location), message).with_fix(fix))
    }

    fn unlisted_interceptor<'k>(&self, key: &'k str) -> Option<(String, &'k str)> {
        let (source, rest) = key.split_once(".interceptors.")?;
        let (list, name) = (format!("{source}.interceptors"), rest.split_once('.')?.0);
        let is_unlisted =
            self.declared.borrow().contains_key(&list) && !self.is_read(&format!("{list}.{name}"));
        is_unlisted.then_some((list, name))
    }

    fn is_read(&self, component: &str) -> bool {
        self.declared.borrow().contains_key(&format!("{component}.type"))
            || self.declared.borrow().contains_key(&format!("{component}.sinks"))
    }

    fn nearest_key(&self, scope: &str, key: &str) -> Option<String> {
        let prefix = format!("{scope}.");
        let written = key.strip_prefix(&prefix)?;
        let declared = self.declared.borrow();
        let names =
            declared.range(prefix.clone()..).map_while(|(name, _)| name.strip_prefix(&prefix));
        nearest(written, names).map(|name| format!("{prefix}{name}"))
    }

    pub(crate) fn declare(&self, key: DeclaredKey) {
        let mut declared = self.declared.borrow_mut();
        let order = declared.len();
        declared.entry(key.name.clone()).or_insert((order, key));
    }

    pub(crate) fn declared_keys(&self) -> Vec<DeclaredKey> {
        let mut keys: Vec<_> = self.declared.borrow().values().cloned().collect();
        keys.sort_by_key(|(order, _)| *order);
        keys.into_iter().map(|(_, key)| key).collect()
    }

    /// True the first time.
    pub(crate) fn mark_used(&self, key: &'a str) -> bool {
        self.used.borrow_mut().insert(key)
    }
}

/// The candidate that `written` is most likely a slip for.
pub(crate) fn nearest<'a>(
    written: &str,
    candidates: impl Iterator<Item = &'a str>,
) -> Option<&'a str> {
    const LONGEST_NAME: usize = 200;
    if written.len() > LONGEST_NAME {
        return None;
    }
    let fold = |name: &str| name.to_lowercase().replace(['-', '_'], "");
    let last_part = |name: &str| name.rsplit('.').next().unwrap_or_default().to_owned();
    let written = fold(written);
    let scored = candidates.map(|candidate| {
        let folded = fold(candidate);
        let whole = strsim::normalized_damerau_levenshtein(&written, &folded);
        let wrong_prefix = last_part(&written) == last_part(&folded);
        (if wrong_prefix { 0.7 + whole * 0.3 } else { whole }, candidate)
    });
    let best = scored.filter(|(score, _)| *score >= 0.6).max_by(|a, b| a.0.total_cmp(&b.0));
    best.map(|(_, candidate)| candidate)
}
