//! What becomes of each event once the server has spoken.

use millrace_core::dead_letter::{Letter, Stage};
use millrace_core::queue::Claim;
use millrace_core::{Context, Result, now_millis};
use tokio::time::Instant;

use super::request::{Part, Request};
use super::{BulkSink, dropped};
use crate::elasticsearch::clock::Clock;
use crate::elasticsearch::cluster::{Fault, Item, Verdict};
use crate::elasticsearch::document::Embedding;
use crate::elasticsearch::encoder::Unfit;
use crate::elasticsearch::settings::Settings;

/// The state of one delivery. Dropping it hands back all that is not settled.
#[derive(Default)]
pub struct Tally {
    /// The last is sent next.
    unsent: Vec<Part>,
    letters: Vec<Letter>,
    /// Confirmed once their letters are written.
    given_up: Vec<Claim>,
    /// Kept until the delivery ends, so that no other lane retries them before the pause is over.
    to_retry: Vec<Claim>,
    obstacle: Option<String>,
    has_progressed: bool,
}

impl Tally {
    pub fn new(part: Part) -> Self {
        Self { unsent: vec![part], ..Self::default() }
    }

    /// Once events wait for a retry, later ones are not sent ahead of them.
    pub fn next_part(&mut self) -> Option<Part> {
        self.unsent.pop_if(|part| self.to_retry.is_empty() || part.embedding == Embedding::Text)
    }

    pub fn postpone(&mut self, part: Part) {
        if !part.claims.is_empty() {
            self.unsent.push(part);
        }
    }

    pub fn give_up(&mut self, claim: Claim, why: &Unfit, settings: &Settings) {
        let events = claim.events();
        let clock = Clock::new(events, now_millis());
        for row in claim.rows() {
            let mut index = String::new();
            settings.addressing.index.write(events, row, clock.index_millis(row), &mut index);
            let detail = format!("index {index:?}: {}", why.detail);
            self.letters.push(Letter::of_row(Stage::Sink, &why.reason, detail, events, row));
        }
        self.given_up.push(claim);
    }

    pub async fn write_letters(&mut self, context: &Context) -> Result<()> {
        if !self.letters.is_empty() {
            context.dead_letter(std::mem::take(&mut self.letters)).await?;
            self.given_up.drain(..).for_each(Claim::confirm);
            self.has_progressed = true;
        }
        Ok(())
    }

    fn note_obstacle(&mut self, what: &str, why: &Unfit) {
        self.obstacle.get_or_insert_with(|| format!("{what}: {}: {}", why.reason, why.detail));
    }

    /// Why some events could not be settled.
    pub fn obstacle(&self) -> Option<&str> {
        self.obstacle.as_deref()
    }

    pub fn has_progressed(&self) -> bool {
        self.has_progressed
    }
}

impl BulkSink {
    pub(super) fn accept(
        &self,
        claims: Vec<Claim>,
        drops_headers: bool,
        sent_at: Instant,
        tally: &mut Tally,
    ) {
        if claims.is_empty() {
            return;
        }
        if drops_headers {
            dropped::record(&claims, &self.context);
        }
        claims.into_iter().for_each(Claim::confirm);
        self.hold.borrow_mut().note_acceptance(sent_at);
        tally.has_progressed = true;
    }

    pub(super) fn settle_items(
        &self,
        request: Request,
        mut items: &[Item],
        sent_at: Instant,
        tally: &mut Tally,
    ) {
        let (mut accepted, mut as_text) = (Vec::new(), Vec::new());
        let verdict = |item: &Item| Verdict::of(item, self.settings.addressing.creates());
        // An event that may become a dead letter is dealt with alone, since it has its own reason.
        let share_a_fate = |one: &Item, next: &Item| {
            verdict(one) == verdict(next)
                && (matches!(verdict(one), Verdict::Delivered | Verdict::Retry) || one == next)
        };
        for mut claim in request.part.claims {
            let own;
            (own, items) = items.split_at(claim.rows().len());
            for run in own.chunk_by(share_a_fate) {
                let mut claim = claim.split_front(run.len());
                let why = || {
                    run[0].fault.clone().map_or(Unfit::new("", ""), |Fault { kind, reason }| {
                        Unfit::new(kind, reason)
                    })
                };
                match verdict(&run[0]) {
                    Verdict::Delivered => accepted.push(claim),
                    Verdict::Retry => {
                        tally.note_obstacle("the server put off events", &why());
                        tally.to_retry.push(claim);
                    }
                    Verdict::Held => self.hold(claim, &why(), tally),
                    Verdict::Mismatched if request.part.embedding == Embedding::Objects => {
                        for row in claim.rows() {
                            let one = claim.split_front(1);
                            if self.settings.layout.embeds_json(one.events(), row) {
                                as_text.push(one);
                            } else {
                                tally.give_up(one, &why(), &self.settings);
                            }
                        }
                    }
                    Verdict::Mismatched | Verdict::Refused => {
                        tally.give_up(claim, &why(), &self.settings)
                    }
                }
            }
        }
        self.accept(accepted, request.drops_headers, sent_at, tally);
        tally.postpone(Part { claims: as_text, embedding: Embedding::Text });
    }

    /// Sets events aside so that others can pass, and gives up on them if only they are stuck.
    pub(super) fn hold(&self, claim: Claim, why: &Unfit, tally: &mut Tally) {
        let mut hold = self.hold.borrow_mut();
        if hold.has_expired(&claim) {
            return tally.give_up(claim, why, &self.settings);
        }
        let is_new = claim.parked_since().is_none();
        match hold.park(claim) {
            Ok(()) if is_new => {
                self.context.warn(format_args!("events are held: {}: {}", why.reason, why.detail))
            }
            Ok(()) => {}
            Err(claim) => tally.to_retry.push(claim),
        }
        if hold.is_full() {
            tally.note_obstacle("events are held, and there is no room to set more aside", why);
        }
    }

    /// Narrows down the event that has a whole request refused.
    pub(super) fn halve(
        &self,
        Request { mut part, items, .. }: Request,
        why: &Unfit,
        tally: &mut Tally,
    ) {
        if items == 1 {
            return part
                .claims
                .into_iter()
                .for_each(|claim| tally.give_up(claim, why, &self.settings));
        }
        let second = part.split_off(items / 2);
        tally.postpone(second);
        tally.postpone(part);
    }
}
