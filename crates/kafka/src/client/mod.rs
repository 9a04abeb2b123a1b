//! The one translation of the Java client's properties into librdkafka's.
//!
//! Only properties that are named here get through, so a conf cannot reach those of librdkafka's
//! that load code or run commands.

mod brokers;
mod jaas;
mod observer;
mod plugins;
mod probe;
mod sasl;
mod security;
mod thread;
mod tls;
mod tuning;

use std::collections::BTreeMap;

use millrace_config::Section;
use millrace_core::{Error, Result};
use rdkafka::ClientConfig;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::KafkaError;

pub use brokers::Brokers;
pub use observer::Observer;
pub use thread::{close, off_thread};

use self::security::Security;

/// By librdkafka's names. None is secret.
type Properties = BTreeMap<&'static str, String>;

#[derive(Clone)]
pub struct Settings {
    pub brokers: Brokers,
    properties: Properties,
    security: Security,
}

impl Settings {
    /// Reads the `kafka.producer.*` keys.
    pub fn of_producer(component: &Section<'_>, brokers: Brokers) -> Self {
        let keys = component.sub("kafka.producer");
        let mut properties = tuning::producer(&keys);
        plugins::producer(&keys, &mut properties);
        Self { brokers, properties, security: Security::read(&keys) }
    }

    /// Reads the `kafka.consumer.*` keys, but for those that say what to read and from where.
    pub fn of_consumer(component: &Section<'_>, brokers: Brokers) -> Self {
        let keys = component.sub("kafka.consumer");
        let mut properties = tuning::consumer(&keys);
        plugins::consumer(&keys, &mut properties);
        Self { brokers, properties, security: Security::read(&keys) }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.properties.get(name).map(String::as_str)
    }

    pub fn set(&mut self, name: &'static str, value: impl ToString) {
        self.properties.insert(name, value.to_string());
    }

    /// Reads the stores and the login file. The result holds secrets.
    pub fn load(&self) -> Result<ClientConfig> {
        let mut config = self.connection()?;
        for (name, value) in &self.properties {
            config.set(*name, value);
        }
        Ok(config)
    }

    fn connection(&self) -> Result<ClientConfig> {
        let mut config = ClientConfig::new();
        config.set_log_level(RDKafkaLogLevel::Warning);
        config.set("log.thread.name", "false");
        config.set("bootstrap.servers", self.brokers.to_string());
        self.security.apply(&mut config).map_err(Error::Fatal)?;
        Ok(config)
    }
}

/// Why a client could not be made. The library's own text would quote the value, which may be secret.
pub fn refusal(error: KafkaError) -> Error {
    Error::Fatal(match error {
        KafkaError::ClientConfig(_, _, name, _) => {
            format!("the Kafka client does not take the value of `{name}`")
        }
        KafkaError::Nul(_) => "a Kafka property holds a NUL character".to_owned(),
        other => format!("cannot set up the Kafka client: {other}"),
    })
}
