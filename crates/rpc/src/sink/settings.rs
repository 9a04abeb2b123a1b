//! The keys of Flume's RPC client, which its sinks and `avro-client` share.

use std::time::Duration;

use millrace_config::{Key, Section};
use millrace_tls::HopSettings;

use super::address::Address;
use crate::call::Requester;
use crate::{avro, kerberos, thrift};

const DEFAULT_TIMEOUT_MILLIS: &str = "20000";

#[derive(Clone)]
pub(crate) struct Settings {
    pub hosts: Vec<Address>,
    pub order: Order,
    pub dialect: Dialect,
    pub batch_size: usize,
    pub connect_timeout: Duration,
    pub request_timeout: Duration,
    pub reset_interval: Option<Duration>,
    pub tls: Option<HopSettings>,
}

#[derive(Clone, Copy)]
pub(crate) enum Order {
    /// Stays with a host until it fails.
    Failover {
        attempts: usize,
    },
    Balanced {
        at_random: bool,
        longest_rest: Duration,
    },
}

#[derive(Clone, Copy)]
pub(crate) enum Dialect {
    Avro { deflate_level: Option<u32> },
    Thrift(thrift::Protocol),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum ClientType {
    Avro,
    Failover,
    Balanced,
    Thrift,
}

impl Settings {
    pub fn of_avro_sink(section: &Section<'_>) -> Option<Self> {
        let own = Address::of_sink(section);
        Self::read(section, Some(own), ClientType::read(section))
    }

    pub fn of_thrift_sink(section: &Section<'_>) -> Option<Self> {
        let settings = Self::read(section, Some(Address::of_sink(section)), ClientType::Thrift);
        kerberos::refuse(section, &["client-principal", "client-keytab", "server-principal"]);
        settings
    }

    /// From the file that `--rpcProps` names.
    pub fn of_client(section: &Section<'_>) -> Option<Self> {
        Self::read(section, None, ClientType::read(section))
    }

