//! The characters of a pattern, with `\Q...\E` and comments dealt with.

use super::Parser;
use crate::PatternError;
use crate::regex::tree::LINE_TERMINATORS;

pub(super) struct Cursor {
    /// Each with its position in the pattern as written, counted from 1.
    chars: Vec<(char, usize)>,
    pub at: usize,
}

impl Cursor {
    /// Rewrites quoted text as escapes, since Java allows it anywhere, even within a class.
    pub fn new(pattern: &str) -> Self {
        let mut chars = Vec::new();
        let mut input = pattern.chars().zip(1..).peekable();
        let mut quoted = false;
        while let Some((c, position)) = input.next() {
            let toggle = if quoted { 'E' } else { 'Q' };
            if c == '\\' && input.next_if(|(next, _)| *next == toggle).is_some() {
                quoted = !quoted;
            } else if quoted && c.is_ascii() && !c.is_ascii_alphabetic() {
                chars.extend(format!("\\x{:02x}", u32::from(c)).chars().map(|c| (c, position)));
            } else {
                chars.push((c, position));
                if c == '\\' {
                    chars.extend(input.next());
                }
            }
        }
        Self { chars, at: 0 }
    }

    /// Looks ahead without skipping comments.
    pub fn ahead(&self, distance: usize) -> Option<char> {
        self.chars.get(self.at + distance).map(|(c, _)| *c)
    }

    /// Takes a character without skipping comments.
    pub fn take(&mut self) -> Option<char> {
        self.ahead(0).inspect(|_| self.at += 1)
    }
}

impl Parser {
    pub(super) fn peek(&mut self) -> Option<char> {
        let mut in_comment = false;
        loop {
            let c = self.cursor.ahead(0)?;
            let ends_line = c == '\n' || (!self.flags.unix_lines && LINE_TERMINATORS.contains(&c));
            in_comment = (in_comment || c == '#') && !ends_line;
            if !self.flags.comments || !(in_comment || matches!(c, '\t'..='\r' | ' ')) {
                return Some(c);
            }
            self.cursor.at += 1;
        }
    }

    pub(super) fn next_if(&mut self, wanted: impl Fn(char) -> bool) -> Option<char> {
        self.peek().filter(|c| wanted(*c)).inspect(|_| self.cursor.at += 1)
    }

    pub(super) fn next(&mut self) -> Option<char> {
        self.next_if(|_| true)
    }

    pub(super) fn eat(&mut self, wanted: char) -> bool {
        self.next_if(|c| c == wanted).is_some()
    }

    /// Reads from one to `most` digits. The value saturates.
    pub(super) fn number(&mut self, radix: u32, most: usize) -> Option<u32> {
        std::iter::from_fn(|| self.next_if(|c| c.is_digit(radix))?.to_digit(radix))
            .take(most)
            .reduce(|value, digit| value.saturating_mul(radix).saturating_add(digit))
    }

    pub(super) fn error(&self, cause: impl std::fmt::Display, fix: &'static str) -> PatternError {
        let position =
            self.cursor.chars[..self.cursor.at].last().map_or(1, |(_, position)| *position);
        PatternError::new(format!("{cause}, near character {position} of the regex"), fix)
    }
}
