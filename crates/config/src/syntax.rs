//! The syntax of `java.util.Properties`.
//!
//! `java-properties` splits and unescapes. It is given one logical line at a time, because it fails
//! on a backslash in a comment and on a surrogate pair, and loses a last line that ends in `\`.

use java_properties::{LineContent, PropertiesIter};

const BLANKS: [char; 3] = [' ', '\t', '\u{c}'];

/// The lines that are not comments, each joined with its continuations, with their numbers.
pub(crate) fn logical_lines(text: &str) -> Vec<(usize, String)> {
    let mut lines = Vec::new();
    let mut open: Option<(usize, String)> = None;
    for (index, line) in text.replace("\r\n", "\n").split(['\n', '\r']).enumerate() {
        let line = line.trim_start_matches(BLANKS);
        if open.is_none() && (line.is_empty() || line.starts_with(['#', '!'])) {
            continue;
        }
        let (number, mut joined) = open.take().unwrap_or((index + 1, String::new()));
        joined.push_str(line);
        let backslashes = line.len() - line.trim_end_matches('\\').len();
        if backslashes % 2 == 1 {
            joined.pop();
            open = Some((number, joined)).filter(|(_, joined)| !joined.is_empty());
        } else {
            lines.push((number, joined));
        }
    }
    lines.extend(open);
    lines
}

/// The key and value of a logical line, or `None` if it holds a malformed `\u` escape.
pub(crate) fn key_and_value(line: &str) -> Option<(String, String)> {
    let line = join_surrogates(line);
    let mut parsed = PropertiesIter::new_with_encoding(line.as_bytes(), encoding_rs::UTF_8);
    match parsed.next().transpose().ok()?.map(java_properties::Line::consume_content) {
        Some(LineContent::KVPair(key, value)) => Some((key, value)),
        _ => Some(Default::default()),
    }
}

fn join_surrogates(line: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut joined = String::with_capacity(line.len());
    let mut rest = line;
    while let Some(at) = rest.find('\\') {
        joined.push_str(&rest[..at]);
        rest = &rest[at..];
        let pair = unit(rest).zip(rest.get(6..).and_then(unit));
        let decoded = pair.and_then(|(high, low)| char::decode_utf16([high, low]).next()?.ok());
        if let Some(character) = decoded.filter(|character| character.len_utf16() == 2) {
            joined.push(character);
            rest = &rest[12..];
        } else {
            let escape_length = if rest.starts_with("\\\\") { 2 } else { 1 };
            joined.push_str(&rest[..escape_length]);
            rest = &rest[escape_length..];
        }
    }
    joined + rest
}

/// The first escape in a line that the properties syntax swallows, such as `\d`.
pub(crate) fn swallowed_escape(line: &str) -> Option<char> {
    let mut characters = line.chars();
    while characters.any(|character| character == '\\') {
        let escaped = characters.next()?;
        if escaped.is_ascii_alphanumeric() && !"tnfru".contains(escaped)
            || "[](){}.*+?^$|".contains(escaped)
        {
            return Some(escaped);
        }
    }
    None
}
