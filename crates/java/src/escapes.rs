//! Flume's `%` escapes, as used in paths, index names and topics.

use std::sync::LazyLock;

use crate::{DateFormat, PatternError, Zone};

// Looked up at first use, so that reading a conf never waits for the resolver.
static HOST_NAME: LazyLock<String> = LazyLock::new(crate::host_name);
static HOST_ADDRESS: LazyLock<String> =
    LazyLock::new(|| crate::host_address().unwrap_or_else(|| "127.0.0.1".to_owned()));
static CANONICAL_NAME: LazyLock<String> =
    LazyLock::new(|| crate::canonical_host_name().unwrap_or_else(crate::host_name));

/// A text with `%{header}`, `%[host]` and time escapes such as `%Y`.
#[derive(Clone, Debug)]
pub struct Escapes {
    parts: Vec<Part>,
    header_names: Vec<String>,
    resolution_millis: i64,
}

#[derive(Clone, Debug)]
enum Part {
    Text(String),
    Header(usize),
    Host(&'static LazyLock<String>),
    Date(DateFormat),
    UnixSeconds,
    UnixMillis,
}

impl Escapes {
    /// Fails only on a `%[name]` that Flume rejects. A `%` that starts no escape is text.
    pub fn parse(text: &str) -> Result<Escapes, PatternError> {
        let mut escapes =
            Escapes { parts: Vec::new(), header_names: Vec::new(), resolution_millis: i64::MAX };
        let mut rest = text;
        while let Some((before, after)) = rest.split_once('%') {
            escapes.push_text(before);
            rest = escapes.push_escape(after)?;
        }
        escapes.push_text(rest);
        Ok(escapes)
    }

    /// The headers that the text names, each once.
    pub fn header_names(&self) -> &[String] {
        &self.header_names
    }

    pub fn uses_time(&self) -> bool {
        self.resolution_millis != i64::MAX
    }

    /// As [`DateFormat::resolution_millis`].
    pub fn resolution_millis(&self) -> i64 {
        self.resolution_millis
    }

    /// Appends the text. `header` is given an index of [`header_names`](Self::header_names);
    /// a missing header expands to nothing.
    pub fn expand<'a>(
        &self,
        header: impl FnMut(usize) -> Option<&'a str>,
        millis: i64,
        zone: &Zone,
        out: &mut String,
    ) {
        self.expand_rounded(header, millis, millis, zone, out);
    }

    /// As [`expand`](Self::expand) at `rounded`, except for `%t`, which Flume never rounds.
    pub fn expand_rounded<'a>(
        &self,
        mut header: impl FnMut(usize) -> Option<&'a str>,
        millis: i64,
        rounded: i64,
        zone: &Zone,
        out: &mut String,
    ) {
        for part in &self.parts {
            match part {
                Part::Text(text) => out.push_str(text),
                Part::Header(index) => out.push_str(header(*index).unwrap_or_default()),
                Part::Host(name) => out.push_str(name),
                Part::Date(format) => format.format(rounded, zone, out),
                Part::UnixSeconds => out.push_str(itoa::Buffer::new().format(rounded / 1000)),
                Part::UnixMillis => out.push_str(itoa::Buffer::new().format(millis)),
            }
        }
    }

    /// Takes the escape that `text` starts with, and returns what follows it.
    fn push_escape<'t>(&mut self, text: &'t str) -> Result<&'t str, PatternError> {
        if let Some((name, rest)) = enclosed(text, '{', '}', |c| is_word(c) || c == '.' || c == '-')
        {
            self.push_header(name);
            Ok(rest)
        } else if let Some((name, rest)) = enclosed(text, '[', ']', is_word) {
            self.parts.push(Part::Host(host_part(name)?));
            Ok(rest)
        } else if text.starts_with(is_word) {
            self.push_time(text.as_bytes()[0])?;
            Ok(&text[1..])
        } else {
            self.push_text("%");
            Ok(text.strip_prefix('%').unwrap_or(text))
        }
    }

    fn push_text(&mut self, text: &str) {
        if !text.is_empty() {
            self.parts.push(Part::Text(text.to_owned()));
        }
    }

    fn push_header(&mut self, name: &str) {
        let known = self.header_names.iter().position(|other| other == name);
        self.parts.push(Part::Header(known.unwrap_or(self.header_names.len())));
        if known.is_none() {
            self.header_names.push(name.to_owned());
        }
    }

    fn push_time(&mut self, letter: u8) -> Result<(), PatternError> {
        let (resolution, part) = match (letter, date_pattern(letter)) {
            (b's', _) => (1000, Part::UnixSeconds),
            (b't', _) => (1, Part::UnixMillis),
            (_, Some(pattern)) => {
                let format = DateFormat::parse(pattern)?;
                (format.resolution_millis(), Part::Date(format))
            }
            // Flume drops a letter that it does not know.
            (_, None) => return Ok(()),
        };
        self.resolution_millis = self.resolution_millis.min(resolution);
        self.parts.push(part);
        Ok(())
    }
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn enclosed(
    text: &str,
    open: char,
    close: char,
    allowed: fn(char) -> bool,
) -> Option<(&str, &str)> {
    let inner = text.strip_prefix(open)?;
    let (name, rest) = inner.split_at(inner.find(|c| !allowed(c))?);
    (!name.is_empty()).then_some((name, rest.strip_prefix(close)?))
}

fn host_part(name: &str) -> Result<&'static LazyLock<String>, PatternError> {
    match name.to_ascii_lowercase().as_str() {
        "localhost" => Ok(&HOST_NAME),
        "ip" => Ok(&HOST_ADDRESS),
        "fqdn" => Ok(&CANONICAL_NAME),
        _ => Err(PatternError::new(
            format!("%[{name}] is not a known escape"),
            "use %[localhost], %[IP] or %[FQDN], or %{name} for a header",
        )),
    }
}

fn date_pattern(letter: u8) -> Option<&'static str> {
    Some(match letter {
        b'Y' => "yyyy",
        b'y' => "yy",
        b'B' => "MMMM",
        b'b' => "MMM",
        b'm' => "MM",
        b'n' => "M",
        b'j' => "DDD",
        b'd' => "dd",
        b'e' => "d",
        b'A' => "EEEE",
        b'a' => "EEE",
        b'p' => "a",
        b'H' => "HH",
        b'k' => "H",
        b'I' => "hh",
        b'l' => "h",
        b'M' => "mm",
        b'S' => "ss",
        b'z' => "Z",
        b'D' => "MM/dd/yy",
        b'c' => "EEE MMM d HH:mm:ss yyyy",
        _ => return None,
    })
}
