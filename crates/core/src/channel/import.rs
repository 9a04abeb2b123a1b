//! Takes over the undelivered events of Flume's file channel.
//!
//! A note in our folder says which state of Flume's files is imported, and where in our log an
//! unfinished import began. So each event is imported once, however often the agent is killed.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use millrace_log::Writer;
use millrace_takeover::file_channel::{Backlog, Mark};
use serde::{Deserialize, Serialize};

use super::log_store;
use crate::event::Rows;
use crate::{Error, Result, state};

const NOTE: &str = "import.json";
const VERSION: u32 = 1;
const BYTES_PER_COMMIT: usize = 4 << 20;

#[derive(Default, Serialize, Deserialize)]
struct Note {
    version: u32,
    finished: Option<Mark>,
    /// With the count of events in our log when it began.
    begun: Option<(Mark, u64)>,
}

pub(super) fn take_over(
    checkpoint_dir: &Path,
    data_dirs: &[PathBuf],
    own_dir: &Path,
    writer: &mut Writer,
) -> Result<()> {
    let path = own_dir.join(NOTE);
    let mut note = read_note(&path)?;
    let refuse = |cause: &dyn std::fmt::Display| {
        Error::Fatal(format!("cannot take over Flume's file channel: {cause}"))
    };
    let Some(backlog) = Backlog::open(checkpoint_dir, data_dirs, note.finished.as_ref())
        .map_err(|error| refuse(&error))?
    else {
        return Ok(());
    };
    let (mark, total) = (backlog.mark(), backlog.len());
    if note.finished.as_ref() == Some(&mark) {
        return Ok(());
    }
    let first = note
        .begun
        .take()
        .filter(|(begun, _)| *begun == mark)
        .map_or(writer.appended_events(), |(_, first)| first);
    let already_imported = writer.appended_events().saturating_sub(first);
    write_note(&path, Note { begun: Some((mark.clone(), first)), ..note })?;
    tracing::info!(
        "taking over {total} events from Flume's file channel in {}",
        checkpoint_dir.display()
    );

    let (mut rows, mut bytes, mut buffer) = (Rows::default(), 0, Vec::new());
    let mut commit = |rows: Rows| {
        log_store::commit(writer, rows.finish().into_iter().map(Cow::Owned), &mut buffer)
            .map_err(|error| refuse(&error))
    };
    for event in backlog.skip(already_imported as usize) {
        let event = event.map_err(|error| refuse(&error))?;
        rows.push(event.headers.iter().map(|(name, value)| (name, value)), &event.body);
        bytes += event.body.len()
            + event.headers.iter().map(|(_, value)| value.len() + 8).sum::<usize>()
            + 8;
        if bytes >= BYTES_PER_COMMIT {
            commit(std::mem::take(&mut rows))?;
            bytes = 0;
        }
    }
    commit(rows)?;
    writer.sync().map_err(|error| refuse(&error))?;
    write_note(&path, Note { finished: Some(mark), ..Note::default() })
}

fn read_note(path: &Path) -> Result<Note> {
    let Some(bytes) = state::read(path)? else { return Ok(Note::default()) };
    serde_json::from_slice(&bytes).ok().filter(|note: &Note| note.version == VERSION).ok_or_else(|| {
        Error::Fatal(format!(
            "{} is damaged, or from a later release; remove it to import Flume's events again, which may repeat them",
            path.display()
        ))
    })
}

fn write_note(path: &Path, note: Note) -> Result<()> {
    state::replace(
        path,
        &serde_json::to_vec(&Note { version: VERSION, ..note }).map_err(Error::failed)?,
    )
}
