//! Avro and Thrift hops, between real agents and against other peers.

mod apache_thrift;
mod client;
mod hops;
mod keys;
mod rig;
mod sinks;
mod sources;
mod tiers;
