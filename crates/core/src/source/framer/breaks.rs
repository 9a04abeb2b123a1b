//! Finds line breaks in one charset. The data given starts on a code unit.

use millrace_java::Charset;

pub(super) struct Breaks {
    line_feed: &'static [u8],
    carriage_return: &'static [u8],
    /// CR if that ends a line too, else LF again.
    second: &'static [u8],
}

impl Breaks {
    pub fn new(charset: Charset, bare_cr_ends_line: bool) -> Self {
        let (line_feed, carriage_return) = (charset.line_feed(), charset.carriage_return());
        Self {
            line_feed,
            carriage_return,
            second: if bare_cr_ends_line { carriage_return } else { line_feed },
        }
    }

    #[inline]
    pub fn first_end(&self, data: &[u8]) -> Option<usize> {
        match (self.line_feed, self.second) {
            ([first], [second]) => memchr::memchr2(*first, *second, data).map(|at| at + 1),
            _ => data.chunks_exact(2).position(|unit| self.is_break(unit)).map(|at| at * 2 + 2),
        }
    }

    pub fn last_end(&self, data: &[u8]) -> Option<usize> {
        match (self.line_feed, self.second) {
            ([first], [second]) => memchr::memrchr2(*first, *second, data).map(|at| at + 1),
            _ => data.chunks_exact(2).rposition(|unit| self.is_break(unit)).map(|at| at * 2 + 2),
        }
    }

    fn is_break(&self, unit: &[u8]) -> bool {
        unit == self.line_feed || unit == self.second
    }

    /// A line without its break, and whether that was a bare CR.
    #[inline]
    pub fn strip<'a>(&self, line: &'a [u8]) -> (&'a [u8], bool) {
        match (self.carriage_return, line) {
            ([cr], [content @ .., last]) if last == cr => (content, true),
            ([cr], [content @ .., before, _]) if before == cr => (content, false),
            ([_], [content @ .., _]) => (content, false),
            (cr, _) => {
                let (content, last) = line.split_at(line.len() - cr.len());
                (content.strip_suffix(cr).unwrap_or(content), last == cr)
            }
        }
    }
}
