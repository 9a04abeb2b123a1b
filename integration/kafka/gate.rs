//! A door before a mock broker, for what the mock lacks: TLS, logins, and records that it refuses.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use millrace_kafka::rdkafka::types::RDKafkaApiKey;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use crate::cluster::{Cluster, Topic};
use crate::login::Login;

const PRODUCE: u8 = 0;
const METADATA: u8 = 3;
const FIND_COORDINATOR: u8 = 10;
const SASL_HANDSHAKE: u8 = 17;
const API_VERSIONS: u8 = 18;
const SASL_AUTHENTICATE: u8 = 36;

/// A request that holds the word `POISON` is always refused.
#[derive(Clone, Default)]
pub struct Rules {
    pub tls: Option<Arc<ServerConfig>>,
    /// The one SASL mechanism that is offered, and then demanded.
    pub mechanism: Option<&'static str>,
    pub largest_request: Option<usize>,
}

pub struct Gate {
    port: u16,
}

impl Gate {
    /// `cluster` is a mock with one broker.
    pub fn open(cluster: &Cluster, rules: Rules) -> Self {
        // The last version with fields of fixed length.
        cluster.mock().apiversion(RDKafkaApiKey::Produce, Some(0), Some(7)).unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (port, broker) = (listener.local_addr().unwrap().port(), cluster.brokers.clone());
        std::thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let Ok(broker) = TcpStream::connect(&broker) else { return };
                socket.set_nodelay(true).and(broker.set_nodelay(true)).unwrap();
                let rules = rules.clone();
                std::thread::spawn(move || match &rules.tls {
                    Some(config) => {
                        let tls = ServerConnection::new(Arc::clone(config)).unwrap();
                        relay(StreamOwned::new(tls, socket), broker, port, &rules)
                    }
                    None => relay(socket, broker, port, &rules),
                });
            }
        });
        Self { port }
    }

    /// The topic as it is reached through the gate.
    pub fn before(&self, topic: &Topic) -> Topic {
        Topic { brokers: format!("127.0.0.1:{}", self.port), ..topic.clone() }
    }
}

fn relay(
    mut client: impl Read + Write,
    mut broker: TcpStream,
    port: u16,
    rules: &Rules,
) -> io::Result<()> {
    let address = |port: u16| [&b"127.0.0.1\0\0"[..], &port.to_be_bytes()].concat();
    let (inner, outer) = (address(broker.peer_addr()?.port()), address(port));
    let mut login = rules.mechanism.map(Login::new);
    loop {
        let request = read_frame(&mut client)?;
        let (kind, id, body) =
            (request[1], &request[4..8], &request[8 + string_length(&request[8..])..]);
        let own_answer = match (kind, &mut login) {
            (API_VERSIONS, _) => None,
            (SASL_HANDSHAKE, Some(login)) => Some(login.handshake(&body[2..])),
            (SASL_AUTHENTICATE, Some(login)) => Some(login.authenticate(&body[4..])),
            (_, Some(login)) if !login.is_done => return Ok(()),
            (PRODUCE, _) => refusal(body, rules),
            _ => None,
        };
        if let Some(answer) = own_answer {
            write_frame(&mut client, &[id, &answer].concat())?;
            continue;
        }
        write_frame(&mut broker, &request)?;
        let mut answer = read_frame(&mut broker)?;
        if kind == API_VERSIONS && answer[4..6] == [0, 0] {
            answer[9] += 2;
            answer
                .splice(10..10, [0, SASL_HANDSHAKE, 0, 0, 0, 1, 0, SASL_AUTHENTICATE, 0, 0, 0, 0]);
        }
        while let (METADATA | FIND_COORDINATOR, Some(place)) = (kind, find(&answer, &inner)) {
            answer[place..place + outer.len()].copy_from_slice(&outer);
        }
        write_frame(&mut client, &answer)?;
    }
}

/// The answer to a request for one partition, if it is refused.
fn refusal(body: &[u8], rules: &Rules) -> Option<Vec<u8>> {
    const MESSAGE_TOO_LARGE: u8 = 10;
    const INVALID_RECORD: u8 = 87;
    let code = match rules.largest_request {
        Some(largest) if body.len() > largest => MESSAGE_TOO_LARGE,
        _ => find(body, b"POISON").map(|_| INVALID_RECORD)?,
    };
    // Past a null transaction, the acks and the time-out, both sides name the topic and partition.
    let names = &body[8..12 + string_length(&body[12..]) + 8];
    Some([names, &[0, code], &[0xff; 24], &[0; 4]].concat())
}

fn string_length(bytes: &[u8]) -> usize {
    2 + i16::from_be_bytes([bytes[0], bytes[1]]).max(0) as usize
}

fn find(bytes: &[u8], part: &[u8]) -> Option<usize> {
    bytes.windows(part.len()).position(|window| window == part)
}

fn read_frame(from: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut length = [0; 4];
    from.read_exact(&mut length)?;
    let mut frame = vec![0; u32::from_be_bytes(length) as usize];
    from.read_exact(&mut frame).map(|()| frame)
}

fn write_frame(to: &mut impl Write, frame: &[u8]) -> io::Result<()> {
    to.write_all(&[&(frame.len() as u32).to_be_bytes(), frame].concat())?;
    to.flush()
}
