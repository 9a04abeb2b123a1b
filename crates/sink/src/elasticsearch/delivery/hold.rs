//! Events that the cluster's state keeps out: a closed index, a block, a missing pipeline.
//!
//! They are given up on only when the cluster has long been taking others. While it takes
//! nothing, waiting costs nothing.

use std::time::Duration;

use millrace_core::queue::Claim;
use tokio::time::Instant;

const SHORTEST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

pub struct Hold {
    timeout: Duration,
    /// When the first and the last accepted request since the latest long silence were sent.
    accepting: Option<(Instant, Instant)>,
    is_full: bool,
}

impl Hold {
    pub fn new(timeout: Duration) -> Self {
        Self { timeout, accepting: None, is_full: false }
    }

    pub fn note_acceptance(&mut self, sent_at: Instant) {
        self.is_full = false;
        // A block is lifted from one index after another, so after an outage the time starts anew.
        self.accepting = Some(match self.accepting {
            Some((first, last)) if sent_at.duration_since(last) < self.timeout => {
                (first, last.max(sent_at))
            }
            _ => (sent_at, sent_at),
        });
    }

    pub fn has_expired(&self, claim: &Claim) -> bool {
        claim.parked_since().is_some_and(|since| self.has_waited_in_vain(since))
    }

    fn has_waited_in_vain(&self, since: Instant) -> bool {
        self.accepting
            .is_some_and(|(first, last)| last > since && since.max(first).elapsed() >= self.timeout)
    }

    pub fn park(&mut self, claim: Claim) -> Result<(), Claim> {
        let held_for = claim.parked_since().map(|since| since.elapsed());
        let parked =
            claim.park((held_for.unwrap_or_default() / 2).clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
        if held_for.is_none() {
            self.is_full = parked.is_err();
        }
        parked
    }

    /// Whether the last events that were new to the hold found no room, with nothing accepted since.
    pub fn is_full(&self) -> bool {
        self.is_full
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::advance;

    use super::*;

    const TIMEOUT: Duration = Duration::from_secs(300);

    #[tokio::test(start_paused = true)]
    async fn time_runs_out_only_while_others_are_accepted() {
        let mut hold = Hold::new(TIMEOUT);
        let since = Instant::now();
        hold.note_acceptance(since);
        advance(TIMEOUT * 10).await;
        assert!(!hold.has_waited_in_vain(since), "nothing was accepted meanwhile");
        hold.note_acceptance(Instant::now());
        assert!(!hold.has_waited_in_vain(since), "the outage has only just ended");
        advance(TIMEOUT).await;
        assert!(hold.has_waited_in_vain(since));
    }
}
