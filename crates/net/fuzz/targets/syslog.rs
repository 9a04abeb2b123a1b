#![no_main]

#[allow(dead_code, reason = "each target calls one of them")]
#[path = "../../tests/decoders/invariants.rs"]
mod invariants;

libfuzzer_sys::fuzz_target!(|data: &[u8]| invariants::syslog_messages(data));
