//! Thrift's framing, and its calls and replies in both protocols.
#![no_main]

#[allow(dead_code, reason = "each target uses a part")]
#[path = "../../tests/decoders/properties.rs"]
mod properties;

use millrace_rpc::thrift::{Client, Protocol, Server};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let protocol = [Protocol::Compact, Protocol::Binary][bytes.len() % 2];
    properties::any_stream_is_handled::<Server, _>(|| Client::new(protocol), bytes);
});
