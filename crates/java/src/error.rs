//! The errors of patterns and of matching.

/// A regex, replacement, date pattern or escape that cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}; {fix}")]
pub struct PatternError {
    cause: String,
    fix: &'static str,
}

impl PatternError {
    pub(crate) fn new(cause: impl Into<String>, fix: &'static str) -> Self {
        Self { cause: cause.into(), fix }
    }
}

/// A search that ran out of time or memory. It says nothing about whether the text matches.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "the regex backtracks too much on a text of {text_bytes} bytes; \
     anchor it with ^, and avoid a repeat inside a repeat such as (a+)+"
)]
pub struct MatchError {
    pub(crate) text_bytes: usize,
}
