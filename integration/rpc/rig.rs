//! Agents for each end of a hop, and a peer that speaks by hand.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};

use millrace_core::event::Events;
use millrace_rpc::avro;
use millrace_rpc::call::{Reply, Requester};
use millrace_rpc::frames::Frame;
use millrace_test_support::{Agent, PATIENCE, wait_until};

pub const BINARY: &str = env!("CARGO_BIN_EXE_millrace");

/// Turns `a = 1; b = 2` into lines of conf.
pub fn keys(component: &str, keys: &str) -> String {
    let keys = keys.split(';').map(str::trim).filter(|key| !key.is_empty());
    keys.map(|key| format!("a1.{component}.{key}\n")).collect()
}

/// A later key replaces an earlier one, so each part may override the defaults here.
pub fn conf(source: &str, channel: &str, sink: &str) -> String {
    [
        "a1.sources = r1\na1.channels = c1\na1.sinks = k1\n".to_owned(),
        keys("sources.r1", &format!("channels = c1; {source}")),
        keys("channels.c1", &format!("type = memory; capacity = 10000; {channel}")),
        keys("sinks.k1", &format!("channel = c1; {sink}")),
    ]
    .concat()
}

/// Free, and on a loopback address of its own, so that no other test takes it meanwhile.
pub fn free_address() -> SocketAddr {
    let own = Ipv4Addr::new(127, fastrand::u8(1..), fastrand::u8(..), fastrand::u8(1..255));
    TcpListener::bind((own, 0)).unwrap().local_addr().unwrap()
}

pub fn sink_to(address: SocketAddr) -> String {
    format!("type = avro; hostname = {}; port = {}", address.ip(), address.port())
}

/// An agent, not yet started, that sends what `command` prints.
pub fn sender(command: &str, address: SocketAddr, sink: &str) -> Agent {
    let stamp = "interceptors = i1; interceptors.i1.type = static";
    let source = format!("type = exec; command = {command}; {stamp}");
    Agent::new(BINARY, &conf(&source, "", &format!("{}; {sink}", sink_to(address))))
}

/// An agent that writes what it receives to files, each event as `{headers} body`.
pub struct Collector {
    pub agent: Agent,
    pub address: SocketAddr,
}

impl Collector {
    pub fn new(source: &str, channel: &str, sink: &str) -> Self {
        let address = free_address();
        let source =
            format!("type = avro; bind = {}; port = {}; {source}", address.ip(), address.port());
        let files = "type = file_roll; sink.directory = out; sink.serializer = header_and_text";
        let agent = Agent::new(BINARY, &conf(&source, channel, &format!("{files}; {sink}")));
        agent.scratch.create_folder("out");
        Self { agent, address }
    }

    pub fn started(source: &str) -> Self {
        let mut collector = Self::new(source, "", "");
        collector.start();
        collector
    }

    pub fn start(&mut self) {
        let starts = |agent: &Agent| agent.log().matches("listening on").count();
        let before = starts(&self.agent);
        self.agent.start();
        wait_until("the source to listen", || starts(&self.agent) > before);
    }

    /// A line that is still being written, or that a kill cut short, is left out.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for path in self.agent.scratch.files_under("out") {
            let bytes = std::fs::read(path).unwrap();
            let text = String::from_utf8_lossy(&bytes);
            lines.extend(
                text.split_inclusive('\n')
                    .filter_map(|line| line.strip_suffix('\n'))
                    .map(String::from),
            );
        }
        lines
    }

    #[track_caller]
    pub fn wait_for_lines(&self, count: usize) -> Vec<String> {
        wait_until(&format!("{count} lines"), || self.lines().len() >= count);
        self.lines()
    }
}

/// What a [`sender`] of `seq COUNT` leaves at a [`Collector`].
pub fn numbered(count: usize) -> Vec<String> {
    (1..=count).map(|number| format!("{{key=value}} {number}")).collect()
}

/// The serial number and payload of a frame of one part, which is all that Millrace writes.
pub fn read_frame(socket: &mut TcpStream) -> Option<(u32, Vec<u8>)> {
    let mut head = [[0; 4]; 3];
    socket.read_exact(head.as_flattened_mut()).ok()?;
    let [serial, _, length] = head.map(u32::from_be_bytes);
    let mut payload = vec![0; length as usize];
    socket.read_exact(&mut payload).ok()?;
    Some((serial, payload))
}

/// An Avro client.
pub struct Peer {
    pub socket: TcpStream,
    client: avro::Client,
}

impl Peer {
    pub fn connect(address: SocketAddr) -> Self {
        let socket = TcpStream::connect(address).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        Self { socket, client: avro::Client::default() }
    }

    pub fn encode(&mut self, bodies: &[impl AsRef<[u8]>]) -> Vec<u8> {
        let (events, mut encoded, mut call) = (Events::from_bodies(bodies), Vec::new(), Vec::new());
        (0..events.len()).for_each(|row| self.client.write_event(&events, row, &mut encoded));
        self.client.write_call(events.len(), &encoded, &mut call);
        call
    }

    /// `None` if the source hangs up.
    pub fn reply(&mut self) -> Option<Reply> {
        let (serial, payload) = read_frame(&mut self.socket)?;
        Some(self.client.read_reply(Frame { serial, payload: &payload }).unwrap())
    }

    pub fn call(&mut self, bodies: &[impl AsRef<[u8]>]) -> Option<Reply> {
        let call = self.encode(bodies);
        self.socket.write_all(&call).ok()?;
        self.reply()
    }
}
