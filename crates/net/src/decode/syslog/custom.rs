//! The conf's own format, which is tried before the two RFCs.

use millrace_java::{JodaParser, MatchError, Matcher, Regex, Replacement, Zone};

use super::Fields;

#[derive(Clone)]
pub struct CustomFormat {
    /// Its groups are the priority, the version, the time, the host and the body.
    pub regex: Regex,
    pub rewrite: Option<Rewrite>,
    pub date: Option<JodaParser>,
}

/// Changes the text of the time before it is read.
#[derive(Clone)]
pub struct Rewrite {
    pub search: Regex,
    pub replacement: Replacement,
}

pub(super) struct CustomParser {
    format: CustomFormat,
    matcher: Matcher,
    search: Option<Matcher>,
    rewritten: String,
}

impl CustomParser {
    pub(super) fn new(format: CustomFormat) -> Self {
        let search = format.rewrite.as_ref().map(|rewrite| rewrite.search.matcher());
        Self { matcher: format.regex.matcher(), search, format, rewritten: String::new() }
    }

    pub(super) fn parse<'a>(
        &mut self,
        message: &'a [u8],
        zone: &Zone,
    ) -> Result<Option<Fields<'a>>, MatchError> {
        let Ok(text) = simdutf8::basic::from_utf8(message) else { return Ok(None) };
        if !self.matcher.find(text)? {
            return Ok(None);
        }
        let [priority, version, stamp, host, body] = [1, 2, 3, 4, 5].map(|index| {
            let is_there = index <= self.format.regex.group_count();
            is_there.then(|| text.get(self.matcher.group(index)?)).flatten()
        });
        let millis = stamp.map_or(Ok(None), |stamp| self.millis(stamp, zone))?;
        let body = body.unwrap_or_default().as_bytes();
        Ok(Some(Fields { priority, version, stamp, millis, host, body }))
    }

    fn millis(&mut self, stamp: &str, zone: &Zone) -> Result<Option<i64>, MatchError> {
        self.rewritten.clear();
        let is_rewritten = match self.search.as_mut().zip(self.format.rewrite.as_ref()) {
            Some((search, rewrite)) => {
                search.replace_all(stamp, &rewrite.replacement, &mut self.rewritten)?
            }
            None => false,
        };
        let stamp = if is_rewritten { &self.rewritten } else { stamp };
        Ok(self.format.date.as_ref().and_then(|date| date.millis(stamp, zone)))
    }
}
