//! Sink groups. Each sink keeps its own runner; the group only says whose turn it is to take.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use millrace_config::{Component, Section};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until};

use crate::{Backoff, lock};

/// The first is the default.
pub static PROCESSORS: &[&Component<Processor>] = &[&DEFAULT, &FAILOVER, &LOAD_BALANCE];

const FIRST_PENALTY: Duration = Duration::from_secs(2);

static DEFAULT: Component<Processor> = Component {
    aliases: &["default"],
    classes: &["org.apache.flume.sink.DefaultSinkProcessor"],
    summary: "Runs the group's one sink.",
    configure: |section| {
        if members(section).len() > 1 {
            section.error(
                "the default processor takes one sink, and Flume would run none of these",
                "set `processor.type` to `failover` or `load_balance`",
            );
            return None;
        }
        Some(Processor { order: Order::Priority(Vec::new()), penalty: Backoff::default() })
    },
};

static FAILOVER: Component<Processor> = Component {
    aliases: &["failover"],
    classes: &["org.apache.flume.sink.FailoverSinkProcessor"],
    summary: "Sends through the working sink with the highest `priority.SINK`.",
    configure: |section| {
        let help = "The longest rest of a sink that has failed.";
        let longest = section.key("maxpenalty", help).lenient().millis(30_000);
        let priority = |name: &str| {
            let key = section.key(&format!("priority.{name}"), "Higher goes first.").lenient();
            (name.to_owned(), key.optional_number(i64::MIN).unwrap_or(-1))
        };
        let order = Order::Priority(members(section).into_iter().map(priority).collect());
        Some(Processor { order, penalty: Backoff::new(FIRST_PENALTY, longest) })
    },
};

static LOAD_BALANCE: Component<Processor> = Component {
    aliases: &["load_balance"],
    classes: &["org.apache.flume.sink.LoadBalancingSinkProcessor"],
    summary: "Shares batches among the working sinks.",
    configure: |section| {
        let choices = [("round_robin", Order::RoundRobin), ("random", Order::Random)];
        let choices = choices.each_ref().map(|(name, order)| (*name, order));
        let order = section.key("selector", "How the next sink is picked.").choice(&choices);
        let help = "Rest a failed sink for up to `selector.maxTimeOut`, not five seconds at most.";
        let backs_off = section.key("backoff", help).flag(false);
        let longest = section.key("selector.maxTimeOut", "The longest rest.").millis(30_000);
        let penalty = match backs_off && !longest.is_zero() {
            true => Backoff::new(FIRST_PENALTY, longest),
            false => Backoff::default(),
        };
        Some(Processor { order: order.clone(), penalty })
    },
};

fn members<'a>(processor: &Section<'a>) -> Vec<&'a str> {
    processor.parent().peek_list("sinks")
}

#[derive(Clone)]
enum Order {
    Priority(Vec<(String, i64)>),
    RoundRobin,
    Random,
}

#[derive(Clone)]
pub struct Processor {
    order: Order,
    penalty: Backoff,
}

impl Processor {
    /// A seat for each of `sinks`, which drain one channel.
    pub fn seat<'a>(&self, mut sinks: Vec<&'a str>) -> Vec<(&'a str, Seat)> {
        if let Order::Priority(priorities) = &self.order {
            let priority = |sink| priorities.iter().find(|(name, _)| name == sink).map(|at| at.1);
            sinks.sort_by_key(|sink| std::cmp::Reverse(priority(*sink)));
        }
        let member = Member { penalty: self.penalty.clone(), state: State::Working };
        let turns = Mutex::new(Turns { members: vec![member; sinks.len()], next: 0 });
        let group = Arc::new(Group { order: self.order.clone(), turns, changed: Notify::new() });
        let seat = |(place, sink)| (sink, Seat { group: Arc::clone(&group), place });
        sinks.into_iter().enumerate().map(seat).collect()
    }
}

struct Group {
    order: Order,
    turns: Mutex<Turns>,
    changed: Notify,
}

struct Turns {
    members: Vec<Member>,
    next: usize,
}

#[derive(Clone)]
struct Member {
    penalty: Backoff,
    state: State,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Working,
    RestingUntil(Instant),
    /// Its rest is over, and so is its runner's own pause, which the others must not wait for.
    Rested,
    /// It has taken one batch after a rest. The others go on meanwhile.
    OnTrial,
}

/// One sink's place in its group.
#[derive(Clone)]
pub struct Seat {
    group: Arc<Group>,
    place: usize,
}

