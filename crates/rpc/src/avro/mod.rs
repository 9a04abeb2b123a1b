//! Avro: its binary encoding, and its RPC on Netty's framing.

pub mod binary;
pub mod event;
