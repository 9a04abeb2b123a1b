//! Telling JSON objects from text, without building them.

use std::hash::{DefaultHasher, Hasher};

use json_escape_simd::escape_into;

/// Far beyond what a mapping allows by default, and within what common parsers take.
const DEEPEST_NESTING: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// It does not start with `{`.
    Text,
    Object,
    /// It starts with `{`, and is not JSON.
    Broken,
    /// JSON that servers refuse or mangle: a duplicate key, half a surrogate pair, or deep nesting.
    Unwelcome,
}

/// Keep it for many texts: it holds the memory that checks need.
#[derive(Default)]
pub struct Checker {
    /// The hashes of the keys of the open objects. A collision only makes an object stay text.
    keys: Vec<u64>,
}

impl Checker {
    #[inline]
    pub fn classify(&mut self, text: &str) -> Kind {
        match text.bytes().find(|byte| !is_space(*byte)) {
            Some(b'{') => self.check(text),
            _ => Kind::Text,
        }
    }

    fn check(&mut self, text: &str) -> Kind {
        self.keys.clear();
        let mut parser =
            Parser { rest: text.as_bytes(), keys: &mut self.keys, verdict: Kind::Object };
        match parser.value(0) {
            Err(kind) => kind,
            Ok(()) if parser.peek().is_some() => Kind::Broken,
            Ok(()) => parser.verdict,
        }
    }
}

fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b'\r')
}

struct Parser<'a> {
    rest: &'a [u8],
    keys: &'a mut Vec<u64>,
    /// What the text is if the rest of it parses.
    verdict: Kind,
}

impl<'a> Parser<'a> {
    fn value(&mut self, depth: usize) -> Result<(), Kind> {
        match self.peek() {
            Some(b'{' | b'[') if depth == DEEPEST_NESTING => Err(Kind::Unwelcome),
            Some(b'{') => self.object(depth + 1),
            Some(b'[') => self.list(b']', |parser| parser.value(depth + 1)),
            Some(b'"') => self.string().map(drop),
            Some(b't') => self.word(b"true"),
            Some(b'f') => self.word(b"false"),
            Some(b'n') => self.word(b"null"),
            _ => self.number(),
        }
    }

    fn object(&mut self, depth: usize) -> Result<(), Kind> {
        let first = self.keys.len();
        self.list(b'}', |parser| {
            let key = parser.string()?;
            parser.keys.push(hash_key(key));
            parser.punctuation(b':')?;
            parser.value(depth)
        })?;
        let keys = &mut self.keys[first..];
        keys.sort_unstable();
        if keys.windows(2).any(|pair| pair[0] == pair[1]) {
            self.verdict = Kind::Unwelcome;
        }
        self.keys.truncate(first);
        Ok(())
    }

    /// From an opening bracket to its `close`.
    fn list(
        &mut self,
        close: u8,
        mut member: impl FnMut(&mut Self) -> Result<(), Kind>,
    ) -> Result<(), Kind> {
        self.rest = &self.rest[1..];
        if self.peek() != Some(close) {
            member(self)?;
            while self.punctuation(b',').is_ok() {
                member(self)?;
            }
        }
        self.punctuation(close)
    }

