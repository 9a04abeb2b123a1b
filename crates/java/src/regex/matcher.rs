//! Runs a regex on texts, passing each from engine to engine until one has the answer.

use std::ops::Range;
use std::time::{Duration, Instant};

use super::replacement::Part;
use super::{Outcome, Regex, Replacement, UNSET, pcre};
use crate::MatchError;

/// Each search is bounded, but a long text can hold so many that together they stall.
const ALL_MATCHES_TIME_LIMIT: Duration = Duration::from_secs(5);
const UNTIMED_MATCHES: usize = 8;

/// A regex with the memory to search in, and the groups of the last match.
#[derive(Debug)]
pub struct Matcher {
    regex: Regex,
    slots: Vec<usize>,
    has_groups: bool,
    pcre: Option<pcre::Scratch>,
}

impl Matcher {
    pub(super) fn new(regex: Regex) -> Matcher {
        Matcher {
            slots: vec![UNSET; 2 * (regex.group_count() + 1)],
            has_groups: false,
            pcre: None,
            regex,
        }
    }

    /// Whether the regex matches. It is faster than [`find`](Self::find), and leaves no groups.
    pub fn is_match(&mut self, text: &str) -> Result<bool, MatchError> {
        self.has_groups = false;
        match self.regex.0.tester.as_ref().map(|tester| tester.search(text, 0, &mut self.slots)) {
            None | Some(Outcome::GaveUp) => self.search_in_general(text, 0),
            Some(outcome) => Ok(outcome == Outcome::Match),
        }
    }

    /// Looks for the first match, and keeps its groups.
    pub fn find(&mut self, text: &str) -> Result<bool, MatchError> {
        self.find_from(text, 0)
    }

    /// The bytes that a group took in the last [`find`](Self::find). Group 0 is the whole match.
    #[inline]
    pub fn group(&self, index: usize) -> Option<Range<usize>> {
        let &[start, end] = self.slots.as_chunks().0.get(index)?;
        (self.has_groups && end != UNSET).then_some(start..end)
    }

    /// Appends `text` with every match replaced. With no match, or an error, it appends nothing.
    pub fn replace_all(
        &mut self,
        text: &str,
        replacement: &Replacement,
        out: &mut String,
    ) -> Result<bool, MatchError> {
        let length_before = out.len();
        let mut copied_to = None;
        self.for_each_match(text, |matcher, found| {
            out.push_str(&text[copied_to.unwrap_or(0)..found.start]);
            for part in &replacement.parts {
                out.push_str(match part {
                    Part::Text(text) => text,
                    Part::Group(index) => matcher.group(*index).map_or("", |range| &text[range]),
                });
            }
            copied_to = Some(found.end);
        })
        .inspect_err(|_| out.truncate(length_before))?;
        out.extend(copied_to.map(|end| &text[end..]));
        Ok(copied_to.is_some())
    }

    pub(super) fn for_each_match(
        &mut self,
        text: &str,
        mut visit: impl FnMut(&Matcher, Range<usize>),
    ) -> Result<(), MatchError> {
        let (mut start, mut count, mut began) = (0, 0, None);
        while start <= text.len() && self.find_from(text, start)? {
            let found = self.slots[0]..self.slots[1];
            start = found.end;
            if found.is_empty() {
                start += text[start..].chars().next().map_or(1, char::len_utf8);
            }
            visit(self, found);
            count += 1;
            if count % UNTIMED_MATCHES == 0
                && began.get_or_insert_with(Instant::now).elapsed() > ALL_MATCHES_TIME_LIMIT
            {
                return Err(MatchError { text_bytes: text.len() });
            }
        }
        Ok(())
    }

    fn find_from(&mut self, text: &str, start: usize) -> Result<bool, MatchError> {
        self.has_groups = false;
        self.has_groups = match self
            .regex
            .0
            .finder
            .as_ref()
            .map(|finder| finder.search(text, start, &mut self.slots))
        {
            None | Some(Outcome::GaveUp) => self.search_in_general(text, start)?,
            Some(outcome) => outcome == Outcome::Match,
        };
        Ok(self.has_groups)
    }

    #[inline(never)]
    fn search_in_general(&mut self, text: &str, start: usize) -> Result<bool, MatchError> {
        let (compiled, slots) = (&*self.regex.0, &mut self.slots[..]);
        let mut outcome = compiled.pcre.search(&mut self.pcre, text, start, slots);
        if outcome == Outcome::GaveUp
            && let Some(automaton) = compiled.automaton()
        {
            outcome = automaton.search(text, start, slots);
        }
        if outcome == Outcome::GaveUp {
            outcome = compiled.pcre.search_timed(&mut self.pcre, text, start, slots);
            // Give back a stack that may have grown to many megabytes.
            self.pcre = None;
        }
        match outcome {
            Outcome::GaveUp => Err(MatchError { text_bytes: text.len() }),
            _ => Ok(outcome == Outcome::Match),
        }
    }
}

impl Clone for Matcher {
    fn clone(&self) -> Matcher {
        Matcher { slots: self.slots.clone(), has_groups: self.has_groups, ..self.regex.matcher() }
    }
}
