//! What peers send, turned into events. Nothing here touches a socket, so all of it can be fuzzed.

pub mod gathered;
mod json;
pub mod netcat;
pub mod request;
pub mod syslog;
