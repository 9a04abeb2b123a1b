//! Netty's framing, Avro's handshake, and its calls and replies.
#![no_main]

#[allow(dead_code, reason = "each target uses a part")]
#[path = "../../tests/decoders/properties.rs"]
mod properties;

use millrace_rpc::avro::{Client, Server};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    properties::any_stream_is_handled::<Server, _>(Client::default, bytes);
});
