//! Character classes in brackets, with Java's nesting and intersection.

use super::escape::Escape;
use super::{ESCAPE_IT, Parsed, Parser};
use crate::regex::tree::{Class, class_of, complement};

impl Parser {
    /// Reads what follows a `[`.
    pub(super) fn class(&mut self) -> Parsed<Class> {
        let negated = self.cursor.ahead(0) == Some('^');
        self.cursor.at += usize::from(negated);
        let mut class = self.operand(true)?;
        while !self.eat(']') {
            class = match (class, self.operand(false)?) {
                (Some(mut left), Some(right)) => {
                    left.intersect(&right);
                    Some(left)
                }
                (left, right) => left.or(right),
            };
        }
        let class =
            class.ok_or_else(|| self.error("a class has nothing around its `&&`", ESCAPE_IT))?;
        Ok(if negated { complement(class) } else { class })
    }

    /// The union of members up to the closing `]`, which stays, or an `&&`, which is taken.
    fn operand(&mut self, opens_class: bool) -> Parsed<Option<Class>> {
        let mut members = Vec::new();
        loop {
            members.push(match self.peek() {
                None => return Err(self.error("a `[` is not closed", ESCAPE_IT)),
                Some(']') if !(opens_class && members.is_empty()) => break,
                Some('&') if self.cursor.ahead(1) == Some('&') => {
                    self.cursor.at += 2;
                    break;
                }
                Some('[') => {
                    self.next();
                    self.nested(Self::class)?
                }
                Some(_) => self.member()?,
            });
        }
        Ok((!members.is_empty()).then(|| Class::new(members.iter().flat_map(Class::iter).copied())))
    }

    fn member(&mut self) -> Parsed<Class> {
        let first = match self.element(false)? {
            Escape::CodePoint(code) => code,
            Escape::Class(class) => return Ok(class),
            Escape::Other(_) => {
                return Err(
                    self.error("this escape cannot be in a class", "move it out of the brackets")
                );
            }
        };
        if self.peek() != Some('-') || matches!(self.cursor.ahead(1), Some('[' | ']') | None) {
            return Ok(self.range(first, first));
        }
        self.next();
        match self.element(true)? {
            Escape::CodePoint(last) if first <= last => Ok(self.range(first, last)),
            _ => Err(self.error(
                "a range in a class is not valid",
                "to match a hyphen, put it last in the class",
            )),
        }
    }

    fn element(&mut self, ends_range: bool) -> Parsed<Escape> {
        match self.next() {
            // At either end of a range, `\v` keeps its old meaning of a vertical tab.
            Some('\\')
                if self.cursor.ahead(0) == Some('v')
                    && (ends_range || self.cursor.ahead(1) == Some('-')) =>
            {
                self.cursor.take();
                Ok(Escape::CodePoint(0x0B))
            }
            Some('\\') => self.escape(),
            Some(c) => Ok(Escape::CodePoint(c.into())),
            None => Err(self.error("a `[` is not closed", ESCAPE_IT)),
        }
    }

    /// The characters from `first` to `last`, and their other cases if the flags say so.
    pub(super) fn range(&self, first: u32, last: u32) -> Class {
        // No text holds a lone surrogate, so a range stops short of them.
        let first = char::from_u32(first).unwrap_or('\u{E000}');
        let last = char::from_u32(last).unwrap_or('\u{D7FF}');
        let mut class = if first <= last { class_of(&[(first, last)]) } else { Class::empty() };
        if self.flags.ignore_case && self.flags.unicode_case {
            class.case_fold_simple();
        } else if self.flags.ignore_case {
            for letter in (first..=last.min('z')).filter(char::is_ascii_alphabetic) {
                class.union(&class_of(
                    &[letter.to_ascii_uppercase(), letter.to_ascii_lowercase()].map(|c| (c, c)),
                ));
            }
        }
        class
    }
}
