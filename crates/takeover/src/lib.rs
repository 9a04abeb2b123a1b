//! Readers for the state that Apache Flume 1.6 to 1.11 leaves on disk.
//!
//! - Nothing here writes to a file, so a return to Flume stays possible.
//! - Any input gives a result or an error, never a panic.
//! - Where the state is ambiguous, events are repeated rather than lost.

mod error;
pub mod file_channel;
pub mod spool_tracker;
pub mod taildir;

pub use error::Error;
