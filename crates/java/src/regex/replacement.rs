//! The replacement text of `Matcher.replaceAll`.

use super::Regex;
use crate::PatternError;

/// Text in which `$1` and `${name}` stand for groups, and a backslash quotes the next character.
#[derive(Clone, Debug)]
pub struct Replacement {
    pub(super) parts: Vec<Part>,
}

#[derive(Clone, Debug)]
pub(super) enum Part {
    Text(String),
    Group(usize),
}

const QUOTE_DOLLAR: &str = r"for a dollar sign write \$ (\\$ in a conf file)";

impl Replacement {
    /// Reports now what Java reports at the first match.
    pub fn parse(text: &str, regex: &Regex) -> Result<Replacement, PatternError> {
        let mut parts = Vec::new();
        let mut chars = text.chars();
        while let Some(mut c) = chars.next() {
            if c == '$' {
                let (group, rest) = group_reference(chars.as_str(), regex)?;
                parts.push(Part::Group(group));
                chars = rest.chars();
                continue;
            }
            if c == '\\' {
                c = chars.next().ok_or_else(|| {
                    PatternError::new(
                        "the replacement ends in a backslash",
                        "for a backslash write two (four in a conf file)",
                    )
                })?;
            }
            match parts.last_mut() {
                Some(Part::Text(text)) => text.push(c),
                _ => parts.push(Part::Text(c.into())),
            }
        }
        Ok(Replacement { parts })
    }
}

/// The group that `text`, which follows a `$`, starts by naming, and the rest of `text`.
fn group_reference<'t>(text: &'t str, regex: &Regex) -> Result<(usize, &'t str), PatternError> {
    if let Some((name, rest)) = text.strip_prefix('{').and_then(|text| text.split_once('}')) {
        let unknown =
            || PatternError::new(format!("the regex has no group named `{name}`"), QUOTE_DOLLAR);
        return Ok((regex.group_named(name).ok_or_else(unknown)?, rest));
    }
    // Digits count only while they name a group, so with one group `$10` is `$1` and a zero.
    let mut found = None;
    for (index, digit) in text.bytes().take_while(u8::is_ascii_digit).enumerate() {
        let group = found.map_or(0, |(group, _)| group * 10) + usize::from(digit - b'0');
        if group > regex.group_count() {
            break;
        }
        found = Some((group, &text[index + 1..]));
    }
    found.ok_or_else(|| {
        PatternError::new(
            format!(
                "a `$` in the replacement names no group of the regex, which has {}",
                regex.group_count()
            ),
            QUOTE_DOLLAR,
        )
    })
}
