//! Whose fault a refused item is. Its type decides, since a 400 is not always the event's fault.

use super::Item;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Delivered,
    /// The server is busy or unwell.
    Retry,
    /// The cluster's state keeps this index from taking it, until someone mends that.
    Held,
    /// The mapping may take the document if its JSON values are text.
    Mismatched,
    Refused,
}

impl Verdict {
    /// `creates` says that an item with an id was a `create`.
    pub fn of(item: &Item, creates: bool) -> Self {
        let Some(fault) = &item.fault else { return Self::Delivered };
        let lacks_pipeline = || {
            fault.reason.starts_with("pipeline with id [")
                && fault.reason.contains("does not exist")
        };
        match (item.status, fault.kind.as_str()) {
            // A pipeline's way to refuse a document comes as a 500.
            (_, "fail_processor_exception") => Self::Refused,
            (401 | 429 | 500.., _) | (_, "security_exception") => Self::Retry,
            (409, _) if creates => Self::Delivered,
            (404, _)
            | (_, "validation_exception" | "index_closed_exception" | "cluster_block_exception") => {
                Self::Held
            }
            (400, "illegal_argument_exception") if lacks_pipeline() => Self::Held,
            (_, "invalid_index_name_exception") => Self::Refused,
            // Each version has its own names for the errors of mappings, and a second try is cheap.
            (400, _) => Self::Mismatched,
            _ => Self::Refused,
        }
    }
}
