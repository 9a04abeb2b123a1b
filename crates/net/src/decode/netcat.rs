//! Lines of text. A CR stays in its line, as in Flume.

use memchr::memmem::Finder;
use millrace_core::dead_letter::{Letter, Stage};
use millrace_core::event::{Event, Events, Span};
use millrace_java::{Charset, Malformed};

/// No charset takes more bytes than this for one of Java's characters.
const WIDEST_CHARACTER: usize = 4;

/// One for each connection.
pub struct Decoder {
    charset: Charset,
    /// In UTF-16 code units, with the line break.
    limit: usize,
    /// How much of the unfinished line is known to hold no break.
    searched: usize,
    /// The unfinished line is not measured again until it has this many bytes.
    next_measure: usize,
}

#[derive(Default)]
pub struct Lines {
    pub events: Events,
    /// Lines that are not text, each with the number of events before it.
    pub rejected: Vec<(usize, Letter)>,
    /// The bytes that are dealt with. The next input starts with the rest.
    pub used: usize,
    /// The next line is over the limit.
    pub is_too_long: bool,
}

impl Decoder {
    pub fn new(charset: Charset, limit: usize) -> Self {
        Self { charset, limit, searched: 0, next_measure: 0 }
    }

    /// The byte order of UTF-16 is known once there has been input.
    pub fn charset(&self) -> Charset {
        self.charset
    }

    /// With `is_last`, a final line needs no break.
    pub fn decode(&mut self, input: &[u8], is_last: bool) -> Lines {
        let mut lines = Lines::default();
        if self.charset.name() == "UTF-16" && input.len() >= 2 {
            let marked = Charset::for_mark(&input[..2]);
            let unmarked = Charset::for_name("UTF-16BE").unwrap_or(self.charset);
            (self.charset, lines.used) = marked.unwrap_or((unmarked, 0));
        }
        let line_feed = Finder::new(self.charset.line_feed());
        let unit = line_feed.needle().len();
        let (mut text, mut bodies) = (String::new(), Vec::new());
        while lines.used < input.len() {
            let rest = &input[lines.used..];
            let end = self.find_break(&line_feed, rest).or(is_last.then_some(rest.len()));
            let Some(end) = end else {
                self.searched = rest.len() / unit * unit;
                if rest.len() >= self.next_measure {
                    lines.is_too_long = self.is_too_long(rest);
                    self.next_measure =
                        if rest.len() < self.limit { 0 } else { rest.len() / 8 * 9 };
                }
                break;
            };
            let (line, start) = (&rest[..end], text.len());
            if self.is_too_long(line) {
                lines.is_too_long = true;
                break;
            }
            if start == 0 {
                text.reserve_exact(rest.len());
            }
            match self.charset.decode(line, Malformed::Fail, &mut text) {
                Ok(()) => bodies.push(Span::new(start..text.len())),
                Err(cause) => {
                    let event = Event { headers: Vec::new(), body: line.to_vec() };
                    let detail = format!("{cause}, in `encoding`");
                    let letter = Letter::new(Stage::Source, "undecodable", detail, event);
                    lines.rejected.push((bodies.len(), letter));
                }
            }
            lines.used += rest.len().min(end + unit);
            (self.searched, self.next_measure) = (0, 0);
        }
        Lines { events: Events::from_text(text, bodies), ..lines }
    }

    fn find_break(&self, line_feed: &Finder<'_>, rest: &[u8]) -> Option<usize> {
        let mut found = line_feed.find_iter(rest.get(self.searched..)?);
        found.find(|place| place % line_feed.needle().len() == 0).map(|place| self.searched + place)
    }

    fn is_too_long(&self, line: &[u8]) -> bool {
        let characters = || {
            let mut text = String::new();
            // Ignoring cannot fail.
            let _ = self.charset.decode(line, Malformed::Ignore, &mut text);
            text.encode_utf16().count()
        };
        line.len() >= self.limit
            && (line.len() / WIDEST_CHARACTER >= self.limit || characters() >= self.limit)
    }
}
