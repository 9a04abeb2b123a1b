//! The framing keys that several sources share.

use millrace_config::{Key, Section};

use super::{Boundary, DEFAULT_LIMIT_BYTES};

/// Confs write `Integer.MAX_VALUE` for no limit, and a batch cannot hold that.
const LARGEST_LIMIT: i64 = 64 << 20;

pub fn limit(key: &Key<'_>) -> Option<usize> {
    let limit = key.optional_number(1)?;
    if limit > LARGEST_LIMIT {
        key.differs(format!("an event is split at {LARGEST_LIMIT} characters at the latest"));
    }
    Some(limit.min(LARGEST_LIMIT) as usize)
}

/// For the sources that have no limit in Flume.
pub(crate) fn most_bytes(section: &Section<'_>) -> usize {
    let key = section
        .key("maxEventBytes", "A longer line or record is shipped in pieces. At most 64 MiB.");
    if !key.is_set() {
        section.differs("an event over 1 MiB is shipped in pieces; `maxEventBytes` raises that");
    }
    key.positive(DEFAULT_LIMIT_BYTES).min(LARGEST_LIMIT as usize)
}

/// An empty `default` means that records are off unless the key is set.
pub(crate) fn start_regex(section: &Section<'_>, default: &str) -> Option<Boundary> {
    let key = section.key("lineStartRegex", "A line in which this is found begins a new record.");
    key.regex(default).map(Boundary::StartRegex)
}

pub(crate) fn joiner(section: &Section<'_>) -> String {
    section
        .key("lineJoiner", r"Goes between the lines of a record; `\n` keeps the breaks.")
        .text_or("")
        .replace(r"\n", "\n")
}
