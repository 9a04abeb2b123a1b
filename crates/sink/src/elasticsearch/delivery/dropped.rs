//! The file that keeps the headers which were left out of delivered documents.

use std::fs;
use std::io::Write;
use std::path::Path;

use millrace_core::metrics::Count;
use millrace_core::queue::Claim;
use millrace_core::{At, Context, Result, now_millis, state};

use crate::elasticsearch::document::broken_headers;

const FILE_NAME: &str = "dropped-headers.ndjson";
/// At this size the file replaces the one before it.
const ROTATE_BYTES: u64 = 8 << 20;

/// A file that cannot be written is worth a warning, but no reason to index the events twice.
pub fn record(claims: &[Claim], context: &Context) {
    let (mut lines, mut count, mut first_name) = (String::new(), 0, None);
    let time = now_millis();
    for claim in claims {
        for (name, value) in claim.rows().flat_map(|row| broken_headers(claim.events(), row)) {
            lines.push_str(
                &serde_json::json!({ "time": time, "header": name, "value": value }).to_string(),
            );
            lines.push('\n');
            count += 1;
            first_name.get_or_insert(name);
        }
    }
    let Some(name) = first_name else { return };
    context.metrics.add(Count::DroppedHeaders, count);
    let path = context.state_dir.join(FILE_NAME);
    let fate = match append(&path, lines.as_bytes(), ROTATE_BYTES) {
        Ok(()) => format!("its text is in {}", path.display()),
        Err(error) => format!("its text is lost: {error}"),
    };
    context.warn(format_args!(
        "the header {name:?} starts with `{{` and is not JSON, so it was dropped; {fate}"
    ));
}

fn append(path: &Path, lines: &[u8], rotate_bytes: u64) -> Result<()> {
    state::create_folder(state::folder_of(path))?;
    if path.metadata().is_ok_and(|file| file.len() >= rotate_bytes) {
        fs::rename(path, state::with_suffix(path, ".1")).at("rotate", path)?;
    }
    state::private_file()
        .append(true)
        .open(path)
        .and_then(|mut file| file.write_all(lines))
        .at("write", path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_newest_two_files_are_kept() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("sink/dropped");
        for line in ["a\n", "b\n", "c\n", "d\n", "e\n"] {
            append(&path, line.as_bytes(), 4).unwrap();
        }
        assert_eq!(fs::read_to_string(&path).unwrap(), "e\n");
        assert_eq!(fs::read_to_string(state::with_suffix(&path, ".1")).unwrap(), "c\nd\n");
    }
}
