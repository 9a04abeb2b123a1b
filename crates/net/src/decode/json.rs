//! A JSON array of events, read as leniently as Gson reads it for Flume.
//!
//! Senders rely on that: they use single quotes or none, raw line breaks in strings, numbers as
//! header values, and comments.

use std::borrow::Cow;

use millrace_core::event::Events;

use super::gathered::{Excess, Gathered, add_header};

/// Only a field that is skipped can nest.
const DEEPEST: usize = 255;

type Header<'a> = (Cow<'a, str>, Cow<'a, str>);
type Result<T> = std::result::Result<T, Fault>;

pub(super) enum Fault {
    /// What was expected, and the offset at which it was not found.
    Syntax(&'static str, usize),
    /// The input is empty, or has `null` for the array or for an event.
    Null,
    TooLarge(Excess),
}

pub(super) fn events(text: &str) -> Result<Vec<Events>> {
    let mut reader = Reader { text, place: if text.starts_with('\u{feff}') { 3 } else { 0 } };
    let (mut gathered, mut headers) = (Gathered::new(text.len()), Vec::new());
    reader.peek();
    reader.place += if reader.rest().starts_with(")]}'\n") { 5 } else { 0 };
    let mut has_null = reader.peek().is_none() || reader.null();
    if !has_null {
        reader.array(|reader| {
            if reader.null() || reader.is_gap() {
                has_null = true;
            } else {
                let body = reader.event(&mut headers)?;
                gathered
                    .one_more()
                    .map_err(Fault::TooLarge)?
                    .push(headers.drain(..), body.as_bytes());
            }
            Ok(())
        })?;
    }
    match reader.peek() {
        Some(_) => reader.fail("nothing after the array"),
        None if has_null => Err(Fault::Null),
        None => Ok(gathered.finish()),
    }
}

struct Reader<'a> {
    text: &'a str,
    place: usize,
}

impl<'a> Reader<'a> {
    fn event(&mut self, headers: &mut Vec<Header<'a>>) -> Result<Cow<'a, str>> {
        let mut body = None;
        self.object(|reader, name| match &*name {
            "body" => reader.value().map(|value| body = value),
            "headers" => reader.headers(headers),
            _ => reader.skip(0),
        })?;
        Ok(body.unwrap_or_default())
    }

    /// An object, or an array of pairs. A header that is null is left out.
    fn headers(&mut self, headers: &mut Vec<Header<'a>>) -> Result<()> {
        headers.clear();
        let mut add = |reader: &mut Self, name| match reader.value()? {
            Some(value) => add_header(headers, (name, value)).map_err(Fault::TooLarge),
            None => Ok(()),
        };
        match self.peek() {
            Some(b'{') => self.object(add),
            Some(b'[') => self.array(|reader| {
                reader.expect(b"[", "a pair")?;
                let name = reader.word()?;
                reader.expect(b",;", "a comma")?;
                add(reader, name)?;
                reader.expect(b"]", "the end of a pair").map(drop)
            }),
            _ if self.null() => Ok(()),
            _ => self.fail("an object of headers"),
        }
    }

    fn skip(&mut self, depth: usize) -> Result<()> {
        match self.peek() {
            _ if depth > DEEPEST => self.fail("less nesting"),
            Some(b'{') => self.object(|reader, _| reader.skip(depth + 1)),
            Some(b'[') => {
                self.array(|reader| if reader.is_gap() { Ok(()) } else { reader.skip(depth + 1) })
            }
            _ => self.word().map(drop),
        }
    }

    fn array(&mut self, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.expect(b"[", "an array")?;
        let mut has_ended = self.eat(b']');
        while !has_ended {
            item(self)?;
            has_ended = self.expect(b",;]", "a comma or `]`")? == b']';
        }
        Ok(())
    }

    fn object(
        &mut self,
        mut member: impl FnMut(&mut Self, Cow<'a, str>) -> Result<()>,
    ) -> Result<()> {
        self.expect(b"{", "an object")?;
        let mut has_ended = self.eat(b'}');
        while !has_ended {
            let name = self.word()?;
            if self.expect(b":=", "a colon")? == b'=' && self.rest().starts_with('>') {
                self.place += 1;
            }
            member(self, name)?;
            has_ended = self.expect(b",;}", "a comma or `}`")? == b'}';
        }
        Ok(())
    }

    /// The text of a string, a number or a boolean. `None` is null.
    fn value(&mut self) -> Result<Option<Cow<'a, str>>> {
        if matches!(self.peek(), Some(b'"' | b'\'')) {
            return self.word().map(Some);
        }
        let word = self.word()?;
        Ok(
            match ["null", "true", "false"].into_iter().find(|one| one.eq_ignore_ascii_case(&word))
            {
                Some("null") => None,
                keyword => Some(keyword.map_or(word, Cow::Borrowed)),
            },
        )
    }

    fn word(&mut self) -> Result<Cow<'a, str>> {
        match self.peek() {
            Some(quote @ (b'"' | b'\'')) => self.quoted(quote),
            _ => match self.bare() {
                "" => self.fail("a string"),
                word => {
                    self.place += word.len();
                    Ok(word.into())
                }
            },
        }
    }

