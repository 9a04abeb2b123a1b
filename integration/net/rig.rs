//! An agent with one source, whose events arrive as documents in a mock.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpStream, UdpSocket};

use millrace_test_support::{Agent, BulkMock, PATIENCE, Pki, Reply};
use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_millrace");
pub const NETCAT: &str = "type = netcat\nbind = 127.0.0.1\nport = 0";
pub const SYSLOG: &str = "type = syslogtcp\nhost = 127.0.0.1\nport = 0";
pub const HTTP: &str = "type = http\nbind = 127.0.0.1\nport = 0";
/// With the files of [`Rig::write_certificates`].
pub const TLS: &str = "ssl = true\nkeystore = server.pem";

pub struct Rig {
    pub agent: Agent,
    pub mock: BulkMock,
    pub ports: Vec<u16>,
}

/// Each line is a key of `component`, unless it starts with `a1.`.
pub fn keys_of(component: &str, keys: &str) -> String {
    let full = |line: &str| match line.starts_with("a1.") {
        true => format!("{line}\n"),
        false => format!("a1.{component}.{line}\n"),
    };
    keys.lines().map(str::trim).filter(|line| !line.is_empty()).map(full).collect()
}

pub fn conf(source: &str, sink: &str) -> String {
    "a1.sources = r1\na1.channels = c1\na1.sinks = k1\na1.channels.c1.type = memory\n".to_owned()
        + &keys_of("sources.r1", &format!("channels = c1\n{source}"))
        + &keys_of("sinks.k1", &format!("channel = c1\n{sink}"))
}

impl Rig {
    pub fn new(source: &[&str]) -> Self {
        let mock = BulkMock::start();
        let sink = format!(
            "type = elasticsearch\nhostNames = {}\nbatchSize = 1000
            serializer = org.apache.flume.sink.elasticsearch.ElasticSearchDynamicSerializer",
            mock.url()
        );
        let rig = Self {
            agent: Agent::new(BINARY, &conf(&source.join("\n"), &sink)),
            mock,
            ports: Vec::new(),
        };
        rig.write_certificates();
        rig
    }

    pub fn start(source: &[&str]) -> Self {
        Self::new(source).listening()
    }

    /// The destination refuses everything until the mock is healed, and one event fills the channel.
    pub fn start_blocked(source: &[&str]) -> Self {
        let channel = "a1.channels.c1.capacity = 1\na1.channels.c1.transactionCapacity = 1";
        let rig = Self::new(&[source, &[channel]].concat());
        rig.mock.on_bulk(|_| Reply::Raw(503, String::new()));
        rig.listening()
    }

    fn write_certificates(&self) {
        let pki = Pki::default();
        let (certificate, key) = pki.issue_pem("127.0.0.1");
        self.agent.scratch.write("server.pem", certificate + &key);
        self.agent.scratch.write("ca.pem", pki.authority_pem());
    }

    pub fn listening(mut self) -> Self {
        self.agent.start();
        self.ports = ports_of(&self.agent);
        self
    }

    pub fn connect(&self) -> TcpStream {
        connect(self.ports[0])
    }

    /// Sends all of it, and returns all that comes back.
    pub fn exchange(&self, bytes: impl AsRef<[u8]>) -> String {
        exchange(self.ports[0], bytes.as_ref())
    }

    pub fn send_datagram(&self, bytes: impl AsRef<[u8]>) -> u16 {
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        socket.send_to(bytes.as_ref(), ("127.0.0.1", self.ports[0])).unwrap();
        socket.local_addr().unwrap().port()
    }

    pub fn events(&self, count: usize) -> Vec<Value> {
        self.mock.wait_for_documents(count).into_iter().map(|document| document.source).collect()
    }

    /// Sorted.
    pub fn bodies(&self, count: usize) -> Vec<String> {
        let mut bodies: Vec<String> = self
            .events(count)
            .iter()
            .map(|event| event["body"].as_str().unwrap().to_owned())
            .collect();
        bodies.sort();
        bodies
    }
}

pub fn ports_of(agent: &Agent) -> Vec<u16> {
    agent.wait_for_log("listening on ");
    let log = agent.log();
    let line = log.rsplit("listening on ").next().unwrap().lines().next().unwrap();
    line.split([' ', ',']).filter_map(|word| word.rsplit_once(':')?.1.parse().ok()).collect()
}

pub fn connect(port: u16) -> TcpStream {
    let stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream
}

pub fn exchange(port: u16, bytes: &[u8]) -> String {
    let mut stream = connect(port);
    stream.write_all(bytes).unwrap();
    stream.shutdown(Shutdown::Write).unwrap();
    read_all(&stream)
}

pub fn read_all(mut stream: &TcpStream) -> String {
    let mut reply = String::new();
    stream.read_to_string(&mut reply).unwrap();
    reply
}

/// Sends a message, and returns the first line of the answer.
pub fn ask(mut stream: &TcpStream, message: &str) -> String {
    stream.write_all(message.as_bytes()).unwrap();
    BufReader::new(stream).lines().next().unwrap().unwrap()
}

pub fn post(target: &str, body: &str) -> String {
    format!("POST {target} HTTP/1.1\r\nHost: a\r\nContent-Length: {}\r\n\r\n{body}", body.len())
}
