//! Flume's taildir position file and spooldir tracker, in both directions.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use millrace_takeover::{spool_tracker, taildir};
use uuid::Uuid;

use super::identity::{Key, Nanos, Signature, Stat};
use super::store::{Saved, SavedFile};
use super::{Mirror, MirrorFormat};
use crate::{At, Context, Result, state};

/// One of Flume's files, as it is on disk.
pub(super) struct Theirs {
    path: PathBuf,
    bytes: Vec<u8>,
    written: Nanos,
}

impl Theirs {
    pub fn read(path: &Path) -> Result<Option<Self>> {
        let written = Stat::at(path).map_or(0, |stat| stat.modified);
        Ok(state::read(path)?.map(|bytes| Self { path: path.to_owned(), bytes, written }))
    }

    pub fn checksum(&self) -> u32 {
        crc32fast::hash(&self.bytes)
    }

    pub fn take_over(
        &self,
        format: MirrorFormat,
        ours: Option<Saved<'static>>,
        context: &Context,
    ) -> Saved<'static> {
        let path = self.path.display();
        let files = match format {
            _ if self.bytes.is_empty() => Err("it is empty".to_owned()),
            MirrorFormat::Taildir => self.positions().map_err(|error| error.to_string()),
            MirrorFormat::Tracker => self.tracked(ours).map_err(|error| error.to_string()),
        };
        let mut saved = Saved::default();
        match files {
            Ok(files) => {
                tracing::info!("going on from the positions in {path}");
                (saved.files, saved.listed_at) = (files, self.written);
            }
            Err(cause) => context
                .warn(format_args!("files are read again, because {path} cannot be used: {cause}")),
        }
        saved
    }

    fn positions(&self) -> Result<Vec<SavedFile<'static>>, millrace_takeover::Error> {
        let position =
            |taildir::Entry { inode, pos, file }| self.position(file, inode, pos, self.written);
        Ok(taildir::parse(&self.bytes)?.into_iter().map(position).collect())
    }

    /// A tracker speaks of one file only, so what we know of the others still holds.
    fn tracked(
        &self,
        ours: Option<Saved<'static>>,
    ) -> Result<Vec<SavedFile<'static>>, millrace_takeover::Error> {
        let spool_tracker::Tracker { file, offset } = spool_tracker::parse(&self.bytes)?;
        let mut files = ours.unwrap_or_default().files;
        if let Some(stat) = Stat::at(Path::new(&file)) {
            files.retain(|known| known.key.inode != stat.key.inode);
            files.insert(0, self.position(file, stat.key.inode, offset, stat.created()));
        }
        Ok(files)
    }

    fn position(
        &self,
        name: String,
        inode: u64,
        offset: u64,
        known_since: Nanos,
    ) -> SavedFile<'static> {
        SavedFile {
            id: Uuid::new_v4(),
            name: name.into(),
            key: Key { device: 0, inode },
            known_since,
            signature: Signature { offset, ..Signature::default() },
            delivered: offset,
            ..SavedFile::default()
        }
    }
}

impl MirrorFormat {
    /// `None` if Flume would have no such file.
    pub(super) fn render(self, files: &[SavedFile<'_>]) -> Option<Vec<u8>> {
        let path = |file: &SavedFile<'_>| file.path.as_ref().unwrap_or(&file.name).to_string();
        match self {
            Self::Taildir => {
                let entry = |file: &SavedFile<'_>| taildir::Entry {
                    inode: file.key.inode,
                    pos: file.delivered,
                    file: path(file),
                };
                Some(taildir::render(&files.iter().map(entry).collect::<Vec<_>>()))
            }
            Self::Tracker => {
                let begun = files.iter().find(|file| file.delivered > 0)?;
                Some(spool_tracker::render(&spool_tracker::Tracker {
                    file: path(begun),
                    offset: begun.delivered,
                }))
            }
        }
    }
}

impl Mirror {
    pub(super) fn write(&self, bytes: Option<&[u8]>) -> Result<()> {
        match bytes {
            Some(bytes) => state::replace(&self.path, bytes),
            None => match std::fs::remove_file(&self.path) {
                Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
                result => result.at("remove", &self.path),
            },
        }
    }
}
