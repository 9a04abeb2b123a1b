//! Avro's container files and schemas.
//!
//! Events carry records in their encoded form, so nothing here builds a value: a schema is only
//! used to find where a record ends.

pub mod binary;
mod codec;
mod container;
mod schema;
#[cfg(test)]
mod tests;
mod walk;

pub use codec::Codec;
pub use container::{Block, Container, LARGEST_BLOCK_BYTES, MOST_RECORDS_IN_A_BLOCK};
pub use schema::Schema;

/// It never quotes a record.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// More bytes could mend it.
    #[error("it ends in the middle of a value")]
    CutShort,
    #[error("{0}")]
    Invalid(String),
}

pub type Result<T> = std::result::Result<T, Error>;

fn invalid(cause: impl ToString) -> Error {
    Error::Invalid(cause.to_string())
}
