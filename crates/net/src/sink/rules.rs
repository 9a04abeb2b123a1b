//! What each status means: whether the event is sent again, and whether the sink pauses.

use std::collections::BTreeMap;

use hyper::StatusCode;
use millrace_config::Section;

#[derive(Clone)]
pub(super) struct Rules {
    pub(super) rollback: Rule,
    pub(super) backoff: Rule,
}

#[derive(Clone)]
pub(super) struct Rule {
    default: bool,
    /// By a status such as `404`, or a group such as `4XX`.
    exceptions: BTreeMap<String, bool>,
}

impl Rules {
    pub(super) fn configure(sink: &Section<'_>) -> Self {
        let rollback =
            sink.key("defaultRollback", "An event is sent again after a status other than 2XX.");
        let backoff = sink.key("defaultBackoff", "The sink pauses after a status other than 2XX.");
        let (rollback, backoff) = (rollback.flag(true), backoff.flag(true));
        let rules = Self {
            rollback: Rule { default: rollback, exceptions: exceptions(&sink.sub("rollback")) },
            backoff: Rule { default: backoff, exceptions: exceptions(&sink.sub("backoff")) },
        };
        if rollback && !rules.rollback.exceptions.contains_key("2XX") {
            sink.differs("a 2XX status that has no `rollback` rule means delivered; Flume sends the event again for ever");
        }
        let help = "Every event that leaves the channel is counted as drained.";
        sink.key("defaultIncrementMetrics", help).no_effect();
        let counting = sink.sub("incrementMetrics");
        counting.key_names().into_iter().for_each(|name| counting.key(name, help).no_effect());
        rules
    }
}

fn exceptions(section: &Section<'_>) -> BTreeMap<String, bool> {
    let read = |name: &str| {
        let key = section.key(name, "The rule for this status.");
        if !matches!(
            name.as_bytes(),
            [b'1'..=b'9', b'X', b'X'] | [b'1'..=b'9', b'0'..=b'9', b'0'..=b'9']
        ) {
            key.warn(
                format!("`{}` applies to no status, as in Flume", key.name()),
                "end it in a status such as `404`, or a group such as `4XX`",
            );
        }
        (name.to_owned(), key.flag(false))
    };
    section.key_names().into_iter().map(read).collect()
}

impl Rule {
    pub(super) fn holds_for(&self, status: StatusCode) -> bool {
        let code = status.as_str();
        let is_its_group = |name: &str| name.strip_suffix("XX") == Some(&code[..1]);
        let by_group =
            || self.exceptions.iter().find(|(name, _)| is_its_group(name)).map(|(_, value)| value);
        self.exceptions
            .get(code)
            .or_else(by_group)
            .copied()
            .unwrap_or(self.default && !status.is_success())
    }
}
