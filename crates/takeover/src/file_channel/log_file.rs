//! Finding Flume's logs, and what can be learnt of each without reading it through.
//!
//! A log that holds any record must have readable, unencrypted metadata of the known version.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::{FORMAT_VERSION, if_present, proto, read_if_present};
use crate::Error;

/// Flume grows a log a mebibyte at a time, filled with this. No record ends in it.
const FILL: u8 = 0x80;
/// Flume falls back on the other two if it was killed while replacing the first.
const META_EXTENSIONS: [&str; 3] = ["meta", "meta.tmp", "meta.old"];
/// The frame and header of the first record, which hold its transaction and write order.
const OPENING_BYTES: u64 = 29;

/// By id, which is the order of their creation.
pub type Logs = BTreeMap<u32, LogFile>;

#[derive(Debug)]
pub struct LogFile {
    pub path: PathBuf,
    /// The length without the trailing fill.
    pub end: u64,
    /// Tells this log from one of the same id in a channel that was wiped and begun again.
    pub fingerprint: u32,
    meta: proto::LogMeta,
}

impl LogFile {
    /// An offset before which every record is covered by the checkpoint of this write order.
    pub fn replay_start(&self, checkpoint: i64) -> u64 {
        let meta = &self.meta;
        let places =
            [(meta.write_order, meta.offset), (meta.previous_write_order, meta.previous_offset)];
        let covered = places.into_iter().find(|(order, _)| *order <= checkpoint);
        covered.map_or(0, |(_, offset)| offset)
    }

    fn inspect(path: PathBuf, id: u32) -> Result<Self, Error> {
        let (end, opening) = read_ends(&path).map_err(Error::io(&path))?;
        let meta = match end {
            0 => proto::LogMeta::default(),
            _ => read_meta(&path, id, &opening)?,
        };
        Ok(Self {
            path,
            end,
            // The integrity tool may change the first byte.
            fingerprint: crc32fast::hash(opening.get(1..).unwrap_or_default()),
            meta,
        })
    }
}

pub fn discover(data_dirs: &[PathBuf]) -> Result<Logs, Error> {
    let mut logs = Logs::new();
    for dir in data_dirs {
        for entry in if_present(dir, fs::read_dir(dir))?.into_iter().flatten() {
            let path = entry.map_err(Error::io(dir))?.path();
            let Some(id) = id_of(&path) else { continue };
            if let Some(twin) = logs.get(&id).filter(|twin| twin.path != path) {
                let (one, other) = (twin.path.clone(), path);
                return Err(Error::DuplicateLog { one, other });
            }
            logs.insert(id, LogFile::inspect(path, id)?);
        }
    }
    Ok(logs)
}

fn id_of(path: &Path) -> Option<u32> {
    let digits = path.file_name()?.to_str()?.strip_prefix("log-")?;
    digits.parse().ok().filter(|_| !digits.starts_with('+'))
}

/// The length of the log without its fill, and its first bytes.
fn read_ends(path: &Path) -> io::Result<(u64, Vec<u8>)> {
    let file = File::open(path)?;
    let mut end = file.metadata()?.len();
    let mut buffer = vec![0; 64 << 10];
    while end > 0 {
        let start = end.saturating_sub(buffer.len() as u64);
        let chunk = &mut buffer[..(end - start) as usize];
        file.read_exact_at(chunk, start)?;
        end = start;
        if let Some(last) = chunk.iter().rposition(|byte| *byte != FILL) {
            end += last as u64 + 1;
            break;
        }
    }
    let mut opening = vec![0; end.min(OPENING_BYTES) as usize];
    file.read_exact_at(&mut opening, 0)?;
    Ok((end, opening))
}

fn read_meta(log: &Path, id: u32, opening: &[u8]) -> Result<proto::LogMeta, Error> {
    let path = log.to_owned();
    let mut candidates = META_EXTENSIONS.iter().map(|end| log.with_extension(end));
    let bytes = candidates.find_map(|path| read_if_present(&path).transpose());
    let bytes = bytes.transpose()?;
    // Version 2 has no metadata file, and starts with its number.
    if bytes.is_none() && opening.starts_with(&2u32.to_be_bytes()) {
        return Err(Error::UnknownVersion { path, version: 2 });
    }
    let meta = bytes.and_then(|bytes| proto::next::<proto::LogMeta>(&mut &bytes[..]));
    let meta = meta.unwrap_or_default();
    match meta.version.map(i64::from) {
        Some(version) if version != FORMAT_VERSION => Err(Error::UnknownVersion { path, version }),
        _ if meta.encryption.is_some() => Err(Error::Encrypted { path }),
        Some(_) if meta.log == Some(id) => Ok(meta),
        _ => Err(Error::LogMetadata { path: log.with_extension(META_EXTENSIONS[0]) }),
    }
}
