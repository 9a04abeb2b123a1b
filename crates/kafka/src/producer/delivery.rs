//! One delivery: send its events, find out which are refused, and settle each by its fate.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;
use std::time::Duration;

use millrace_core::dead_letter::Letter;
use millrace_core::queue::Claim;
use millrace_core::{Error, Result};
use rdkafka::error::RDKafkaErrorCode as Code;
use tokio::time::Instant;

use super::Publisher;
use super::layout::Flaw;
use super::link::Link;
use super::verdict::{Blame, blame};

const PARKING_PAUSE: Duration = Duration::from_secs(1);
/// How long an event may wait for a topic or partition that its headers name, while others flow.
const LONGEST_PARKING: Duration = Duration::from_secs(300);

/// Some rows of one claim.
type Run = (usize, Range<usize>);
/// A claim and a row.
type Place = (usize, usize);

enum Setback {
    Flawed(Flaw),
    Failed(Code),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    Done,
    Parked,
    Returned,
}

pub struct Delivery<'a> {
    publisher: &'a Publisher,
    link: Rc<Link>,
    claims: Vec<Claim>,
    /// An event that is not here has been acknowledged.
    setbacks: BTreeMap<Place, Setback>,
}

impl<'a> Delivery<'a> {
    pub fn new(publisher: &'a Publisher, claims: Vec<Claim>) -> Result<Self> {
        Ok(Self { publisher, link: publisher.link()?, claims, setbacks: BTreeMap::new() })
    }

    pub async fn run(mut self) -> Result<()> {
        let runs: Vec<Run> = self.claims.iter().map(Claim::rows).enumerate().collect();
        let shared = self.publisher.wire.read().await;
        self.send(&runs).await?;
        drop(shared);
        let suspects = self.suspects(self.setbacks.keys().copied());
        if !suspects.is_empty() {
            let _alone = self.publisher.wire.write().await;
            self.find_culprits(suspects).await?;
        }
        if self.setbacks.len() < runs.iter().map(|(_, rows)| rows.len()).sum() {
            self.publisher.last_accepted.set(Some(Instant::now()));
        }
        self.settle().await
    }

    async fn send(&mut self, runs: &[Run]) -> Result<()> {
        let mut flight = self.link.flight(runs.iter().map(|(_, rows)| rows.len()).sum());
        for (claim, rows) in runs {
            let mut records = self.publisher.plan.layout.over(self.claims[*claim].events());
            for row in rows.clone() {
                let setback = match records.at(row).map(|record| flight.send(&record)) {
                    Ok(Ok(())) => continue,
                    Ok(Err(Code::MessageSizeTooLarge)) => Setback::Flawed(Flaw {
                        reason: "too_large",
                        detail: "it is larger than `kafka.producer.max.request.size`".to_owned(),
                    }),
                    Ok(Err(code)) => Setback::Failed(code),
                    Err(flaw) => {
                        flight.skip();
                        Setback::Flawed(flaw)
                    }
                };
                self.setbacks.insert((*claim, row), setback);
            }
        }
        let failures = flight.answers().await?;
        if !failures.is_empty() {
            let places: Vec<Place> = runs
                .iter()
                .flat_map(|(claim, rows)| rows.clone().map(|row| (*claim, row)))
                .collect();
            let setback = |(index, code): (usize, Code)| (places[index], Setback::Failed(code));
            self.setbacks.extend(failures.into_iter().map(setback));
        }
        Ok(())
    }

    fn suspects(&self, places: impl Iterator<Item = Place>) -> Vec<Place> {
        let is_suspect = |place: &Place| match self.setbacks.get(place) {
            Some(Setback::Failed(code)) => matches!(blame(*code), Blame::Content(_)),
            _ => false,
        };
        places.filter(is_suspect).collect()
    }

    /// Halves what is refused until each record is accepted, or refused by itself.
    async fn find_culprits(&mut self, suspects: Vec<Place>) -> Result<()> {
        let mut groups = vec![suspects];
        while let Some(group) = groups.pop() {
            group.iter().for_each(|place| drop(self.setbacks.remove(place)));
            let runs: Vec<Run> = group.iter().map(|(claim, row)| (*claim, *row..row + 1)).collect();
            self.send(&runs).await?;
            let mut refused = self.suspects(group.iter().copied());
            if group.len() > 1 {
                let later = refused.split_off(refused.len() / 2);
                groups.extend([later, refused].into_iter().filter(|half| !half.is_empty()));
            }
        }
        Ok(())
    }

    async fn settle(self) -> Result<()> {
        let (mut letters, mut problem) = (Vec::new(), None);
        let judged = self.setbacks.iter().map(|(place, setback)| {
            (*place, self.judge(*place, setback, &mut letters, &mut problem))
        });
        let fates: BTreeMap<Place, Fate> = judged.filter(|(_, fate)| *fate != Fate::Done).collect();
        self.publisher.context.dead_letter(letters).await?;
        let mut is_held_up = false;
        for (index, mut claim) in self.claims.into_iter().enumerate() {
            if fates.is_empty() {
                claim.confirm();
                continue;
            }
            let fate_of = |row| fates.get(&(index, row)).copied().unwrap_or(Fate::Done);
            while !claim.rows().is_empty() {
                let fate = fate_of(claim.rows().start);
                let length = claim.rows().take_while(|row| fate_of(*row) == fate).count();
                let run = claim.split_front(length);
                match fate {
                    Fate::Done => run.confirm(),
                    Fate::Parked => is_held_up |= run.park(PARKING_PAUSE).is_err(),
                    Fate::Returned => is_held_up = true,
                }
            }
        }
        match problem {
            Some(problem) if is_held_up => return Err(Error::Failed(problem)),
            Some(problem) => {
                self.publisher.context.warn(format_args!("{problem}; they wait aside"))
            }
            None => {}
        }
        Ok(())
    }

    fn judge(
        &self,
        (claim, row): Place,
        setback: &Setback,
        letters: &mut Vec<Letter>,
        problem: &mut Option<String>,
    ) -> Fate {
        let (claim, plan) = (&self.claims[claim], &self.publisher.plan);
        let mut bury = |reason: &str, detail: String| {
            letters.push(Letter::of_row(plan.stage, reason, detail, claim.events(), row));
            Fate::Done
        };
        let code = match setback {
            Setback::Flawed(flaw) => return bury(flaw.reason, flaw.detail.clone()),
            Setback::Failed(code) => *code,
        };
        if blame(code) == Blame::Connection {
            problem.get_or_insert_with(|| self.link.unreachable());
            return Fate::Returned;
        }
        let mut records = plan.layout.over(claim.events());
        let Ok(record) = records.at(row) else { return Fate::Returned };
        let detail =
            format!("Kafka does not take records for topic {}: {code}", record.destination());
        let fate = match blame(code) {
            Blame::Content(reason) => return bury(reason, detail),
            Blame::Destination(reason) if record.is_routed => {
                let accepted = self.publisher.last_accepted.get();
                if claim.parked_since().is_some_and(|since| {
                    since.elapsed() >= LONGEST_PARKING && accepted > Some(since)
                }) {
                    return bury(reason, detail);
                }
                Fate::Parked
            }
            _ => Fate::Returned,
        };
        if fate == Fate::Returned || problem.is_none() {
            *problem = Some(detail);
        }
        fate
    }
}
