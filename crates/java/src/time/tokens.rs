//! What both dialects of date pattern share: runs of a letter, and quoted text.

use crate::PatternError;

const MAX_PATTERN_BYTES: usize = 1024;

#[derive(Clone, Debug)]
pub(super) enum Token {
    Letter { letter: char, count: usize },
    Text(String),
}

pub(super) struct Tokens {
    pub list: Vec<Token>,
    pub quote_left_open: bool,
}

pub(super) fn tokenize(pattern: &str) -> Result<Tokens, PatternError> {
    if pattern.len() > MAX_PATTERN_BYTES {
        return Err(PatternError::new(
            format!("the date pattern is longer than {MAX_PATTERN_BYTES} bytes"),
            "shorten it",
        ));
    }
    let mut list = Vec::new();
    let mut quoted = false;
    let mut chars = pattern.chars().peekable();
    while let Some(c) = chars.next() {
        if c.is_ascii_alphabetic() && !quoted {
            let count = 1 + std::iter::from_fn(|| chars.next_if_eq(&c)).count();
            list.push(Token::Letter { letter: c, count });
        } else if c == '\'' && chars.next_if_eq(&c).is_none() {
            quoted = !quoted;
        } else if let Some(Token::Text(text)) = list.last_mut() {
            text.push(c);
        } else {
            list.push(Token::Text(c.into()));
        }
    }
    Ok(Tokens { list, quote_left_open: quoted })
}

pub(super) fn unknown_letter(letter: char) -> PatternError {
    PatternError::new(
        format!("`{letter}` is not a letter of date patterns"),
        "put text in single quotes, as in yyyy-MM-dd'T'HH:mm:ss",
    )
}
