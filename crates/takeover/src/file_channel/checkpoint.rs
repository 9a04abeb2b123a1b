//! Flume's checkpoint: the queue, and the transactions that were open when it was taken.
//!
//! Its four files are used only if all are whole and agree. Otherwise it counts as empty, and the
//! logs are replayed from their start, as Flume does. That loses nothing, because Flume deletes a
//! log only once no queued event is in it or in any older one.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use md5::{Digest, Md5};

use super::record::Pointer;
use super::{FORMAT_VERSION, if_present, proto, read_if_present};
use crate::Error;

/// The `checkpoint` file is big-endian words: this many of header, then a ring of pointers.
const HEADER_WORDS: u64 = 1029;
const WORD_BYTES: u64 = 8;

/// The pointers of each open transaction.
pub type InFlight = BTreeMap<i64, Vec<Pointer>>;

#[derive(Debug)]
pub struct Checkpoint {
    /// Records up to this write order are accounted for.
    pub write_order: i64,
    pub queue: Vec<Pointer>,
    pub puts: InFlight,
    /// These have left the queue, but are not delivered until their transaction commits.
    pub takes: InFlight,
}

impl Checkpoint {
    pub fn read(dir: &Path) -> Result<Self, Error> {
        Ok(Self::read_whole(dir)?.unwrap_or(Self {
            write_order: i64::MIN,
            queue: Vec::new(),
            puts: InFlight::new(),
            takes: InFlight::new(),
        }))
    }

    fn read_whole(dir: &Path) -> Result<Option<Self>, Error> {
        let path = dir.join("checkpoint");
        let Some(mut ring) = if_present(&path, Ring::open(&path))?.flatten() else {
            return Ok(None);
        };
        // Zero means that Flume was killed while it laid the file out.
        if ![0, FORMAT_VERSION].contains(&ring.version) {
            let version = ring.version;
            return Err(Error::UnknownVersion { path, version });
        }
        let read = |name| read_if_present(&dir.join(name));
        let meta = read("checkpoint.meta")?.and_then(|bytes| proto::next(&mut &bytes[..]));
        let puts = read("inflightputs")?.and_then(|bytes| in_flight(&bytes));
        let takes = read("inflighttakes")?.and_then(|bytes| in_flight(&bytes));
        let (Some(meta), Some(puts), Some(takes)) = (meta, puts, takes) else {
            return Ok(None);
        };
        let queue = ring.queue(&meta).map_err(Error::io(&path))?;
        Ok(queue.map(|queue| Self { write_order: ring.write_order, queue, puts, takes }))
    }
}

/// The `checkpoint` file. Its size follows the channel's capacity, so only the queue is read.
struct Ring {
    file: BufReader<File>,
    capacity: u64,
    version: i64,
    write_order: i64,
    complete: bool,
}

impl Ring {
    fn open(path: &Path) -> io::Result<Option<Self>> {
        let file = File::open(path)?;
        let words = file.metadata()?.len() / WORD_BYTES;
        let Some(capacity) = words.checked_sub(HEADER_WORDS) else {
            return Ok(None);
        };
        let mut file = BufReader::new(file);
        let mut header = [0; 5];
        for field in &mut header {
            *field = word(&mut file)?.cast_signed();
        }
        let [version, write_order, _, _, in_progress] = header;
        Ok(Some(Self { file, capacity, version, write_order, complete: in_progress == 0 }))
    }

    /// The queue, if the ring agrees with `meta`.
    fn queue(&mut self, meta: &proto::CheckpointMeta) -> io::Result<Option<Vec<Pointer>>> {
        let unsigned = |field: Option<i32>| field.and_then(|value| u64::try_from(value).ok());
        let (Some(head), Some(size)) = (unsigned(meta.queue_head), unsigned(meta.queue_size))
        else {
            return Ok(None);
        };
        let agrees = self.complete
            && meta.version.map(i64::from) == Some(self.version)
            && meta.write_order == Some(self.write_order);
        if !agrees || head >= self.capacity || size > self.capacity {
            return Ok(None);
        }
        let before_wrap = size.min(self.capacity - head);
        let mut queue = Vec::new();
        for (first, count) in [(head, before_wrap), (0, size - before_wrap)] {
            let offset = (HEADER_WORDS + first) * WORD_BYTES;
            self.file.seek(SeekFrom::Start(offset))?;
            for _ in 0..count {
                queue.push(Pointer::from(word(&mut self.file)?));
            }
        }
        // The ring has no checksum, but the metadata counts its pointers into each log.
        let mut counts = BTreeMap::new();
        for pointer in &queue {
            *counts.entry(pointer.log).or_insert(0) += 1;
        }
        let listed = meta.logs_in_use.iter().map(|used| (used.log, used.queued));
        Ok((counts == listed.collect()).then_some(queue))
    }
}

fn word(file: &mut impl Read) -> io::Result<u64> {
    let mut bytes = [0; WORD_BYTES as usize];
    file.read_exact(&mut bytes)?;
    Ok(u64::from_be_bytes(bytes))
}

/// An MD5 sum, then for each transaction its id, a count and that many pointers, then zeros.
fn in_flight(bytes: &[u8]) -> Option<InFlight> {
    let (sum, content) = bytes.split_first_chunk::<16>()?;
    if Md5::digest(content)[..] != sum[..] {
        return None;
    }
    let mut words = content.as_chunks().0.iter().copied().map(u64::from_be_bytes);
    let mut open = InFlight::new();
    while let (Some(transaction), Some(count @ 1..)) = (words.next(), words.next()) {
        let pointers = words.by_ref().take(count.try_into().ok()?);
        open.insert(transaction.cast_signed(), pointers.map(Pointer::from).collect());
    }
    Some(open)
}
