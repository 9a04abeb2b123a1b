//! What follows a backslash.

use super::{Parsed, Parser, property};
use crate::regex::tree::{Anchor, Class, Node, class_of, complement};

pub(super) enum Escape {
    /// Possibly a surrogate, which can end a range.
    CodePoint(u32),
    Class(Class),
    /// Not allowed within a class.
    Other(Node),
}

const DOUBLE_IT: &str = "to match a backslash, write two (four in a conf file)";
const VERTICAL_SPACE: [(char, char); 3] =
    [('\n', '\r'), ('\u{85}', '\u{85}'), ('\u{2028}', '\u{2029}')];

impl Parser {
    pub(super) fn escape(&mut self) -> Parsed<Escape> {
        let letter = self
            .cursor
            .take()
            .ok_or_else(|| self.error("the regex ends in a backslash", DOUBLE_IT))?;
        let anchor = |anchor| Escape::Other(Node::Anchor(anchor));
        Ok(match letter {
            'd' | 'D' | 's' | 'S' | 'w' | 'W' | 'h' | 'H' | 'v' | 'V' | 'p' | 'P' => {
                let class = self.named_class(letter.to_ascii_lowercase())?;
                Escape::Class(if letter.is_ascii_uppercase() { complement(class) } else { class })
            }
            'b' if self.cursor.ahead(0) == Some('{') && self.cursor.ahead(1) == Some('g') => {
                return Err(self.error(r"\b{g} is not supported", r"match whole graphemes with \X"));
            }
            'N' => {
                return Err(self
                    .error(r"\N{name} is not supported", r"give the code point, as in \x{263A}"));
            }
            'b' | 'B' => anchor(Anchor::WordBoundary { negated: letter == 'B' }),
            'A' => anchor(Anchor::TextStart),
            'G' => anchor(Anchor::SearchStart),
            'Z' => anchor(Anchor::LastLineEnd { unix_lines: self.flags.unix_lines }),
            'z' => anchor(Anchor::TextEnd),
            'X' => Escape::Other(Node::Grapheme),
            'R' => {
                let crlf = Node::sequence(['\r', '\n'].map(|c| Node::Class(class_of(&[(c, c)]))));
                Escape::Other(Node::choice([crlf, Node::Class(class_of(&VERTICAL_SPACE))]))
            }
            '1'..='9' | 'k' => Escape::Other(Node::BackReference {
                group: self.referenced_group(letter)?,
                ignore_case: self.flags.ignore_case,
            }),
            _ => match self.code_point(letter) {
                Some(code) => Escape::CodePoint(code),
                None => {
                    return Err(
                        self.error(format!("`\\{letter}` starts no valid escape"), DOUBLE_IT)
                    );
                }
            },
        })
    }

    fn code_point(&mut self, letter: char) -> Option<u32> {
        match letter {
            'a' => Some(0x07),
            't' => Some(0x09),
            'n' => Some(0x0A),
            'f' => Some(0x0C),
            'r' => Some(0x0D),
            'e' => Some(0x1B),
            'c' => self.next().map(|c| u32::from(c) ^ 0x40),
            '0' => {
                let most = if matches!(self.peek(), Some('0'..='3')) { 3 } else { 2 };
                self.number(8, most)
            }
            'x' if self.eat('{') => self
                .number(16, usize::MAX)
                .filter(|code| *code <= char::MAX.into() && self.eat('}')),
            'x' => self.hex_digits(2),
            'u' => self.utf16_escape(),
            _ => (!letter.is_ascii_alphabetic()).then_some(letter.into()),
        }
    }

    fn hex_digits(&mut self, count: usize) -> Option<u32> {
        (0..count).try_fold(0, |value, _| Some(value * 16 + self.number(16, 1)?))
    }

    /// Two escapes that form a surrogate pair are one character.
    fn utf16_escape(&mut self) -> Option<u32> {
        let unit = self.hex_digits(4)?;
        let after_unit = self.cursor.at;
        if (0xD800..0xDC00).contains(&unit)
            && self.eat('\\')
            && self.eat('u')
            && let low @ 0xDC00..0xE000 = self.hex_digits(4)?
        {
            return Some(0x10000 + ((unit - 0xD800) << 10) + (low - 0xDC00));
        }
        self.cursor.at = after_unit;
        Some(unit)
    }

    fn referenced_group(&mut self, letter: char) -> Parsed<usize> {
        if let Some(digit) = letter.to_digit(10) {
            // Further digits count only while they name a group that has been opened.
            let mut group = digit as usize;
            while let Some(digit) = self.peek().and_then(|c| c.to_digit(10))
                && group * 10 + digit as usize <= self.group_names.len()
            {
                group = group * 10 + digit as usize;
                self.next();
            }
            return Ok(group);
        }
        let name = if self.eat('<') { Some(self.group_name()?) } else { None };
        match self.group_names.iter().position(|known| known.is_some() && *known == name) {
            Some(index) => Ok(index + 1),
            None => {
                Err(self.error(r"\k names no earlier group", r"write \k<name> after (?<name>...)"))
            }
        }
    }

    fn named_class(&mut self, letter: char) -> Parsed<Class> {
        let name = match letter {
            'v' => return Ok(class_of(&VERTICAL_SPACE)),
            'h' => return Ok(property::horizontal_space()),
            'w' if !self.flags.unicode_classes => {
                return Ok(class_of(&[('0', '9'), ('A', 'Z'), ('_', '_'), ('a', 'z')]));
            }
            'w' => "IsWord".to_owned(),
            'd' => "Digit".to_owned(),
            's' => "Space".to_owned(),
            _ if self.eat('{') => {
                let name = std::iter::from_fn(|| self.next_if(|c| c != '}')).collect();
                if !self.eat('}') {
                    return Err(self.error(r"a `\p{` is not closed", "add the `}`"));
                }
                name
            }
            _ => self.next().into_iter().collect(),
        };
        property::lookup(&name, self.flags).ok_or_else(|| {
            self.error(
                format!("`{name}` is not a supported character property"),
                "use a name such as Alpha, Lu, IsHan or InHiragana, or list the range",
            )
        })
    }
}
