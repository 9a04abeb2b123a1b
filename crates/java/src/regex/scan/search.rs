//! Follows a scanner's steps through a text.

use super::{Branch, Run, Scanner, Step, StepId};
use crate::regex::probe::LANES;
use crate::regex::tree::{Anchor, Greed, LINE_TERMINATORS};
use crate::regex::{Outcome, UNSET};

/// A search may spend this, and [`FUEL_PER_BYTE`]. A retry or a chunk scanned costs one.
const BASE_FUEL: isize = 4096;
const FUEL_PER_BYTE: isize = 8;
/// A lazy run is measured this far at a time, since it mostly ends early.
const LAZY_WINDOW: usize = 64;

impl Scanner {
    #[inline]
    pub fn search(&self, text: &str, mut start: usize, slots: &mut [usize]) -> Outcome {
        let fuel = BASE_FUEL + FUEL_PER_BYTE * (text.len() - start) as isize;
        let mut search = Search { steps: &self.steps, text, slots, fuel };
        let Some(probe) = &self.start else {
            return search.attempt(self.entry, start);
        };
        while let Some(at) = probe.first(text.as_bytes(), start, text.len()) {
            start = at + 1;
            if text.is_char_boundary(at) {
                match search.attempt(self.entry, at) {
                    Outcome::NoMatch => {}
                    outcome => return outcome,
                }
                if let Some(set) = &self.leading_run {
                    start = set.run_end(text, at) + 1;
                }
            }
        }
        Outcome::NoMatch
    }
}

struct Search<'a> {
    steps: &'a [Step],
    text: &'a str,
    slots: &'a mut [usize],
    fuel: isize,
}

impl Search<'_> {
    #[inline]
    fn attempt(&mut self, entry: StepId, at: usize) -> Outcome {
        self.slots[0] = at;
        self.follow(entry, at)
    }

    fn follow(&mut self, mut step: StepId, mut at: usize) -> Outcome {
        self.fuel -= 1;
        if self.fuel < 0 {
            return Outcome::GaveUp;
        }
        let (steps, text, bytes) = (self.steps, self.text, self.text.as_bytes());
        loop {
            step = match &steps[step] {
                Step::Accept => {
                    self.slots[1] = at;
                    return Outcome::Match;
                }
                Step::Byte { byte, next } => {
                    if bytes.get(at) != Some(byte) {
                        return Outcome::NoMatch;
                    }
                    at += 1;
                    *next
                }
                Step::Bytes { sets, next } => {
                    let fits = |window: &[u8]| {
                        window.iter().zip(sets).all(|(byte, set)| set[usize::from(*byte)])
                    };
                    if !bytes.get(at..at + sets.len()).is_some_and(fits) {
                        return Outcome::NoMatch;
                    }
                    at += sets.len();
                    *next
                }
                Step::Run(run) => {
                    let Some(shortest) =
                        (0..run.min).try_fold(at, |at, _| run.set.after_one(text, at))
                    else {
                        return Outcome::NoMatch;
                    };
                    match run.greed {
                        Greed::Possessive => at = self.longest(run, text, shortest),
                        Greed::Greedy => return self.longest_first(run, shortest),
                        Greed::Lazy => return self.shortest_first(run, shortest),
                    }
                    run.next
                }
                Step::Choice { branches, slots } => {
                    let is_open = |branch: &&Branch| {
                        bytes.get(at).is_none_or(|byte| branch.first_bytes[usize::from(*byte)])
                    };
                    for branch in branches.iter().filter(is_open) {
                        self.slots[slots.clone()].fill(UNSET);
                        match self.follow(branch.entry, at) {
                            Outcome::NoMatch => {}
                            outcome => return outcome,
                        }
                    }
                    return Outcome::NoMatch;
                }
                Step::Save { slot, next } => {
                    self.slots[*slot] = at;
                    *next
                }
                Step::Anchor { anchor, next } => match holds(*anchor, text, at) {
                    Some(true) => *next,
                    Some(false) => return Outcome::NoMatch,
                    None => return Outcome::GaveUp,
                },
            };
        }
    }

    /// Where a run that has its minimum at `shortest` ends at the latest.
    #[inline(always)]
    fn longest(&mut self, run: &Run, text: &str, shortest: usize) -> usize {
        let end = match run.max {
            None => run.set.run_end(text, shortest),
            Some(max) => run.set.short_run_end(text, shortest, max - run.min),
        };
        self.fuel -= ((end - shortest) / LANES) as isize;
        end
    }

    #[inline(never)]
    fn longest_first(&mut self, run: &Run, shortest: usize) -> Outcome {
        let mut longest = self.longest(run, self.text, shortest);
        while let Some(end) = run.probe.last(self.text.as_bytes(), shortest, longest) {
            match self.resume(run, end) {
                Outcome::NoMatch if end > shortest => longest = end - 1,
                outcome => return outcome,
            }
        }
        Outcome::NoMatch
    }

    #[inline(never)]
    fn shortest_first(&mut self, run: &Run, shortest: usize) -> Outcome {
        let text = self.text;
        let (mut measured, mut untried) = (shortest, shortest);
        loop {
            let limit = if run.max.is_some() {
                None
            } else {
                (measured + LAZY_WINDOW..text.len()).find(|at| text.is_char_boundary(*at))
            };
            measured = self.longest(run, &text[..limit.unwrap_or(text.len())], measured);
            while let Some(end) = run.probe.first(text.as_bytes(), untried, measured) {
                match self.resume(run, end) {
                    Outcome::NoMatch => untried = end + 1,
                    outcome => return outcome,
                }
            }
            if Some(measured) != limit {
                return Outcome::NoMatch;
            }
            untried = measured + 1;
        }
    }

    #[inline]
    fn resume(&mut self, run: &Run, end: usize) -> Outcome {
        if self.text.is_char_boundary(end) { self.follow(run.next, end) } else { Outcome::NoMatch }
    }
}

/// `None` for a word boundary beside a character outside ASCII, which needs Unicode's tables.
#[inline]
fn holds(anchor: Anchor, text: &str, at: usize) -> Option<bool> {
    match anchor {
        Anchor::TextStart => Some(at == 0),
        Anchor::TextEnd => Some(at == text.len()),
        Anchor::LastLineEnd { .. } | Anchor::LineEnd { .. } if at == text.len() => Some(true),
        _ => holds_between(anchor, text.split_at(at)),
    }
}

fn holds_between(anchor: Anchor, (before, after): (&str, &str)) -> Option<bool> {
    let within_crlf = before.ends_with('\r') && after.starts_with('\n');
    let is_word = |byte: Option<&u8>| match byte {
        Some(0x80..) => None,
        _ => Some(byte.is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'_')),
    };
    Some(match anchor {
        Anchor::LastLineEnd { unix_lines: true } => after == "\n",
        Anchor::LastLineEnd { .. } => {
            after == "\r\n" || after.strip_prefix(LINE_TERMINATORS) == Some("") && !within_crlf
        }
        Anchor::LineEnd { unix_lines: true } => after.starts_with('\n'),
        Anchor::LineEnd { .. } => after.starts_with(LINE_TERMINATORS) && !within_crlf,
        Anchor::LineStart { .. } if before.is_empty() || after.is_empty() => !after.is_empty(),
        Anchor::LineStart { unix_lines: true } => before.ends_with('\n'),
        Anchor::LineStart { .. } => before.ends_with(LINE_TERMINATORS) && !within_crlf,
        Anchor::WordBoundary { negated } => {
            (is_word(before.as_bytes().last())? == is_word(after.as_bytes().first())?) == negated
        }
        _ => return None,
    })
}
