//! What peers send, turned into events. Nothing here touches a socket, so all of it can be fuzzed.

mod json;
pub mod netcat;
pub mod request;
pub mod syslog;
