//! The follower's saved positions. `docs/stored-formats.md` has the fields.

use std::borrow::Cow;
use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::identity::{Key, Nanos, Signature};
use super::mirror::Theirs;
use super::{MirrorFormat, Storage};
use crate::state::{self, Lock};
use crate::{Context, Error, Result};

const VERSION: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Saved<'a> {
    version: u32,
    /// When the folders were last listed. What was created later is unknown.
    pub listed_at: Nanos,
    /// The checksums of Flume's file before and after this save. Any other is Flume's own work.
    mirrored: [Option<u32>; 2],
    pub files: Vec<SavedFile<'a>>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct SavedFile<'a> {
    pub id: Uuid,
    pub name: Cow<'a, str>,
    /// Where it is, if no longer under its name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<Cow<'a, str>>,
    #[serde(flatten)]
    pub key: Key,
    pub born: Option<Nanos>,
    pub known_since: Nanos,
    pub spooled: bool,
    pub signature: Signature,
    /// All before this offset is delivered.
    pub delivered: u64,
}

pub(super) struct Store {
    storage: Storage,
    mirrored: Option<u32>,
    _lock: Lock,
}

impl Store {
    /// There are no saved positions at the very first start.
    pub fn open(storage: Storage, context: &Context) -> Result<(Self, Option<Saved<'static>>)> {
        let lock = Lock::acquire(&state::with_suffix(&storage.path, ".lock"))?;
        let ours = read(&storage, context)?;
        let Some(mirror) = &storage.mirror else {
            return Ok((Self { storage, mirrored: None, _lock: lock }, ours));
        };
        let mut theirs = Theirs::read(&mirror.path)?;
        let mirrored = theirs.as_ref().map(Theirs::checksum);
        if let Some(seed) = mirror.seed.as_ref().filter(|_| ours.is_none() && theirs.is_none()) {
            theirs = Theirs::read(seed)?;
        }
        let saved = match (ours, theirs) {
            (Some(ours), _) if ours.mirrored.contains(&mirrored) && ours.version == VERSION => {
                Some(ours)
            }
            (ours, Some(theirs)) => Some(theirs.take_over(mirror.format, ours, context)),
            (Some(_), None) if mirror.format == MirrorFormat::Taildir => {
                context.warn(format_args!(
                    "{} has been removed, so the files are read again",
                    mirror.path.display()
                ));
                None
            }
            (ours, None) => ours,
        };
        Ok((Self { storage, mirrored, _lock: lock }, saved))
    }

    /// Ours goes first, so that after a crash in between, Flume's is not taken for news.
    pub fn save(&mut self, listed_at: Nanos, files: Vec<SavedFile<'_>>) -> Result<()> {
        let mirror = self.storage.mirror.as_ref();
        let rendered = mirror.and_then(|mirror| mirror.format.render(&files));
        let checksum = rendered.as_deref().map(crc32fast::hash);
        let saved =
            Saved { version: VERSION, listed_at, mirrored: [self.mirrored, checksum], files };
        // A spool folder may have been removed and made anew. It is not ours to make.
        let _ = DirBuilder::new().mode(0o700).create(state::folder_of(&self.storage.path));
        state::replace(&self.storage.path, &serde_json::to_vec(&saved).map_err(Error::failed)?)?;
        if let Some(mirror) = mirror.filter(|_| checksum != self.mirrored) {
            mirror.write(rendered.as_deref())?;
            self.mirrored = checksum;
        }
        Ok(())
    }
}

fn read(storage: &Storage, context: &Context) -> Result<Option<Saved<'static>>> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let Some(bytes) = state::read(&storage.path)? else { return Ok(None) };
    let path = storage.path.display();
    if serde_json::from_slice(&bytes).is_ok_and(|Versioned { version }| version > VERSION) {
        return Err(Error::Fatal(format!(
            "{path} is from a later release of Millrace; run that, or remove the file to read everything again"
        )));
    }
    Ok(Some(serde_json::from_slice(&bytes).unwrap_or_else(|_| {
        context.warn(format_args!("{path} is empty or damaged, so files are read again"));
        Saved::default()
    })))
}
