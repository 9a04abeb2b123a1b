//! The real binary against Kafka: librdkafka's mock cluster, or the brokers in `KAFKA_BROKERS`.

mod agents;
mod channel;
mod cluster;
mod gate;
mod group;
mod login;
mod outage;
mod peers;
mod security;
mod sink;
mod source;
