//! What of a document is compared, and what pairs it with another.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::Value;

use crate::time::{self, Window};
use crate::{Arguments, Result};

pub type Fields = serde_json::Map<String, Value>;

/// Where the sink's layouts and a plain event keep the body.
const BODIES: [&str; 3] = ["@message", "body", "message"];
/// Where they keep the `timestamp` header.
pub const ARRIVAL_TIMES: [&str; 4] =
    ["@timestamp", "timestamp", "@fields.timestamp", "headers.timestamp"];
const METADATA: [&str; 3] = ["_index", "_type", "_id"];

pub struct Rules {
    keys: Vec<String>,
    ignored: Vec<String>,
    included: Vec<String>,
    pub time_field: Option<String>,
    pub window: Option<Window>,
}

impl Rules {
    pub fn new(arguments: &Arguments) -> Result<Self> {
        let trimmed = |names: &[String]| names.iter().map(|name| name.trim().to_owned()).collect();
        Ok(Self {
            keys: trimmed(&arguments.key),
            ignored: trimmed(&arguments.ignore),
            included: trimmed(&arguments.include),
            time_field: arguments.time_field.clone(),
            window: Window::new(arguments.from, arguments.to, arguments.slack)?,
        })
    }

    /// The source of a search hit, with the metadata that is asked for, or else `found` itself.
    pub fn unwrap_hit(&self, mut found: Fields) -> Fields {
        let Some(Value::Object(source)) = found.get_mut("_source") else { return found };
        let mut source = std::mem::take(source);
        let is_wanted =
            |name: &&str| self.included.iter().chain(&self.keys).any(|wanted| wanted == name);
        source.extend(
            METADATA.into_iter().filter(is_wanted).filter_map(|name| found.remove_entry(name)),
        );
        source
    }

    pub fn time(&self, document: &Fields) -> Option<i64> {
        let time = |path: &str| time::of_value(find(document, path)?);
        match &self.time_field {
            Some(path) => time(path),
            None => ARRIVAL_TIMES.into_iter().find_map(time),
        }
    }

    /// The hash of the fields that pair documents, if the document has any.
    pub fn key(&self, document: &Fields) -> Option<u64> {
        if self.keys.is_empty() {
            return BODIES.iter().find_map(|name| document.get(*name)).map(hash);
        }
        let values: Vec<_> = self.keys.iter().map(|path| find(document, path)).collect();
        values.iter().any(Option::is_some).then(|| hash(values))
    }

    /// Removes what is not compared, and adds the names of those fields to `left_out`.
    pub fn prune(&self, document: &mut Fields, left_out: &mut BTreeSet<String>) {
        // These cost nothing, unless another crate turns on `serde_json/preserve_order`.
        document.sort_keys();
        document.values_mut().for_each(Value::sort_all_objects);
        self.prune_under(&mut String::new(), document, left_out);
    }

    fn prune_under(&self, path: &mut String, fields: &mut Fields, left_out: &mut BTreeSet<String>) {
        const MOST_NAMED: usize = 50;
        let parent = path.len();
        fields.retain(|name, value| {
            path.truncate(parent);
            path.push_str(name);
            if self.leaves_out(path) {
                if left_out.len() < MOST_NAMED && !left_out.contains(path) {
                    left_out.insert(path.clone());
                }
                return false;
            }
            let Value::Object(inner) = value else { return true };
            path.push('.');
            self.prune_under(path, inner, left_out);
            // An object that held only such fields must equal one that was never there.
            !inner.is_empty()
        });
    }

    fn leaves_out(&self, path: &str) -> bool {
        let any_fits = |patterns: &[String]| patterns.iter().any(|pattern| fits(pattern, path));
        any_fits(&self.ignored) || (ARRIVAL_TIMES.contains(&path) && !any_fits(&self.included))
    }
}

/// The same in every run, and so are the samples, which come in its order.
pub fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// A dot in a path may lead into an object or be part of a name.
fn find<'a>(fields: &'a Fields, path: &str) -> Option<&'a Value> {
    fields.get(path).or_else(|| {
        path.match_indices('.')
            .find_map(|(dot, _)| find(fields.get(&path[..dot])?.as_object()?, &path[dot + 1..]))
    })
}

/// `*` stands for any text.
fn fits(pattern: &str, path: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == path };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = path.strip_prefix(start).and_then(|inner| inner.strip_suffix(end));
    let unread = |inner| {
        middle.split('*').try_fold(inner, |unread: &str, part| Some(unread.split_once(part)?.1))
    };
    inner.and_then(unread).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_stands_for_any_text() {
        for pattern in ["@fields.host", "*", "*.host", "@fields.*", "*fi*ds*t", "@fields.host*"] {
            assert!(fits(pattern, "@fields.host"), "{pattern}");
        }
        for pattern in ["host", "@fields", "*.hos", "*ds*fi*", "@fields.host*host"] {
            assert!(!fits(pattern, "@fields.host"), "{pattern}");
        }
    }
}
