//! An NDJSON file, or those directly in a folder. So a shadow run's `state/` is never read.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;

use super::{Collector, describe};
use crate::Result;

const EXTENSIONS: [&str; 3] = ["ndjson", "jsonl", "json"];
/// An event of 1 MiB fits even if each of its bytes is escaped.
const LONGEST_LINE: u64 = 8 << 20;
const MARK: &[u8] = b"\xEF\xBB\xBF";
const UTF_16: &str = "it is in UTF-16; save it as UTF-8";
const OTHER_FORMATS: [(&[u8], &str); 3] = [
    (b"\x1F\x8B", "it is compressed; unpack it, or pass <(zcat FILE)"),
    (b"\xFF\xFE", UTF_16),
    (b"\xFE\xFF", UTF_16),
];

pub struct Files {
    pub name: String,
    paths: Vec<PathBuf>,
}

impl Files {
    pub fn new(written: &str) -> Result<Self> {
        let path = Path::new(written);
        let paths = list(path).map_err(|cause| {
            // It may be an address without its scheme, and start with an account.
            let shown = written.rsplit_once('@').map_or(written.to_owned(), |(_, end)| format!("…@{end}"));
            format!("cannot read {shown}: {cause}; give a file, a folder, or a URL with http:// or https://")
        })?;
        if paths.is_empty() {
            return Err(format!("{written} holds no .ndjson, .jsonl or .json file"));
        }
        Ok(Self { name: written.to_owned(), paths })
    }

    pub fn read(&self, collector: &mut Collector<'_>) -> Result<()> {
        let sizes = self.paths.iter().filter_map(|path| Some(path.metadata().ok()?.len()));
        collector.reading.total.store(sizes.sum(), Relaxed);
        for path in &self.paths {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            collector.side.files.push(name.to_string());
            read_file(path, &name, collector)?;
        }
        Ok(())
    }
}

fn list(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !path.metadata()?.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path()));
    let mut paths = entries.collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| {
        let extension = path.extension().unwrap_or_default();
        // An archive from macOS brings a hidden `._NAME` beside each file.
        let is_hidden = path.file_name().unwrap_or_default().as_encoded_bytes().starts_with(b".");
        EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
            && !is_hidden
            && !path.is_dir()
    });
    paths.sort();
    Ok(paths)
}

fn read_file(path: &Path, name: &str, collector: &mut Collector<'_>) -> Result<()> {
    let failed = |cause: io::Error| format!("cannot read {name}: {cause}");
    let mut file = BufReader::with_capacity(1 << 18, File::open(path).map_err(failed)?);
    let start = file.fill_buf().map_err(failed)?;
    if let Some((_, cause)) = OTHER_FORMATS.iter().find(|(magic, _)| start.starts_with(magic)) {
        return Err(format!("cannot read {name}: {cause}"));
    }
    let mut line = Vec::new();
    for number in 1u64.. {
        line.clear();
        let length =
            file.by_ref().take(LONGEST_LINE + 1).read_until(b'\n', &mut line).map_err(failed)?;
        if length == 0 || collector.progress.is_called_off() {
            break;
        }
        collector.reading.done.fetch_add(length as u64, Relaxed);
        let origin = format_args!("{name}:{number}");
        if length as u64 > LONGEST_LINE {
            let limit = LONGEST_LINE >> 20;
            return Err(format!(
                "{origin} is longer than {limit} MiB; put each document on a line of its own"
            ));
        }
        let text = line.strip_prefix(MARK).unwrap_or(&line).trim_ascii();
        match serde_json::from_slice(text) {
            Ok(found) => collector.add(&origin, found)?,
            Err(_) if text.is_empty() => {}
            // A shadow run may be writing it now, and what it adds is no line of its own.
            Err(error) if error.is_eof() && !line.ends_with(b"\n") => {
                collector.side.unfinished_files += 1;
                break;
            }
            Err(error) => collector.add_unreadable(&origin, &describe(&error))?,
        }
    }
    Ok(())
}
