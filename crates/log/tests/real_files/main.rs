//! The log on the real file system, through its public interface.

mod damage;
mod fixture;
mod flow;

use std::fs;
use std::path::{Path, PathBuf};

use millrace_log::{Damage, Entry, Opened, Options, Record, RecordId};
use tempfile::TempDir;

const HEADER_BYTES: u64 = 28;

struct Folders {
    root: TempDir,
    options: Options,
}

impl Folders {
    fn new(segment_bytes: u64) -> Self {
        let root = tempfile::tempdir().unwrap();
        let options = Options {
            data_dirs: vec![root.path().join("data-1"), root.path().join("data-2")],
            checkpoint_dir: root.path().join("checkpoint"),
            segment_bytes,
            minimum_free_bytes: 0,
            sync: true,
        };
        Self { root, options }
    }

    fn open(&self) -> Opened {
        millrace_log::open(self.options.clone()).unwrap()
    }

    /// Commits each text as a record of one event, and closes the log.
    fn fill(&self, texts: &[&str]) {
        let mut log = self.open();
        texts.iter().for_each(|text| commit(&mut log, text));
    }

    /// Oldest first.
    fn segments(&self) -> Vec<PathBuf> {
        let dirs = self.options.data_dirs.iter();
        let mut paths: Vec<PathBuf> = dirs.flat_map(|dir| files_in(dir)).collect();
        paths.sort_by(|a, b| a.file_name().cmp(&b.file_name()));
        paths
    }

    fn bookmark(&self, name: &str) -> PathBuf {
        self.options.checkpoint_dir.join(name)
    }
}

#[derive(Debug, Default)]
struct Drained {
    texts: Vec<String>,
    ids: Vec<RecordId>,
    damage: Vec<Damage>,
}

fn commit(log: &mut Opened, payload: impl AsRef<[u8]>) {
    let payload = payload.as_ref();
    log.writer.commit(&[Record { events: 1, parts: &[payload] }]).unwrap();
}

/// Reads and releases up to `count` entries.
fn take(log: &mut Opened, count: usize) -> Drained {
    let (mut drained, mut payload) = (Drained::default(), Vec::new());
    for _ in 0..count {
        let end = match log.reader.next(&mut payload).unwrap() {
            Some(Entry::Record { start, end, .. }) => {
                drained.texts.push(String::from_utf8_lossy(&payload).into());
                drained.ids.push(start);
                end
            }
            Some(Entry::Damage { damage, end }) => {
                drained.damage.push(damage);
                end
            }
            None => break,
        };
        log.reader.release(end).unwrap();
    }
    drained
}

fn drain(log: &mut Opened) -> Drained {
    let drained = take(log, usize::MAX);
    assert_eq!(log.reader.backlog(), Default::default());
    drained
}

fn files_in(dir: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.is_file()).collect()
}

fn edit(path: &Path, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(path).unwrap();
    change(&mut bytes);
    fs::write(path, bytes).unwrap();
}
