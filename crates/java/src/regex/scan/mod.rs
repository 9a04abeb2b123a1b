//! The fast engine, for the regexes that logs are mostly cut up with.
//!
//! It takes literals, classes, repeats of a class, choices, groups and anchors, but no unbounded
//! repeat of a group, no look-around and no back reference. It backtracks in Java's order, but
//! measures a run and finds the places worth returning to with SIMD, not byte by byte.

mod build;
mod char_set;
mod search;

use std::ops::Range;

use super::ahead::ByteSet;
use super::probe::Probe;
use super::tree::{Anchor, Greed};
use char_set::CharSet;

/// Steps that each name an earlier one to go on with. So there are no cycles,
/// and a search recurses no deeper than there are steps.
#[derive(Debug)]
pub(super) struct Scanner {
    steps: Vec<Step>,
    entry: StepId,
    /// Finds where a match may start. `None` if that is the start of the text alone.
    start: Option<Probe>,
    /// As `Node::leading_run`.
    leading_run: Option<CharSet>,
}

type StepId = usize;

#[derive(Debug)]
#[repr(u8)]
enum Step {
    Accept,
    Byte {
        byte: u8,
        next: StepId,
    },
    Bytes {
        sets: Vec<ByteSet>,
        next: StepId,
    },
    Run(Box<Run>),
    /// `slots` are those of the groups within, which a failed branch may have set.
    Choice {
        branches: Vec<Branch>,
        slots: Range<usize>,
    },
    Save {
        slot: usize,
        next: StepId,
    },
    Anchor {
        anchor: Anchor,
        next: StepId,
    },
}

#[derive(Debug)]
struct Run {
    set: CharSet,
    min: u32,
    max: Option<u32>,
    greed: Greed,
    /// Finds where `next` may match.
    probe: Probe,
    next: StepId,
}

#[derive(Debug)]
struct Branch {
    first_bytes: ByteSet,
    entry: StepId,
}
