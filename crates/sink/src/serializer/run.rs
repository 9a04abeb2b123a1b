//! Parts of a delivery, for sinks that spread one over several files.

use std::ops::Range;

use millrace_core::event::Events;
use millrace_core::queue::Claim;

/// Some events that follow each other.
pub type Piece<'a> = (&'a Events, Range<usize>);

/// A [`Piece`] by its place among the claims of a delivery.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    pub claim: usize,
    pub rows: Range<usize>,
}

impl Run {
    pub fn of<'a>(&self, claims: &'a [Claim]) -> Piece<'a> {
        (claims[self.claim].events(), self.rows.clone())
    }

    /// Lengthens the last of `runs` if this one goes on from it.
    #[inline]
    pub fn add_to(self, runs: &mut Vec<Self>) {
        match runs.last_mut() {
            Some(last) if last.claim == self.claim && last.rows.end == self.rows.start => {
                last.rows.end = self.rows.end;
            }
            _ => runs.push(self),
        }
    }
}

/// Confirms every event outside `failed`, so that a retry does not repeat it, and returns the rest.
pub fn confirm_except(claims: Vec<Claim>, mut failed: Vec<Run>) -> Vec<Claim> {
    failed.sort_by_key(|run| (run.claim, run.rows.start));
    let mut joined = Vec::new();
    failed.into_iter().for_each(|run| run.add_to(&mut joined));
    let (mut failed, mut left) = (joined.into_iter().peekable(), Vec::new());
    let confirm = |claim: Claim| {
        // Confirming nothing would pass for a sign that the sink works.
        if !claim.rows().is_empty() {
            claim.confirm();
        }
    };
    for (index, mut claim) in claims.into_iter().enumerate() {
        while let Some(run) = failed.next_if(|run| run.claim == index) {
            confirm(claim.split_front(run.rows.start - claim.rows().start));
            left.push(claim.split_front(run.rows.len()));
        }
        confirm(claim);
    }
    left
}
