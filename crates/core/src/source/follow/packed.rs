//! A file that was compressed before it was delivered, as logrotate's `compress` does.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;

use super::Found;
use super::identity::{self, BEFORE_BYTES, HEAD_BYTES, Stat};
use super::tracked::Tracked;
use crate::{At, Context, Result, state};

pub(crate) fn is_packed(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "gz")
}

fn folder(context: &Context) -> PathBuf {
    context.state_dir.join("unpacked")
}

/// If `packed` holds the bytes of `original`, puts the undelivered ones in the state folder.
pub(super) fn unpack(
    original: &Tracked,
    packed: &Path,
    context: &Context,
) -> Result<Option<Found>> {
    let Ok(file) = identity::open(packed) else { return Ok(None) };
    let (mut text, mut head) = (MultiGzDecoder::new(file), Vec::new());
    let read = (&mut text).take(HEAD_BYTES as u64).read_to_end(&mut head);
    if read.is_err() || !original.signature().head.begins(&head) {
        return Ok(None);
    }
    let name = folder(context).join(original.found.name.file_name().unwrap_or_default());
    let path = state::with_suffix(&name, &format!(".{}", original.id));
    state::create_folder(&folder(context))?;
    let mut copy = state::private_file().truncate(true).open(&path).at("create", &path)?;
    let delivered = original.delivered.saturating_sub(BEFORE_BYTES as u64);
    let stat = write_sparse(&head, text, delivered, &mut copy).at("unpack", packed);
    let stat = stat.inspect_err(|_| discard(&path, context))?;
    Ok(Some(Found { path, stat, ..original.found.clone() }))
}

/// Leaves a hole from the end of `head` up to `resume`, which takes no space.
fn write_sparse(
    head: &[u8],
    mut rest: impl Read,
    resume: u64,
    copy: &mut File,
) -> io::Result<Stat> {
    copy.write_all(head)?;
    let hole = resume.saturating_sub(head.len() as u64);
    let hole = io::copy(&mut rest.by_ref().take(hole), &mut io::sink())?;
    copy.set_len(head.len() as u64 + hole)?;
    copy.seek(SeekFrom::End(0))?;
    io::copy(&mut rest, copy)?;
    copy.sync_data()?;
    Ok(Stat::of(&copy.metadata()?))
}

/// Removes a file if it is one that was unpacked.
pub(super) fn discard(path: &Path, context: &Context) {
    if path.parent() == Some(&folder(context)) {
        let _ = fs::remove_file(path);
    }
}
