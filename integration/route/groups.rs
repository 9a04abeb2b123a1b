//! Sink groups: two Elasticsearch sinks drain one channel, each to its mock.

use std::collections::BTreeSet;

use millrace_test_support::{Agent, BulkMock, Reply, wait_until};

use crate::rig::{BINARY, NETCAT, conf, exchange, keys_of, ports_of};

const FAILOVER: &str = "type = failover\nmaxpenalty = 100\npriority.k1 = 1\npriority.k2 = 2";

struct Group {
    agent: Agent,
    /// Those of `k1` and `k2`.
    mocks: [BulkMock; 2],
    sent: usize,
}

impl Group {
    fn start(processor: &str) -> Self {
        let mocks = [(); 2].map(|()| BulkMock::start());
        let [first, second] = mocks.each_ref().map(|mock| {
            format!(
                "type = elasticsearch\nchannel = c1\nhostNames = {}
                serializer = org.apache.flume.sink.elasticsearch.ElasticSearchDynamicSerializer",
                mock.url()
            )
        });
        let conf = [
            conf(NETCAT, &first),
            keys_of("sinks.k2", &second),
            "a1.sinks = k1 k2\na1.sinkgroups = g1\na1.sinkgroups.g1.sinks = k1 k2\n".to_owned(),
            keys_of("sinkgroups.g1.processor", processor),
        ];
        let mut agent = Agent::new(BINARY, &conf.concat());
        agent.start();
        Self { agent, mocks, sent: 0 }
    }

    /// Sends one event, and says which mock it reaches.
    fn send(&mut self) -> usize {
        self.sent += 1;
        let body = self.sent.to_string();
        assert_eq!(exchange(ports_of(&self.agent)[0], format!("{body}\n").as_bytes()), "OK\n");
        let has_it = |mock: &BulkMock| mock.documents().iter().any(|it| it.source["body"] == *body);
        wait_until("the event", || self.mocks.iter().any(has_it));
        self.mocks.iter().position(has_it).unwrap()
    }

    /// Either sink may open first, and has the channel to itself until the other does.
    fn wait_for_a_turn_of(&mut self, mock: usize) {
        wait_until("that sink's turn", || self.send() == mock);
    }

    fn assert_each_arrived_once(mut self) {
        self.agent.stop();
        let documents = self.mocks.iter().flat_map(BulkMock::documents);
        let bodies: Vec<String> = documents.map(|it| it.source["body"].to_string()).collect();
        assert_eq!((bodies.len(), BTreeSet::from_iter(&bodies).len()), (self.sent, self.sent));
    }
}

#[test]
fn failover_leaves_a_failing_cluster_and_returns_to_it() {
    let mut group = Group::start(FAILOVER);
    group.wait_for_a_turn_of(1);
    assert_eq!([(); 3].map(|()| group.send()), [1; 3]);
    for failure in [|| Reply::Raw(503, String::new()), || Reply::HangUp] {
        group.mocks[1].on_bulk(move |_| failure());
        assert_eq!([(); 3].map(|()| group.send()), [0; 3]);
        group.mocks[1].heal();
        group.wait_for_a_turn_of(1);
    }
    group.assert_each_arrived_once();
}

#[test]
fn load_balance_takes_turns_and_passes_over_a_failing_cluster() {
    let mut group = Group::start("type = load_balance");
    group.wait_for_a_turn_of(0);
    group.wait_for_a_turn_of(1);
    assert_eq!([(); 4].map(|()| group.send()), [0, 1, 0, 1]);
    group.mocks[0].on_bulk(|_| Reply::Raw(503, String::new()));
    assert_eq!([(); 4].map(|()| group.send()), [1; 4]);
    group.mocks[0].heal();
    group.wait_for_a_turn_of(0);
    group.assert_each_arrived_once();
}
