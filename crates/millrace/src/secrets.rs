//! Values that came from a config filter. They may stand in any key, so they are taken out of text
//! where it leaves the process.

use std::cmp::Reverse;
use std::sync::Mutex;

use millrace_core::lock;

/// Hiding a value such as `1` would garble every message, and give it away by doing so.
const SHORTEST: usize = 4;

/// Longest first, since one may hold another.
static KNOWN: Mutex<Vec<String>> = Mutex::new(Vec::new());

pub fn remember(value: &str) {
    let mut known = lock(&KNOWN);
    if value.len() >= SHORTEST && !known.iter().any(|other| other == value) {
        known.push(value.to_owned());
        known.sort_by_key(|secret| Reverse(secret.len()));
    }
}

pub fn hide(text: impl ToString) -> String {
    let text = text.to_string();
    lock(&KNOWN).iter().fold(text, |text, secret| text.replace(secret, "(hidden)"))
}
