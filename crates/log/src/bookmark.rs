//! A small file that remembers a position: the reader's `checkpoint` or the writer's `head`.
//!
//! It is overwritten in place, so saving needs no free space. Of its two slots, the one last
//! synced is never written to, so a crash leaves that value or a later one.

use std::path::PathBuf;

use crate::fs::{File, Storage};
use crate::{Damage, Error, FORMAT_VERSION, Position};

const MAGIC: &[u8; 8] = b"MILLRACE";
const SLOT_BYTES: usize = 64;
/// A page apart, so that one torn write cannot touch both slots.
const SLOT_SPACING: usize = 4096;
const FILE_BYTES: usize = SLOT_SPACING + SLOT_BYTES;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Saved {
    pub log_id: u64,
    pub position: Position,
    /// Every segment with a lower number has been deleted or reported missing.
    pub oldest_segment: u64,
}

/// What a bookmark's file held.
#[derive(Debug, Default)]
pub(crate) struct Loaded {
    pub saved: Option<Saved>,
    /// Whether `saved` is known to be no older than the last synced value.
    pub sound: bool,
}

#[derive(Debug)]
pub(crate) struct Bookmark {
    storage: Storage,
    path: PathBuf,
    /// `None` while the file has yet to be written whole.
    file: Option<File>,
    generation: u64,
    spare_slot: usize,
    /// The other slot as it was loaded, until it is known to have reached the disk.
    unconfirmed: Option<Vec<u8>>,
}

impl Bookmark {
    pub fn load(storage: &Storage, path: PathBuf) -> Result<(Self, Loaded), Error> {
        let mut bookmark = Self {
            storage: storage.clone(),
            path,
            file: None,
            generation: 0,
            spare_slot: 0,
            unconfirmed: None,
        };
        let mut loaded = Loaded::default();
        let Some(file) = storage.open(&bookmark.path)? else {
            return Ok((bookmark, loaded));
        };
        let mut image = [0; FILE_BYTES];
        let whole = file.read_at(&mut image, 0)? == FILE_BYTES;
        for slot in 0..2 {
            let bytes = &image[slot * SLOT_SPACING..][..SLOT_BYTES];
            match decode(bytes) {
                Some((FORMAT_VERSION, generation, saved)) if generation > bookmark.generation => {
                    bookmark.generation = generation;
                    bookmark.spare_slot = 1 - slot;
                    bookmark.unconfirmed = Some(bytes.to_vec());
                    loaded.saved = Some(saved);
                }
                Some((FORMAT_VERSION, ..)) | None => {}
                Some((version, ..)) => {
                    let path = bookmark.path;
                    return Err(Error::UnknownVersion { path, version });
                }
            }
        }
        loaded.sound = whole && loaded.saved.is_some();
        bookmark.file = loaded.sound.then_some(file);
        Ok((bookmark, loaded))
    }

    /// Reports the file as unusable, and has the next save replace it.
    pub fn condemn(&mut self, consequence: &str) -> Result<Damage, Error> {
        self.file = None;
        let Some(file) = self.storage.open(&self.path)? else {
            let reason = format!("the file is missing; {consequence}");
            return Ok(Damage::missing(&self.path, 0, 0, reason));
        };
        let reason = format!("the file is cut short, corrupt or from another log; {consequence}");
        Ok(Damage::keep(&self.storage, &file, 0, file.len()?, reason))
    }

    /// Saves so that the value survives the process, though perhaps not the machine.
    pub fn save(&mut self, saved: Saved) -> Result<(), Error> {
        self.store(saved, false)
    }

    pub fn save_durably(&mut self, saved: Saved) -> Result<(), Error> {
        self.store(saved, true)
    }

    fn store(&mut self, saved: Saved, durably: bool) -> Result<(), Error> {
        self.generation = self.generation.saturating_add(1);
        let slot = encode(self.generation, saved);
        let Some(file) = &self.file else {
            return self.replace(&slot);
        };
        if let Some(loaded) = &self.unconfirmed {
            // Written again because an earlier process may have seen its sync fail.
            file.write_at(loaded, slot_offset(1 - self.spare_slot))?;
            file.sync()?;
            self.unconfirmed = None;
        }
        file.write_at(&slot, slot_offset(self.spare_slot))?;
        if durably {
            file.sync()?;
            self.spare_slot = 1 - self.spare_slot;
        }
        Ok(())
    }

    fn replace(&mut self, slot: &[u8]) -> Result<(), Error> {
        let mut image = [0; FILE_BYTES];
        image[..SLOT_BYTES].copy_from_slice(slot);
        image[SLOT_SPACING..].copy_from_slice(slot);
        let file = self.storage.create(&self.path)?;
        file.write_at(&image, 0)?;
        file.sync()?;
        self.file = Some(file);
        self.unconfirmed = None;
        Ok(())
    }
}

fn slot_offset(slot: usize) -> u64 {
    (slot * SLOT_SPACING) as u64
}

fn encode(generation: u64, saved: Saved) -> Vec<u8> {
    let mut slot = Vec::with_capacity(SLOT_BYTES);
    slot.extend(MAGIC);
    slot.extend(FORMAT_VERSION.to_le_bytes());
    for word in [
        generation,
        saved.log_id,
        saved.position.segment,
        saved.position.address,
        saved.position.events,
        saved.oldest_segment,
    ] {
        slot.extend(word.to_le_bytes());
    }
    slot.extend(crc32fast::hash(&slot).to_le_bytes());
    slot
}

/// The slot's version, generation and value.
fn decode(slot: &[u8]) -> Option<(u32, u64, Saved)> {
    let (fields, checksum) = slot.split_last_chunk()?;
    if crc32fast::hash(fields) != u32::from_le_bytes(*checksum) {
        return None;
    }
    let (version, words) = fields.strip_prefix(MAGIC)?.split_first_chunk()?;
    let mut words = words.as_chunks().0.iter().copied().map(u64::from_le_bytes);
    let generation = words.next()?;
    let saved = Saved {
        log_id: words.next()?,
        position: Position {
            segment: words.next()?,
            address: words.next()?,
            events: words.next()?,
        },
        oldest_segment: words.next()?,
    };
    Some((u32::from_le_bytes(*version), generation, saved))
}
