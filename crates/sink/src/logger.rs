//! Logs events in Flume's format, which tutorials show and scripts look for.

use std::io::Write;

use futures_util::future::LocalBoxFuture;
use millrace_config::{Component, Section};
use millrace_core::queue::{Claim, Load};
use millrace_core::sink::{Sink, SinkPlan};
use millrace_core::{Context, Result};

use crate::header_text::HeaderText;

const BYTES_PER_LINE: usize = 16;

pub(crate) static LOGGER: Component<Box<dyn SinkPlan>> = Component {
    aliases: &["logger"],
    classes: &["org.apache.flume.sink.LoggerSink"],
    summary: "Logs each event's headers and the start of its body, at level INFO.",
    configure,
};

fn configure(section: &Section<'_>) -> Option<Box<dyn SinkPlan>> {
    let most_bytes = section
        .key("maxBytesToLog", "This many bytes of each body are shown.")
        .lenient()
        .number(16);
    Some(Box::new(Logger { most_bytes: most_bytes as usize }))
}

#[derive(Clone, Copy)]
struct Logger {
    most_bytes: usize,
}

impl SinkPlan for Logger {
    fn open(&self, _: &Context) -> Result<Box<dyn Sink>> {
        Ok(Box::new(*self))
    }
}

impl Logger {
    fn log(&self, claim: &Claim) {
        let (mut headers, mut line) = (HeaderText::new(claim.events()), Vec::new());
        for row in claim.rows() {
            let body = claim.events().body(row);
            line.clear();
            headers.write(row, &mut line);
            line.extend_from_slice(b" body:");
            hex_dump(&body[..body.len().min(self.most_bytes)], &mut line);
            tracing::info!("Event: {{ headers:{} }}", String::from_utf8_lossy(&line));
        }
    }
}

impl Sink for Logger {
    fn batch_limit(&self) -> Load {
        Load { events: 1000, bytes: 1 << 20 }
    }

    fn deliver(&self, claims: Vec<Claim>) -> LocalBoxFuture<'_, Result<()>> {
        for claim in claims {
            if tracing::enabled!(tracing::Level::INFO) {
                self.log(&claim);
            }
            claim.confirm();
        }
        Box::pin(async { Ok(()) })
    }
}

/// Every line but the first starts with its offset. Writing to a vector cannot fail.
fn hex_dump(bytes: &[u8], out: &mut Vec<u8>) {
    for (number, line) in bytes.chunks(BYTES_PER_LINE).enumerate() {
        if number > 0 {
            let _ = write!(out, "\n{:08X}", number * BYTES_PER_LINE);
        }
        for byte in line {
            let _ = write!(out, " {byte:02X}");
        }
        out.resize(out.len() + (BYTES_PER_LINE - line.len()) * 3 + 1, b' ');
        out.extend(line.iter().map(|byte| if (b' '..=b'~').contains(byte) { *byte } else { b'.' }));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn dump(bytes: &[u8]) -> String {
        let mut out = Vec::new();
        hex_dump(bytes, &mut out);
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn a_dump_is_laid_out_as_in_flume() {
        assert_eq!(dump(b""), "");
        assert_eq!(
            dump(b"Hello world!\r"),
            " 48 65 6C 6C 6F 20 77 6F 72 6C 64 21 0D          Hello world!."
        );
        assert!(dump(&[b'a'; 17]).ends_with(&format!("aaaa\n00000010 61{}a", " ".repeat(46))));
    }
}
