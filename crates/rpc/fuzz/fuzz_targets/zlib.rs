//! The deflated stream.
#![no_main]

#[allow(dead_code, reason = "each target uses a part")]
#[path = "../../tests/decoders/properties.rs"]
mod properties;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    properties::any_bytes_pass_through_zlib(bytes);
});