impl Seat {
    /// Whether this is the sink that the group tries first.
    pub fn is_first(&self) -> bool {
        self.place == 0
    }

    /// Runs `take`, which must be cancel-safe, only while it is this sink's turn.
    pub(super) async fn take_in_turn<T>(&self, take: impl AsyncFn() -> T) -> T {
        loop {
            let changed = self.group.changed.notified();
            let (is_mine, rest_end) = self.standing();
            tokio::select! {
                biased;
                () = changed => {}
                () = sleep_until(rest_end.unwrap_or_else(Instant::now)), if rest_end.is_some() => {
                    self.enter(State::Rested);
                }
                taken = take(), if is_mine => {
                    self.pass_turn();
                    return taken;
                }
            }
        }
    }

    pub(super) fn report(&self, delivered: bool) {
        let member = &mut lock(&self.group.turns).members[self.place];
        match member.state {
            State::Working if delivered => return,
            _ if delivered => {
                member.penalty.reset();
                member.state = State::Working;
            }
            // Deliveries that fail together count as one failure.
            State::RestingUntil(moment) if moment > Instant::now() => return,
            _ => member.state = State::RestingUntil(Instant::now() + member.penalty.next_pause()),
        }
        self.group.changed.notify_waiters();
    }

    /// Whether it is this sink's turn, and when its rest ends. When no sink works, all may try as
    /// often as their runners allow.
    fn standing(&self) -> (bool, Option<Instant>) {
        let turns = lock(&self.group.turns);
        let count = turns.members.len();
        let ready = (0..count)
            .map(|step| (turns.next + step) % count)
            .find(|place| matches!(turns.members[*place].state, State::Working | State::Rested));
        let rest_end = match turns.members[self.place].state {
            State::RestingUntil(moment) => Some(moment),
            _ => None,
        };
        (ready.is_none_or(|place| place == self.place), rest_end)
    }

    fn enter(&self, state: State) {
        lock(&self.group.turns).members[self.place].state = state;
        self.group.changed.notify_waiters();
    }

    fn pass_turn(&self) {
        let mut turns = lock(&self.group.turns);
        let state = &mut turns.members[self.place].state;
        if *state != State::Working {
            *state = State::OnTrial;
        }
        turns.next = match self.group.order {
            Order::Priority(_) => 0,
            Order::RoundRobin => self.place + 1,
            Order::Random => fastrand::usize(..turns.members.len()),
        };
        self.group.changed.notify_waiters();
    }

    /// For a sink that cannot be opened, or has stopped.
    pub fn step_aside(&self) {
        self.enter(State::OnTrial);
    }

    pub(super) fn sit_down(&self) {
        self.report(true);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seats(order: Order) -> Vec<(&'static str, Seat)> {
        let penalty = Backoff::new(FIRST_PENALTY, FIRST_PENALTY);
        Processor { order, penalty }.seat(vec!["a", "b", "c"])
    }

    fn whose_turn(seats: &[(&str, Seat)]) -> String {
        seats.iter().filter(|(_, seat)| seat.standing().0).map(|(name, _)| *name).collect()
    }

    #[tokio::test(start_paused = true)]
    async fn failover_returns_to_the_first_sink_after_one_good_trial() {
        let seats = seats(Order::Priority(vec![("b".into(), 9), ("c".into(), 5), ("a".into(), 1)]));
        assert_eq!(whose_turn(&seats), "b");
        seats[0].1.report(false);
        assert_eq!(whose_turn(&seats), "c");
        seats[0].1.take_in_turn(async || ()).await;
        assert_eq!(whose_turn(&seats), "c");
        seats[0].1.report(true);
        assert_eq!(whose_turn(&seats), "b");
    }

    #[tokio::test(start_paused = true)]
    async fn a_rested_sink_gets_no_turn_until_it_asks_for_one() {
        let seats = seats(Order::Priority(Vec::new()));
        seats[0].1.report(false);
        tokio::time::sleep(FIRST_PENALTY * 2).await;
        assert_eq!(whose_turn(&seats), "b");
        assert_eq!(seats[0].1.take_in_turn(async || whose_turn(&seats)).await, "a");
    }

    #[tokio::test(start_paused = true)]
    async fn round_robin_skips_a_failed_sink_and_lets_all_try_when_none_works() {
        let seats = seats(Order::RoundRobin);
        seats[1].1.report(false);
        seats[0].1.take_in_turn(async || ()).await;
        assert_eq!(whose_turn(&seats), "c");
        seats[0].1.report(false);
        seats[2].1.report(false);
        assert_eq!(whose_turn(&seats), "abc");
    }
}
