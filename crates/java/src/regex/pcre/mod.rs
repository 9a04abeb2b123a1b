//! The engine that runs every supported regex: PCRE2 with its JIT.

mod ffi;
mod pattern;

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use super::ahead::Ahead;
use super::probe::Probe;
use super::tree::{Anchor, Node};
use super::{Outcome, UNSET};
use crate::PatternError;
use ffi::Code;
pub(super) use ffi::Scratch;

const MAX_STEPS: usize = 500_000;
/// One step can scan the whole text, so a longer text is allowed fewer.
const MAX_BYTES_SCANNED: usize = 1 << 30;
const TIME_LIMIT: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub(super) struct Pcre {
    pattern: String,
    /// Skips to the first place where a match may start.
    start: Option<Probe>,
    counted: Code,
    timed: OnceLock<Option<Code>>,
}

impl Pcre {
    pub fn new(tree: &Node, group_count: usize) -> Result<Pcre, PatternError> {
        let pattern = pattern::write(tree, group_count);
        let counted = Code::compile(&pattern, false).map_err(|cause| {
            let fix = if cause.contains("lookbehind") {
                "limit the look-behind to 255 characters, with {0,100} in place of *"
            } else {
                "shorten it, or lower its counts"
            };
            PatternError::new(format!("the regex is not supported: {cause}"), fix)
        })?;
        let may_skip = !tree.is_anchored()
            && !tree.any(&|node| matches!(node, Node::Anchor(Anchor::SearchStart)));
        let start = may_skip.then(|| Probe::new(&Ahead::anything().before(tree)));
        Ok(Pcre { pattern, start, counted, timed: OnceLock::new() })
    }

    /// Searches at full speed, within a number of steps.
    pub fn search(
        &self,
        scratch: &mut Option<Scratch>,
        text: &str,
        start: usize,
        slots: &mut [usize],
    ) -> Outcome {
        let Some(start) = self.first_chance(text, start) else {
            return Outcome::NoMatch;
        };
        let steps = MAX_STEPS.min(MAX_BYTES_SCANNED / (text.len() - start + 1));
        let scratch = scratch.get_or_insert_with(|| Scratch::new(slots.len() / 2));
        outcome(scratch.run(&self.counted, text, start, steps as u32, None), slots)
    }

    /// Searches more slowly, within a time.
    pub fn search_timed(
        &self,
        scratch: &mut Option<Scratch>,
        text: &str,
        start: usize,
        slots: &mut [usize],
    ) -> Outcome {
        let Some(code) = self.timed.get_or_init(|| Code::compile(&self.pattern, true).ok()) else {
            return Outcome::GaveUp;
        };
        let scratch = scratch.get_or_insert_with(|| Scratch::new(slots.len() / 2));
        outcome(scratch.run(code, text, start, u32::MAX, Some(Instant::now() + TIME_LIMIT)), slots)
    }

    fn first_chance(&self, text: &str, start: usize) -> Option<usize> {
        let Some(probe) = &self.start else { return Some(start) };
        (probe.first(text.as_bytes(), start, text.len())?..=text.len())
            .find(|at| text.is_char_boundary(*at))
    }
}

fn outcome(offsets: Option<&[usize]>, slots: &mut [usize]) -> Outcome {
    match offsets {
        None => Outcome::GaveUp,
        Some([]) => Outcome::NoMatch,
        Some(offsets) => {
            let (set, unset) = slots.split_at_mut(offsets.len());
            set.copy_from_slice(offsets);
            unset.fill(UNSET);
            Outcome::Match
        }
    }
}
