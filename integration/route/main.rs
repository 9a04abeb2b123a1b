//! Routing, in the real binary. For selectors, an HTTP source feeds three channels, each with its mock.

mod groups;
#[allow(dead_code, reason = "only its conf lines and its client are needed here")]
#[path = "../net/rig.rs"]
mod rig;

use millrace_test_support::{Agent, BulkMock, Reply, wait_until};
use rig::{BINARY, HTTP, exchange, keys_of, ports_of, post};

struct Router {
    agent: Agent,
    mocks: [BulkMock; 3],
}

impl Router {
    fn new(selector: &str) -> Self {
        let mocks = [(); 3].map(|()| BulkMock::start());
        let mut conf = "a1.sources = r1\na1.channels = c0 c1 c2\na1.sinks = k0 k1 k2\n".to_owned();
        conf += &keys_of("sources.r1", &format!("{HTTP}\nchannels = c0 c1 c2"));
        for (place, mock) in mocks.iter().enumerate() {
            let sink = format!(
                "type = elasticsearch\nchannel = c{place}\nhostNames = {}
                serializer = org.apache.flume.sink.elasticsearch.ElasticSearchDynamicSerializer",
                mock.url()
            );
            conf += &keys_of(&format!("channels.c{place}"), "type = memory");
            conf += &keys_of(&format!("sinks.k{place}"), &sink);
        }
        conf += &keys_of("sources.r1.selector", selector);
        Self { agent: Agent::new(BINARY, &conf), mocks }
    }

    fn start(selector: &str) -> Self {
        let mut router = Self::new(selector);
        router.agent.start();
        router
    }

    /// One event fills `c2`, whose destination refuses everything until it is healed.
    fn start_with_c2_blocked(selector: &str) -> Self {
        let small = keys_of("channels.c2", "capacity = 1\ntransactionCapacity = 1\nkeep-alive = 0");
        let router = Self::start(&format!("{small}\n{selector}"));
        router.mocks[2].on_bulk(|_| Reply::Raw(503, String::new()));
        router
    }

    /// Each letter is an event, with itself as its `state`, except that `-` has none. Gives the status.
    fn send(&self, letters: &str) -> String {
        let event = |letter| match letter {
            '-' => "{body: '-'}".to_owned(),
            _ => format!("{{body: {letter}, headers: {{state: {letter}}}}}"),
        };
        let events: Vec<String> = letters.chars().map(event).collect();
        let request = post("/", &format!("[{}]", events.join(",")));
        exchange(ports_of(&self.agent)[0], request.as_bytes())[9..12].to_owned()
    }

    /// Stops the agent, and gives the letters that each channel has delivered.
    fn delivered(mut self) -> [String; 3] {
        self.mocks[2].heal();
        self.agent.stop();
        self.mocks.each_ref().map(|mock| {
            let documents = mock.documents();
            let mut letters: Vec<&str> =
                documents.iter().map(|one| one.source["body"].as_str().unwrap()).collect();
            letters.sort_unstable();
            letters.concat()
        })
    }
}

#[test]
fn by_default_every_channel_gets_every_event() {
    let router = Router::start("");
    assert_eq!(router.send("ab"), "200");
    assert_eq!(router.delivered(), ["ab", "ab", "ab"]);
}

#[test]
fn a_full_optional_channel_drops_and_holds_up_no_other() {
    let router = Router::start_with_c2_blocked("optional = c2");
    assert_eq!([router.send("a"), router.send("b"), router.send("c")], ["200"; 3]);
    router.agent.wait_for_log("the optional channel c2 is full");
    assert_eq!(router.delivered(), ["abc", "abc", "a"]);
}

#[test]
fn the_wait_for_an_optional_channel_ends_in_a_drop_and_not_in_a_refusal() {
    let router = Router::start_with_c2_blocked("optional = c2\na1.channels.c2.keep-alive = 3");
    assert_eq!([router.send("a"), router.send(&"b".repeat(2000))], ["200"; 2]);
    assert_eq!(router.delivered().map(|letters| letters.len()), [2001, 2001, 1]);
}

#[test]
fn a_full_required_channel_refuses_for_all_so_that_a_retry_repeats_nothing() {
    let router = Router::start_with_c2_blocked("type = replicating");
    assert_eq!([router.send("a"), router.send("b")], ["200", "503"]);
    router.mocks[2].heal();
    wait_until("room", || router.send("b") == "200");
    assert_eq!(router.delivered(), ["ab", "ab", "ab"]);
}

#[test]
fn multiplexing_sends_other_values_and_missing_headers_to_the_default() {
    let router = Router::start(
        "type = multiplexing\nheader = state\nmapping.a = c0\nmapping.b = c0 c1\ndefault = c2",
    );
    assert_eq!(router.send("abA-z"), "200");
    assert_eq!(router.delivered(), ["ab", "b", "-Az"]);
}

#[test]
fn an_optional_mapping_adds_to_the_required_channels_without_repeats() {
    let router = Router::start(
        "type = multiplexing\nheader = state\nmapping.a = c0\noptional.a = c0 c1\noptional.b = c1 c2\ndefault = c2",
    );
    assert_eq!(router.send("ab"), "200");
    assert_eq!(router.delivered(), ["a", "ab", "b"]);
}

#[test]
fn a_full_channel_refuses_only_the_events_that_are_mapped_to_it() {
    let router = Router::start_with_c2_blocked(
        "type = multiplexing\nheader = state\nmapping.a = c0\ndefault = c2",
    );
    assert_eq!([router.send("x"), router.send("y"), router.send("a")], ["200", "503", "200"]);
    assert_eq!(router.delivered(), ["a", "", "x"]);
}

#[test]
fn with_no_default_other_values_are_dropped_after_a_warning() {
    let router = Router::start("type = multiplexing\nheader = state\nmapping.a = c0");
    assert_eq!(router.send("ab"), "200");
    router.agent.wait_for_log("no mapping are dropped");
    assert_eq!(router.delivered(), ["a", "", ""]);
}

#[test]
fn a_mapping_to_a_channel_that_the_source_does_not_feed_stops_the_start() {
    let mut router = Router::start("type = multiplexing\nmapping.a = c9\ndefault = c0");
    assert!(!router.agent.wait_for_exit().success());
    assert!(router.agent.log().contains("`c9`, which this source does not feed"));
}

#[test]
fn round_robin_takes_turns_by_event_across_requests() {
    let router = Router::start("type = load_balancing");
    assert_eq!([router.send("ab"), router.send("cdefg")], ["200"; 2]);
    assert_eq!(router.delivered(), ["adg", "be", "cf"]);
}

#[test]
fn the_random_policy_gives_each_event_to_one_channel() {
    let router = Router::start("type = load_balancing\npolicy = RANDOM");
    assert_eq!(router.send(&"a".repeat(300)), "200");
    let counts = router.delivered().map(|letters| letters.len());
    assert!(counts.iter().sum::<usize>() == 300 && !counts.contains(&0), "{counts:?}");
}
