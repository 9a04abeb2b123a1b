//! Turns a tree into steps, last step first.

use std::ops::Range;

use super::char_set::CharSet;
use super::{Branch, Run, Scanner, Step, StepId};
use crate::regex::ahead::{Ahead, ByteSet, fixed_bytes, leading_bytes};
use crate::regex::probe::Probe;
use crate::regex::tree::{Anchor, Class, Greed, Node};

const MAX_STEPS: usize = 400;
const MAX_UNROLLED: u32 = 16;
/// The first characters of a run cost no fuel, so they must be few.
const MAX_LEAST_RUN: u32 = 128;

impl Scanner {
    /// `None` if the regex is beyond this engine.
    pub fn new(tree: &Node) -> Option<Scanner> {
        let mut builder = Builder { steps: vec![Step::Accept], nodes_left: 4 * MAX_STEPS };
        let whole = builder.node(tree, &Rest { entry: 0, ahead: Ahead::anything() })?;
        Some(Scanner {
            steps: builder.steps,
            entry: whole.entry,
            start: (!tree.is_anchored()).then(|| Probe::new(&whole.ahead)),
            leading_run: tree.leading_run().map(CharSet::new),
        })
    }
}

/// The part of the regex that is built already.
#[derive(Clone)]
struct Rest {
    entry: StepId,
    ahead: Ahead,
}

struct Builder {
    steps: Vec<Step>,
    /// Unrolling multiplies the work, even where it adds no step.
    nodes_left: usize,
}

impl Builder {
    fn node(&mut self, node: &Node, rest: &Rest) -> Option<Rest> {
        self.nodes_left = self.nodes_left.checked_sub(1)?;
        let entry = match *node {
            _ if is_fixed(node) => return self.sequence(std::slice::from_ref(node), rest),
            Node::Sequence(ref nodes) => return self.sequence(nodes, rest),
            Node::Class(ref class) => self.run(class, 1, Some(1), Greed::Possessive, rest)?,
            Node::Repeat { ref node, min, max, greed } => match **node {
                Node::Class(_) if min > MAX_LEAST_RUN => return None,
                Node::Class(ref class) => self.run(class, min, max, greed, rest)?,
                _ => return self.unrolled(node, min, max?, greed, rest),
            },
            Node::Choice(ref nodes) => {
                let branches: Option<Vec<_>> =
                    nodes.iter().map(|node| self.node(node, rest)).collect();
                self.choice(&branches?, slots_within(node))?
            }
            Node::Capture { group, ref node } => {
                let close = self.push(Step::Save { slot: 2 * group + 1, next: rest.entry })?;
                let inner = self.node(node, &Rest { entry: close, ahead: rest.ahead.clone() })?;
                return Some(Rest {
                    entry: self.push(Step::Save { slot: 2 * group, next: inner.entry })?,
                    ..inner
                });
            }
            Node::Anchor(anchor) if anchor != Anchor::SearchStart => {
                self.push(Step::Anchor { anchor, next: rest.entry })?
            }
            _ => return None,
        };
        Some(Rest { entry, ahead: rest.ahead.before(node) })
    }

    /// Neighbours of fixed width become one step.
    fn sequence(&mut self, nodes: &[Node], rest: &Rest) -> Option<Rest> {
        let mut rest = rest.clone();
        for group in nodes.chunk_by(|a, b| is_fixed(a) && is_fixed(b)).rev() {
            let Some(sets) = group.iter().map(fixed).collect::<Option<Vec<_>>>() else {
                rest = self.node(&group[0], &rest)?;
                continue;
            };
            let (sets, next) = (sets.concat(), rest.entry);
            self.nodes_left = self.nodes_left.checked_sub(sets.len())?;
            let step = match only_byte(&sets) {
                Some(byte) => Step::Byte { byte, next },
                None => Step::Bytes { sets, next },
            };
            let ahead = group.iter().rfold(rest.ahead, |ahead, node| ahead.before(node));
            rest = Rest { entry: self.push(step)?, ahead };
        }
        Some(rest)
    }

    fn run(
        &mut self,
        class: &Class,
        min: u32,
        max: Option<u32>,
        greed: Greed,
        rest: &Rest,
    ) -> Option<StepId> {
        // If the rest cannot start with a character of the run, only the longest run can do.
        let mut shared = rest.ahead.first.clone();
        shared.intersect(class);
        let greed =
            if shared.ranges().is_empty() || max == Some(min) { Greed::Possessive } else { greed };
        let (set, probe) = (CharSet::new(class), Probe::new(&rest.ahead));
        self.push(Step::Run(Box::new(Run { set, min, max, greed, probe, next: rest.entry })))
    }

    fn unrolled(
        &mut self,
        node: &Node,
        min: u32,
        max: u32,
        greed: Greed,
        rest: &Rest,
    ) -> Option<Rest> {
        // Java has rules of its own for a round that is empty, or that leaves a group unset.
        let is_plain = || match node {
            Node::Capture { node, .. } if min == max => slots_within(node).is_empty(),
            _ => slots_within(node).is_empty(),
        } && !Ahead::anything().before(node).bytes.is_empty();
        if greed == Greed::Possessive
            || !(1..=MAX_UNROLLED).contains(&max)
            || (max > 1 && !is_plain())
        {
            return None;
        }
        let mut built = rest.clone();
        for _ in min..max {
            let mut branches = [self.node(node, &built)?, rest.clone()];
            let ahead = branches[0].ahead.clone().or(rest.ahead.clone());
            if greed == Greed::Lazy {
                branches.reverse();
            }
            built = Rest { entry: self.choice(&branches, slots_within(node))?, ahead };
        }
        (0..min).try_fold(built, |built, _| self.node(node, &built))
    }

    fn choice(&mut self, branches: &[Rest], slots: Range<usize>) -> Option<StepId> {
        let branch = |rest: &Rest| Branch {
            first_bytes: leading_bytes(&rest.ahead.first),
            entry: rest.entry,
        };
        self.push(Step::Choice { branches: branches.iter().map(branch).collect(), slots })
    }

    fn push(&mut self, step: Step) -> Option<StepId> {
        self.steps.push(step);
        (self.steps.len() <= MAX_STEPS).then_some(self.steps.len() - 1)
    }
}

/// The node as one set for each byte, if it always takes the same few bytes.
fn fixed(node: &Node) -> Option<Vec<ByteSet>> {
    match node {
        Node::Class(class) => fixed_bytes(class),
        Node::Repeat { node, min, max, .. } if *max == Some(*min) && *min <= MAX_UNROLLED => {
            match &**node {
                Node::Class(class) => Some(fixed_bytes(class)?.repeat(*min as usize)),
                _ => None,
            }
        }
        _ => None,
    }
}

fn is_fixed(node: &Node) -> bool {
    fixed(node).is_some()
}

fn only_byte(sets: &[ByteSet]) -> Option<u8> {
    let [set] = sets else { return None };
    let mut members = (0..=255).filter(|byte| set[usize::from(*byte)]);
    members.next().filter(|_| members.next().is_none())
}

/// Groups are numbered as they open, so those within a node are neighbours.
fn slots_within(node: &Node) -> Range<usize> {
    let own = match node {
        Node::Capture { group, .. } => 2 * group..2 * group + 2,
        _ => 0..0,
    };
    let parts = std::iter::once(own).chain(node.children().iter().map(slots_within));
    parts
        .filter(|slots| !slots.is_empty())
        .reduce(|first, last| first.start..last.end)
        .unwrap_or(0..0)
}
