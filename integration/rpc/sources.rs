//! What a source answers, and what it bounds.

use std::io::Write;

use flate2::Compression;
use flate2::write::ZlibEncoder;
use millrace_rpc::call::Reply;
use millrace_test_support::wait_until;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::rig::{Collector, Peer, free_address, keys, sink_to};

const ACCEPTED: Option<Reply> = Some(Reply::Accepted);

fn peak_mib(collector: &Collector) -> usize {
    let status =
        std::fs::read_to_string(format!("/proc/{}/status", collector.agent.pid())).unwrap();
    let line = status.lines().find(|line| line.starts_with("VmHWM")).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<usize>().unwrap() >> 10
}

#[test]
fn a_full_channel_answers_failed_and_takes_none_of_the_call() {
    let mut last = Collector::new("", "", "");
    let channel = "capacity = 2; transactionCapacity = 2; keep-alive = 1";
    let mut first = Collector::new("", channel, &sink_to(last.address));
    first.start();
    let mut peer = Peer::connect(first.address);
    assert_eq!(peer.call(&["a", "b"]), ACCEPTED);
    assert!(matches!(peer.call(&["refused"]), Some(Reply::Refused(_))));
    last.start();
    wait_until("room", || peer.call(&["c"]) == ACCEPTED);
    assert_eq!(last.wait_for_lines(3), ["{} a", "{} b", "{} c"]);
}

#[test]
fn a_full_optional_channel_refuses_nobody() {
    let mut collector =
        Collector::new("channels = c1 c2; selector.optional = c2", "keep-alive = 1", "");
    let stuck = keys("sinks.k2", &format!("channel = c2; {}", sink_to(free_address())));
    let small =
        keys("channels.c2", "type = memory; capacity = 1; transactionCapacity = 1; keep-alive = 1");
    let more = format!("a1.channels = c1 c2\na1.sinks = k1 k2\n{stuck}{small}");
    collector.agent.scratch.append("flume.conf", more);
    collector.start();
    let mut peer = Peer::connect(collector.address);
    (0..4).for_each(|_| assert_eq!(peer.call(&["a"]), ACCEPTED));
}

#[test]
fn the_filter_turns_a_peer_away_before_it_is_heard() {
    for (rules, reply) in [("deny:ip:127.*", None), ("allow:ip:127.*,deny:ip:*", ACCEPTED)] {
        let collector = Collector::started(&format!("ipFilter = true; ipFilterRules = {rules}"));
        assert_eq!(Peer::connect(collector.address).call(&["a"]), reply);
    }
}

#[test]
fn slow_and_broken_peers_hold_up_no_other() {
    let collector = Collector::started("maxCallBytes = 100000");
    let [mut slow, mut broken, mut large, mut good] = [collector.address; 4].map(Peer::connect);
    let call = slow.encode(&["slow".repeat(9000)]);
    slow.socket.write_all(&call[..20_000]).unwrap();
    broken.socket.write_all(b"GET / HTTP/1.1\r\n\r\n").unwrap();
    assert_eq!((broken.reply(), large.call(&[[0; 100_000]])), (None, None));
    collector.agent.wait_for_log("larger than `maxCallBytes`");
    assert_eq!(good.call(&["good"]), ACCEPTED);
    slow.socket.write_all(&call[20_000..]).unwrap();
    assert_eq!(slow.reply(), ACCEPTED);
    assert_eq!(collector.wait_for_lines(2)[0], "{} good");
}

#[test]
fn a_silent_peer_is_closed_after_the_idle_time() {
    let collector = Collector::started("idleTimeout = 100");
    assert_eq!(Peer::connect(collector.address).reply(), None);
    collector.agent.wait_for_log("idleTimeout");
}

#[test]
fn inflating_stops_at_the_limit() {
    let collector = Collector::started("compression-type = deflate; maxCallBytes = 1000000");
    let mut stream = ZlibEncoder::new(Peer::connect(collector.address).socket, Compression::fast());
    let part = [&8188_u32.to_be_bytes()[..], &[0; 8188]].concat();
    stream.write_all(&[1_u32, 200_000].map(u32::to_be_bytes).concat()).unwrap();
    assert!((0..200_000).any(|_| stream.write_all(&part).is_err()));
    collector.agent.wait_for_log("larger than `maxCallBytes`");
    assert!(peak_mib(&collector) < 64);
}

#[test]
fn a_call_larger_than_the_budget_and_the_channel_arrives_once() {
    let mut collector = Collector::new("maxBufferedBytes = 100000", "capacity = 100", "");
    collector.start();
    let bodies: Vec<String> = (0..5000).map(|number| format!("{number:1000}")).collect();
    assert_eq!(Peer::connect(collector.address).call(&bodies), ACCEPTED);
    let lines = collector.wait_for_lines(5000);
    assert!(lines.iter().map(|line| &line[3..]).eq(&bodies));
}

#[test]
fn a_thousand_senders_at_once_fit_in_64_mib() {
    let limit = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit }).unwrap();
    let mut collector = Collector::new("", "keep-alive = 60", "type = null");
    collector.start();
    let mut peers: Vec<Peer> = (0..1000).map(|_| Peer::connect(collector.address)).collect();
    let bodies = [[b'x'; 200]; 100];
    let call = peers.iter_mut().map(|peer| peer.encode(&bodies)).last().unwrap();
    for half in call.chunks(call.len() / 2 + 1) {
        peers.iter_mut().for_each(|peer| peer.socket.write_all(half).unwrap());
    }
    peers.iter_mut().for_each(|peer| assert_eq!(peer.reply(), ACCEPTED));
    assert!(peak_mib(&collector) < 64, "{} MiB", peak_mib(&collector));
}
