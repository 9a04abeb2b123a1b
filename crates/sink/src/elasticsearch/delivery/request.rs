//! Filling one request from claims.

use millrace_core::queue::Claim;

use super::settle::Tally;
use crate::elasticsearch::cluster::Version;
use crate::elasticsearch::document::Embedding;
use crate::elasticsearch::encoder::Encoder;
use crate::elasticsearch::settings::Settings;

/// Events that are to be sent together.
pub struct Part {
    pub claims: Vec<Claim>,
    pub embedding: Embedding,
}

impl Part {
    /// Keeps the first `count` events, and returns the others.
    pub fn split_off(&mut self, mut count: usize) -> Self {
        let mut others = Vec::new();
        for mut claim in std::mem::take(&mut self.claims) {
            let kept = count.min(claim.rows().len());
            count -= kept;
            if kept > 0 {
                self.claims.push(claim.split_front(kept));
            }
            if !claim.rows().is_empty() {
                others.push(claim);
            }
        }
        Self { claims: others, embedding: self.embedding }
    }
}

/// The events in a request's body, in the order of its items.
pub struct Request {
    pub part: Part,
    pub items: usize,
    pub drops_headers: bool,
}

impl Request {
    /// What does not fit in `most_bytes`, and what cannot be encoded, goes to the tally.
    pub fn encode(
        settings: &Settings,
        version: Version,
        Part { claims, embedding }: Part,
        most_bytes: usize,
        body: &mut Vec<u8>,
        tally: &mut Tally,
    ) -> Self {
        let part = Part { claims: Vec::with_capacity(claims.len()), embedding };
        let mut request = Self { part, items: 0, drops_headers: false };
        let mut claims = claims.into_iter();
        while let Some(mut claim) = claims.next() {
            let mut encoder = Encoder::new(settings, version, embedding, claim.events());
            let (mut unfit, mut unsent) = (Vec::new(), claim.rows());
            while !unsent.is_empty() {
                let start = body.len();
                match encoder.write_item(unsent.start, body) {
                    Ok(()) if body.len() <= most_bytes || request.items == 0 => request.items += 1,
                    Ok(()) => {
                        body.truncate(start);
                        break;
                    }
                    Err(why) => {
                        body.truncate(start);
                        unfit.push((unsent.start, why));
                    }
                }
                unsent.start += 1;
            }
            request.drops_headers |= encoder.has_dropped_headers();
            for (row, why) in unfit {
                request.add_rows_before(row, &mut claim);
                tally.give_up(claim.split_front(1), &why, settings);
            }
            if unsent.is_empty() {
                request.add(claim);
            } else {
                request.add_rows_before(unsent.start, &mut claim);
                tally.postpone(Part {
                    claims: std::iter::once(claim).chain(claims).collect(),
                    embedding,
                });
                break;
            }
        }
        request
    }

    fn add_rows_before(&mut self, row: usize, claim: &mut Claim) {
        self.add(claim.split_front(row - claim.rows().start));
    }

    fn add(&mut self, claim: Claim) {
        if !claim.rows().is_empty() {
            self.part.claims.push(claim);
        }
    }
}
