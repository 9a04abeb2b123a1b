//! What a Flume conf assumes of Java: regexes, date patterns, charsets and %-escapes.
//!
//! `docs/java.md` lists what is supported, what is refused and the known differences.

mod charset;
mod error;
mod escapes;
mod host;
mod lang;
mod regex;
mod time;

pub use charset::{Charset, Malformed, Undecodable};
pub use error::{MatchError, PatternError};
pub use escapes::Escapes;
pub use host::{address_text, canonical_host_name, host_address, host_name, name_of_address};
pub use lang::{hash_map_order, java_trim};
pub use regex::{Matcher, Regex, Replacement};
pub use time::{DateFormat, JodaParser, Zone};
