//! Opening a log: where its reader resumes and where its records end.
//!
//! Only the newest segment is read, and only from where `head` leaves off. What lies before that
//! was synced, so a flaw there is damage for the reader to step over. What lies after may be torn
//! anywhere, so the log ends at the first flaw and never keeps a commit with a hole in it.

use std::sync::Arc;

use crate::bookmark::{Bookmark, Loaded, Saved};
use crate::error::unless_full;
use crate::fs::{FileSystem, Storage};
use crate::scan::Scanner;
use crate::segment::{self, Segment};
use crate::shared::{Shared, State};
use crate::{Damage, Error, Opened, Options, Position, Reader, Writer};

/// Without `head`, numbers that belonged to lost segments are unknown. This many are passed over.
const SKIPPED_SEGMENT_NUMBERS: u64 = 1 << 16;

pub(crate) const HEAD: &str = "head";

pub(crate) fn open(file_system: Arc<dyn FileSystem>, options: Options) -> Result<Opened, Error> {
    let storage = Storage(file_system);
    let first_data_dir = options.data_dirs.first().ok_or(Error::NoDataDirs)?.clone();
    for dir in options.data_dirs.iter().chain([&options.checkpoint_dir]) {
        storage.create_dir(dir)?;
        // The last run may have died between creating or deleting a file and making that durable.
        unless_full(storage.sync_dir(dir))?;
    }
    let mut segments = segment::list(&storage, &options.data_dirs)?;
    let load = |name| Bookmark::load(&storage, options.checkpoint_dir.join(name));
    let (mut head, mut written) = load(HEAD)?;
    let (mut checkpoint, mut read) = load("checkpoint")?;

    let log_id = (segments.first().map(|segment| segment.log_id))
        .or(written.saved.or(read.saved).map(|saved| saved.log_id))
        .unwrap_or_else(|| fastrand::u64(..));
    let known = position_in(log_id, &mut written).max(position_in(log_id, &mut read));
    let is_new = segments.is_empty() && known == Position::default();

    let mut damage = Vec::new();
    if !written.sound {
        let report = head.condemn("the end of the log is found by reading its newest segment")?;
        damage.extend((!is_new).then_some(report));
    }
    if !read.sound {
        let report = checkpoint.condemn("events that were delivered may be delivered again")?;
        damage.extend((!is_new).then_some(report));
    }
    if let Some(saved) = read.saved {
        set_strays_aside(&storage, &mut segments, saved, &mut damage)?;
    }

    let mut committed = match segments.last() {
        Some(newest) if newest.number() >= known.segment => {
            let from = known.max(newest.start);
            find_end(&storage, newest, from, written.sound, &mut damage)?
        }
        _ => known,
    };
    let mut released = read.saved.map(|saved| saved.position).unwrap_or_default();
    if !read.sound {
        // The segments before the oldest were presumably deleted because they were drained.
        released = released.max(segments.first().map_or(committed, |oldest| oldest.start));
    }
    if !written.sound && !is_new {
        committed.segment += SKIPPED_SEGMENT_NUMBERS;
    }

    unless_full(head.save(Saved { log_id, position: committed, oldest_segment: 0 }))?;
    let state = State { segments: segments.into(), committed, released };
    let shared = Arc::new(Shared::new(storage, log_id, state));
    let mut reader = Reader::new(Arc::clone(&shared), checkpoint, first_data_dir);
    reader.release(released)?;
    Ok(Opened { writer: Writer::new(shared, options, head), reader, damage })
}

/// The loaded position. One that belongs to another log is forgotten.
fn position_in(log_id: u64, loaded: &mut Loaded) -> Position {
    if loaded.saved.is_some_and(|saved| saved.log_id != log_id) {
        *loaded = Loaded::default();
    }
    loaded.saved.map(|saved| saved.position).unwrap_or_default()
}

/// A segment that turns up behind the reader was missing when its turn came, perhaps on a disk
/// that was not mounted. It was never delivered, so it must not be deleted as drained.
fn set_strays_aside(
    storage: &Storage,
    segments: &mut Vec<Segment>,
    checkpoint: Saved,
    damage: &mut Vec<Damage>,
) -> Result<(), Error> {
    while let Some(stray) = segments.first()
        && stray.number() < checkpoint.oldest_segment
        && let Some(file) = storage.open(&stray.path)?
    {
        let (len, read) = (file.len()?, checkpoint.position);
        if stray.number() >= read.segment && stray.start.address + len > read.address {
            // It is back in time.
            break;
        }
        let reason = "the segment was missing when its turn came, and is not delivered";
        let report = Damage::keep(storage, &file, 0, len, reason.into());
        if report.bytes == 0 || report.kept_at.is_some() {
            storage.remove(&stray.path)?;
        }
        damage.extend((report.bytes > 0).then_some(report));
        segments.remove(0);
    }
    Ok(())
}

/// Reads the newest segment on from `from`, cuts off a torn tail and makes the rest durable.
fn find_end(
    storage: &Storage,
    newest: &Segment,
    from: Position,
    head_is_sound: bool,
    damage: &mut Vec<Damage>,
) -> Result<Position, Error> {
    let Some(file) = storage.open(&newest.path)? else {
        return Ok(from);
    };
    let segment = newest.clone();
    let scanner = Scanner { segment, file };
    let file_end = scanner.file_end()?;
    let mut end = from;
    let mut payload = Vec::new();
    loop {
        if let Some(header) = scanner.read(end.address, file_end, &mut payload)? {
            end = header.end(newest.number(), end.address);
        } else if !head_is_sound
            && let Some(next) = scanner.resynchronise(end.address, file_end, &mut payload)?
        {
            // Nothing says how much was acknowledged, so every intact record counts.
            end = next;
        } else {
            break;
        }
    }

    let file = &scanner.file;
    if end.address < file_end {
        let (offset, bytes) = (newest.offset_of(end.address), file_end - end.address);
        let reason = "the last write was not completed".into();
        damage.push(Damage::keep(storage, file, offset, bytes, reason));
        unless_full(file.truncate(offset))?;
    }
    if head_is_sound {
        // After a failed fsync, bytes can be readable and yet not on their way to the disk.
        let offset = newest.offset_of(from.address);
        unless_full(file.copy(offset, end.address - from.address, file, offset))?;
    }
    unless_full(file.sync())?;
    Ok(end)
}
