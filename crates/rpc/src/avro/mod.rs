//! Avro: its binary encoding, and its RPC on Netty's framing.

mod binary;
mod client;
pub mod event;
mod protocol;
mod server;

pub use client::Client;
pub use server::Server;