    /// Returns the string as it is written, with its quotes.
    fn string(&mut self) -> Result<&'a [u8], Kind> {
        self.peek();
        let start = self.rest;
        self.word(b"\"")?;
        loop {
            self.skip(|byte| byte >= b' ' && byte != b'"' && byte != b'\\');
            match self.rest {
                [b'"', rest @ ..] => {
                    self.rest = rest;
                    return Ok(&start[..start.len() - rest.len()]);
                }
                [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', rest @ ..] => {
                    self.rest = rest
                }
                _ => self.unicode_escape()?,
            }
        }
    }

    fn unicode_escape(&mut self) -> Result<(), Kind> {
        let unit = code_unit(self.rest).ok_or(Kind::Broken)?;
        self.rest = &self.rest[6..];
        match (unit, code_unit(self.rest)) {
            (0xD800..=0xDBFF, Some(0xDC00..=0xDFFF)) => self.rest = &self.rest[6..],
            (0xD800..=0xDFFF, _) => self.verdict = Kind::Unwelcome,
            _ => {}
        }
        Ok(())
    }

    fn number(&mut self) -> Result<(), Kind> {
        self.take_one_of(b"-");
        if !self.take_one_of(b"0") {
            self.digits()?;
        }
        if self.take_one_of(b".") {
            self.digits()?;
        }
        if self.take_one_of(b"eE") {
            self.take_one_of(b"+-");
            self.digits()?;
        }
        Ok(())
    }

    fn digits(&mut self) -> Result<(), Kind> {
        if self.skip(|byte| byte.is_ascii_digit()) > 0 { Ok(()) } else { Err(Kind::Broken) }
    }

    fn punctuation(&mut self, byte: u8) -> Result<(), Kind> {
        self.peek();
        self.word(&[byte])
    }

    fn word(&mut self, word: &[u8]) -> Result<(), Kind> {
        self.rest = self.rest.strip_prefix(word).ok_or(Kind::Broken)?;
        Ok(())
    }

    fn take_one_of(&mut self, bytes: &[u8]) -> bool {
        bytes.iter().any(|byte| self.word(&[*byte]).is_ok())
    }

    /// Moves past white space, and returns the byte after it.
    fn peek(&mut self) -> Option<u8> {
        self.skip(is_space);
        self.rest.first().copied()
    }

    fn skip(&mut self, unwanted: impl Fn(u8) -> bool) -> usize {
        let count = self.rest.iter().position(|byte| !unwanted(*byte)).unwrap_or(self.rest.len());
        self.rest = &self.rest[count..];
        count
    }
}

/// The value of the `\uXXXX` that `text` starts with.
fn code_unit(text: &[u8]) -> Option<u32> {
    let digits = text.strip_prefix(b"\\u")?.get(..4)?;
    digits.iter().try_fold(0, |unit, digit| Some(unit * 16 + char::from(*digit).to_digit(16)?))
}

/// `"a"` and `"\u0061"` are the same key.
fn hash_key(quoted: &[u8]) -> u64 {
    let decoded = quoted
        .contains(&b'\\')
        .then(|| serde_json::from_slice::<String>(quoted).unwrap_or_default());
    let mut hasher = DefaultHasher::new();
    hasher.write(decoded.as_ref().map_or(&quoted[1..quoted.len() - 1], |key| key.as_bytes()));
    hasher.finish()
}

/// In valid JSON a raw line break is always white space, and in a bulk request it would end the item.
pub fn write_on_one_line(object: &str, out: &mut Vec<u8>) {
    let bytes = object.trim_ascii().as_bytes();
    let start = out.len();
    out.extend_from_slice(bytes);
    memchr::memchr2_iter(b'\n', b'\r', bytes).for_each(|at| out[start + at] = b' ');
}

pub fn write_key(name: &str, out: &mut Vec<u8>) {
    escape_into(name, out);
    out.push(b':');
}

/// Ends an object whose every field ends with a comma.
#[inline]
pub fn close_object(out: &mut Vec<u8>) {
    out.pop_if(|last| *last == b',');
    out.push(b'}');
}

#[cfg(test)]
mod tests {
    use super::*;

    fn classify(text: &str) -> Kind {
        Checker::default().classify(text)
    }

    #[test]
    fn only_a_leading_brace_makes_json() {
        for text in ["", "Topic {x}", "[1]", "12", "\u{a0}{}"] {
            assert_eq!(classify(text), Kind::Text, "{text}");
        }
        for text in
            ["{}", " \n{\"a\" : [1, -0.5e+3, null], \"b\": {\"a\": \"\\uD83D\\uDE00\"}}\r\n"]
        {
            assert_eq!(classify(text), Kind::Object, "{text}");
        }
        for text in
            ["{", "{x}", "{} x", r#"{"a":01}"#, r#"{"a":1,}"#, "{\"a\":\"\t\"}", r#"{"a":1,"a":2"#]
        {
            assert_eq!(classify(text), Kind::Broken, "{text}");
        }
    }

    #[test]
    fn json_that_a_server_would_refuse_is_told_from_broken_json() {
        let deep = format!("{}1{}", r#"{"a":"#.repeat(100_000), "}".repeat(100_000));
        for text in
            [r#"{"a":1,"a":2}"#, r#"{"b":[{"a":1,"\u0061":2}]}"#, r#"{"a":"\uD83D"}"#, &deep]
        {
            assert_eq!(classify(text), Kind::Unwelcome);
        }
    }
}