    fn bare(&self) -> &'a str {
        let end = self.rest().bytes().position(|byte| b"/\\;#={}[]:, \t\x0c\r\n".contains(&byte));
        end.map_or(self.rest(), |end| &self.rest()[..end])
    }

    fn quoted(&mut self, quote: u8) -> Result<Cow<'a, str>> {
        self.place += 1;
        let mut unescaped = String::new();
        loop {
            let rest = self.rest();
            let Some(end) = memchr::memchr2(quote, b'\\', rest.as_bytes()) else {
                return self.fail("the end of a string");
            };
            self.place += end + 1;
            if rest.as_bytes()[end] == quote {
                let last = &rest[..end];
                return Ok(if unescaped.is_empty() {
                    last.into()
                } else {
                    (unescaped + last).into()
                });
            }
            unescaped.push_str(&rest[..end]);
            unescaped.push(self.escape()?);
        }
    }

    fn escape(&mut self) -> Result<char> {
        let unit = |text: &str| {
            let digits =
                text.strip_prefix('u')?.get(..4).filter(|digits| !digits.starts_with('+'))?;
            u16::from_str_radix(digits, 16).ok()
        };
        if let Some(first) = unit(self.rest()) {
            let second = self.rest()[5..].strip_prefix('\\').and_then(unit);
            // Java writes half a pair as `?`.
            let decoded = char::decode_utf16([first].into_iter().chain(second)).next();
            let character = decoded.and_then(|decoded| decoded.ok()).unwrap_or('?');
            self.place += character.len_utf16() * 6 - 1;
            return Ok(character);
        }
        let character = match self.rest().bytes().next() {
            Some(b'b') => '\x08',
            Some(b'f') => '\x0c',
            Some(b'n') => '\n',
            Some(b'r') => '\r',
            Some(b't') => '\t',
            Some(same @ (b'"' | b'\'' | b'\\' | b'/' | b'\n')) => same.into(),
            _ => return self.fail("a valid escape"),
        };
        self.place += 1;
        Ok(character)
    }

    fn null(&mut self) -> bool {
        let is_null =
            matches!(self.peek(), Some(b'n' | b'N')) && self.bare().eq_ignore_ascii_case("null");
        self.place += if is_null { 4 } else { 0 };
        is_null
    }

    /// An item that is left out of an array, which stands for null.
    fn is_gap(&mut self) -> bool {
        matches!(self.peek(), Some(b',' | b';' | b']'))
    }

    fn eat(&mut self, byte: u8) -> bool {
        self.expect(&[byte], "").is_ok()
    }

    fn expect(&mut self, choices: &[u8], what: &'static str) -> Result<u8> {
        let Some(byte) = self.peek().filter(|byte| choices.contains(byte)) else {
            return self.fail(what);
        };
        self.place += 1;
        Ok(byte)
    }

    /// Moves past white space and comments.
    #[inline]
    fn peek(&mut self) -> Option<u8> {
        loop {
            self.place += match self.text.as_bytes()[self.place..] {
                [b' ' | b'\t' | b'\r' | b'\n', ..] => 1,
                [b'#', ..] | [b'/', b'/', ..] => {
                    self.rest().find(['\r', '\n']).unwrap_or(self.rest().len())
                }
                [b'/', b'*', ..] => match self.rest()[2..].find("*/") {
                    Some(end) => end + 4,
                    None => return Some(b'/'),
                },
                ref rest => return rest.first().copied(),
            };
        }
    }

    fn rest(&self) -> &'a str {
        &self.text[self.place..]
    }

    fn fail<T>(&self, expected: &'static str) -> Result<T> {
        Err(Fault::Syntax(expected, self.place))
    }
}
