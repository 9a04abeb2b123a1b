//! The engine for when backtracking runs away: the `regex` crate's, which takes linear time.

use regex_automata::{Input, meta};
use regex_syntax::hir::{self, Hir, Look};

use super::tree::{Anchor, Greed, LINE_TERMINATORS, Node};
use super::{Outcome, UNSET};

#[derive(Debug)]
pub(super) struct Automaton {
    regex: meta::Regex,
    assumes: Assumptions,
}

/// An automaton lacks some of Java's anchors. Simpler ones stand in, on texts where they agree.
#[derive(Debug, Default)]
struct Assumptions {
    no_final_terminator: bool,
    only_line_feeds: bool,
    ascii: bool,
}

impl Automaton {
    /// `None` if the regex needs backtracking, or is too large.
    pub fn new(tree: &Node) -> Option<Automaton> {
        let mut assumes = Assumptions::default();
        let hir = translate(tree, &mut assumes)?;
        Some(Automaton { regex: meta::Builder::new().build_from_hir(&hir).ok()?, assumes })
    }

    pub fn search(&self, text: &str, start: usize, slots: &mut [usize]) -> Outcome {
        if !self.assumes.hold_for(text) {
            return Outcome::GaveUp;
        }
        let mut offsets = vec![None; slots.len()];
        if self.regex.search_slots(&Input::new(text).range(start..), &mut offsets).is_none() {
            return Outcome::NoMatch;
        }
        for (slot, offset) in slots.iter_mut().zip(offsets) {
            *slot = offset.map_or(UNSET, |offset| offset.get());
        }
        Outcome::Match
    }
}

impl Assumptions {
    fn hold_for(&self, text: &str) -> bool {
        !(self.no_final_terminator && (text.is_empty() || text.ends_with(LINE_TERMINATORS))
            || self.only_line_feeds && text.contains(&LINE_TERMINATORS[1..])
            || self.ascii && !text.is_ascii())
    }

    fn stand_in(&mut self, anchor: Anchor) -> Option<Look> {
        self.no_final_terminator |=
            matches!(anchor, Anchor::LastLineEnd { .. } | Anchor::LineStart { .. });
        self.only_line_feeds |= matches!(
            anchor,
            Anchor::LineStart { unix_lines: false } | Anchor::LineEnd { unix_lines: false }
        );
        self.ascii |= matches!(anchor, Anchor::WordBoundary { .. });
        match anchor {
            Anchor::TextStart => Some(Look::Start),
            Anchor::TextEnd | Anchor::LastLineEnd { .. } => Some(Look::End),
            Anchor::LineStart { .. } => Some(Look::StartLF),
            Anchor::LineEnd { .. } => Some(Look::EndLF),
            Anchor::WordBoundary { negated: false } => Some(Look::WordAscii),
            Anchor::WordBoundary { negated: true } => Some(Look::WordAsciiNegate),
            Anchor::SearchStart => None,
        }
    }
}

fn translate(node: &Node, assumes: &mut Assumptions) -> Option<Hir> {
    let mut inner = node
        .children()
        .iter()
        .map(|child| translate(child, assumes))
        .collect::<Option<Vec<_>>>()?;
    Some(match *node {
        Node::Class(ref class) => Hir::class(hir::Class::Unicode(class.clone())),
        Node::Sequence(_) => Hir::concat(inner),
        Node::Choice(_) => {
            // `Hir` factors out a prefix that all branches share, which changes their order of
            // preference if the prefix can match in several ways. A dead branch prevents that.
            inner.push(Hir::fail());
            Hir::alternation(inner)
        }
        Node::Repeat { min, max, greed, .. } if greed != Greed::Possessive => {
            Hir::repetition(hir::Repetition {
                min,
                max,
                greedy: greed == Greed::Greedy,
                sub: Box::new(inner.pop()?),
            })
        }
        Node::Capture { group, .. } => Hir::capture(hir::Capture {
            index: group as u32,
            name: None,
            sub: Box::new(inner.pop()?),
        }),
        Node::Anchor(anchor) => Hir::look(assumes.stand_in(anchor)?),
        _ => return None,
    })
}
