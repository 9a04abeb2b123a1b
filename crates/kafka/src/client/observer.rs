//! What the library says about its connections.

use std::sync::Mutex;

use millrace_core::lock;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};

use super::Brokers;

/// Keeps the reason for the last failed connection, because errors of requests do not give it.
pub struct Observer {
    brokers: Brokers,
    last_failure: Mutex<Option<String>>,
}

impl Observer {
    pub fn new(brokers: &Brokers) -> Self {
        Self { brokers: brokers.clone(), last_failure: Mutex::default() }
    }

    pub fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        tracing::debug!("librdkafka: {level:?} {facility} {message}");
    }

    /// True if the error is about connections, which the library mends by itself.
    pub fn note(&self, error: &KafkaError, reason: &str) -> bool {
        match error.rdkafka_error_code() {
            Some(Code::AllBrokersDown) => true,
            Some(
                Code::BrokerTransportFailure | Code::Resolve | Code::SSL | Code::Authentication,
            ) => {
                // Timings would make each repeat look like news.
                let reason = reason.split(" (after ").next().unwrap_or_default();
                *lock(&self.last_failure) = Some(reason.to_owned());
                true
            }
            _ => false,
        }
    }

    pub fn unreachable(&self) -> String {
        match &*lock(&self.last_failure) {
            Some(reason) => format!("cannot reach Kafka: {reason}"),
            None => format!("cannot reach Kafka: no answer from {}", self.brokers),
        }
    }
}

impl rdkafka::ClientContext for Observer {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        Self::log(self, level, facility, message);
    }

    fn error(&self, error: KafkaError, reason: &str) {
        self.note(&error, reason);
    }
}

impl rdkafka::consumer::ConsumerContext for Observer {}