    /// `own` is the address that a sink has in `hostname` and `port`, if those are valid.
    fn read(
        section: &Section<'_>,
        own: Option<Option<Address>>,
        client: ClientType,
    ) -> Option<Self> {
        let batch_size = section.key("batch-size", "The most events in one call.").lenient();
        let batch_size = batch_size.positive(100);
        let connect_timeout = timeout(section.key("connect-timeout", "The wait for a connection."));
        let request_timeout = timeout(section.key("request-timeout", "The wait for an answer."));
        let reset_seconds = section
            .key("reset-connection-interval", "A connection is replaced after this many seconds.")
            .integer(0);
        let dialect = match client {
            ClientType::Thrift => Dialect::read_thrift(section),
            _ => Dialect::read_avro(section),
        };
        let tls = HopSettings::configure(section);
        if tls.is_some() && client == ClientType::Thrift {
            refuse_trust_all(section);
        }
        let hosts = Address::list(section, own);
        let order = Order::read(section, client, hosts.as_ref().map_or(1, Vec::len));
        let mut hosts = hosts?;
        if matches!(client, ClientType::Avro | ClientType::Thrift) {
            hosts.truncate(1);
        }
        let reset_interval = (reset_seconds > 0).then(|| Duration::from_secs(reset_seconds as u64));
        Some(Self {
            hosts,
            order,
            dialect,
            batch_size,
            connect_timeout,
            request_timeout,
            reset_interval,
            tls,
        })
    }
}

fn timeout(key: Key<'_>) -> Duration {
    let parse = |text: &str| match text.parse::<u64>() {
        Ok(millis @ 1000..) => Ok(Duration::from_millis(millis.min(u32::MAX.into()))),
        _ => Err("it must be a number from 1000"),
    };
    key.lenient().parsed("milliseconds", DEFAULT_TIMEOUT_MILLIS, parse).unwrap_or_default()
}

/// Flume's Thrift client ignores this key, so obeying it would drop a check that Flume makes.
fn refuse_trust_all(section: &Section<'_>) {
    let key = section.key("trust-all-certs", "");
    if key.flag(false) {
        key.error("a Thrift hop always checks the server's certificate, as in Flume", "remove it");
    }
}

impl ClientType {
    fn read(section: &Section<'_>) -> Self {
        let key = section.key("client.type", "The second and third use all of `hosts`.");
        let types = [
            ("default", "NettyAvroRpcClient", Self::Avro),
            ("default_failover", "FailoverRpcClient", Self::Failover),
            ("default_loadbalance", "LoadBalancingRpcClient", Self::Balanced),
            ("thrift", "ThriftRpcClient", Self::Thrift),
        ];
        let parse = |text: &str| {
            let class = text.strip_prefix("org.apache.flume.api.");
            let found =
                types.iter().find(|it| it.0.eq_ignore_ascii_case(text) || class == Some(it.1));
            found.map(|it| it.2).ok_or("Millrace runs no Java plug-ins")
        };
        key.parsed(&types.map(|it| it.0).join(" or "), types[0].0, parse).unwrap_or(Self::Avro)
    }
}

impl Order {
    fn read(section: &Section<'_>, client: ClientType, hosts: usize) -> Self {
        if client == ClientType::Thrift {
            return Self::Failover { attempts: 1 };
        }
        let attempts = section
            .key(
                "max-attempts",
                "With `default_failover`, the tries for one call: one for each host.",
            )
            .lenient()
            .optional_number(1);
        let at_random = section
            .key("host-selector", "With `default_loadbalance`, how the next host is picked.")
            .choice(&[("round_robin", false), ("random", true)]);
        let rests = section.key("backoff", "With `default_loadbalance`, a failed host rests.");
        let longest = section.key("maxBackoff", "The longest rest. 0 means the default.");
        let longest_rest = match (rests.flag(false), longest.millis(30_000)) {
            (false, _) => Duration::ZERO,
            (true, Duration::ZERO) => Duration::from_secs(30),
            (true, longest) => longest,
        };
        match client {
            ClientType::Balanced => Self::Balanced { at_random, longest_rest },
            ClientType::Failover => Self::Failover {
                attempts: attempts.map_or(hosts, |count| count as usize).max(hosts),
            },
            _ => Self::Failover { attempts: 1 },
        }
    }
}

impl Dialect {
    fn read_avro(section: &Section<'_>) -> Self {
        let compression = section.key("compression-type", "It must match the source's.");
        let deflates = compression.lenient().choice(&[("none", false), ("deflate", true)]);
        let level = section.key("compression-level", "From 0, the fastest, to 9, the smallest.");
        let level = level.lenient().parsed("number", "6", |text| {
            text.parse().ok().filter(|level| *level <= 9).ok_or("it must be from 0 to 9")
        });
        section.key("maxIoWorkers", "One thread does the work.").no_effect();
        Self::Avro { deflate_level: level.filter(|_| deflates) }
    }

    fn read_thrift(section: &Section<'_>) -> Self {
        let key = section.key("protocol", "It must match the source's.").lenient();
        let protocol = key.parsed("compact or binary", "compact", |text| match text {
            "binary" => Ok(thrift::Protocol::Binary),
            _ if text.eq_ignore_ascii_case("compact") => Ok(thrift::Protocol::Compact),
            _ => Err("it is neither `compact` nor `binary` in lower case"),
        });
        section.key("maxConnections", "A sink has one connection, as in Flume.").no_effect();
        Self::Thrift(protocol.unwrap_or(thrift::Protocol::Compact))
    }

    pub fn requester(self) -> Box<dyn Requester> {
        match self {
            Self::Avro { .. } => Box::new(avro::Client::default()),
            Self::Thrift(protocol) => Box::new(thrift::Client::new(protocol)),
        }
    }

    pub fn deflate_level(self) -> Option<u32> {
        if let Self::Avro { deflate_level } = self { deflate_level } else { None }
    }
}
