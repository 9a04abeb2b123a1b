//! Sends dead letters again.
//!
//! The agent's file is sealed first, so the two never share one. A note beside each file says how
//! much of it is dealt with, and moves only once that much is delivered or is a new dead letter.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use millrace_core::dead_letter::{Folder, Letter, VERSION};
use millrace_core::state::{self, Lock};
use millrace_core::{At, Mode, Result};

use super::courier::Courier;
use crate::conf::{self, Conf};
use crate::supervisor::Surroundings;
use crate::{output, signals};

const BYTES_PER_STEP: usize = 1 << 20;

#[derive(Default)]
struct Tally {
    tried: u64,
    /// Left as they were: unreadable, or from a component that the conf lacks.
    kept: u64,
}

pub async fn run(mut conf: Conf, reason: Option<&str>) -> Result<ExitCode> {
    let mut stop = signals::Stop::listen()?;
    let (plan, state_dir) = (conf.load()?, conf.state_dir()?);
    // What fails again only takes the place of a letter that is about to go.
    let folder = conf::dead_letters_in(&state_dir, u64::MAX);
    if folder.files()?.is_empty() {
        output::print(format_args!("there are no dead letters in {}\n", folder.path().display()))?;
        return Ok(ExitCode::SUCCESS);
    }
    let surroundings = Surroundings::new(Mode::Live, state_dir.join("replay"), folder);
    let _only_replay = Lock::acquire(&surroundings.state_dir.join("lock"))?;
    let (mut courier, mut tally) = (Courier::new(plan, surroundings.clone()), Tally::default());
    let folder = &surroundings.dead_letters;
    let replaying = async {
        folder.seal()?;
        for path in folder.files()?.iter().filter(|path| Folder::is_sealed(path)) {
            replay_file(path, reason, folder, &mut courier, &mut tally).await?;
        }
        Ok(true)
    };
    let finished: Result<bool> = tokio::select! {
        result = replaying => result,
        () = stop.received() => Ok(false),
        () = surroundings.alarm.rung() => Ok(false),
    };
    let failed = courier.finish().await?.min(tally.tried);
    let Tally { tried, kept } = tally;
    if let Some(reason) = reason.filter(|_| tried + kept == 0) {
        tracing::warn!(
            "no letter has the reason `{reason}`; `dead-letters list` shows the reasons"
        );
    }
    let ending =
        if finished? { "" } else { "; interrupted, and the next replay goes on from here" };
    output::print(format_args!(
        "{} delivered, {failed} dead again, {kept} left as they were{ending}\n",
        tried - failed
    ))?;
    Ok(if failed + kept == 0 && ending.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn replay_file(
    path: &Path,
    reason: Option<&str>,
    folder: &Folder,
    courier: &mut Courier,
    tally: &mut Tally,
) -> Result<()> {
    let (mut reader, mut done) = open_unsent(path)?;
    loop {
        let (mut letters, mut kept, mut line, mut length) = (Vec::new(), Vec::new(), Vec::new(), 0);
        while length < BYTES_PER_STEP && reader.read_until(b'\n', &mut line).at("read", path)? > 0 {
            length += line.len();
            let letter = serde_json::from_slice::<Letter>(&line)
                .ok()
                .filter(|letter| letter.version == VERSION);
            let is_wanted = reason
                .is_none_or(|reason| letter.as_ref().is_some_and(|letter| letter.reason == reason));
            match letter.filter(|letter| is_wanted && courier.can_send(letter)) {
                Some(letter) => letters.push(letter),
                None if line.trim_ascii().is_empty() => {}
                None => {
                    tally.kept += u64::from(is_wanted);
                    kept.extend(line.trim_ascii_end().iter().chain(b"\n"));
                }
            }
            line.clear();
        }
        if length == 0 {
            fs::remove_file(path).at("remove", path)?;
            let _ = fs::remove_file(note_of(path));
            return Ok(());
        }
        courier.send(&letters).await?;
        if !kept.is_empty() {
            folder.append_lines(&kept)?;
        }
        tally.tried += letters.len() as u64;
        done += length as u64;
        state::replace(&note_of(path), done.to_string().as_bytes())?;
    }
}

fn note_of(path: &Path) -> PathBuf {
    state::with_suffix(path, ".replayed")
}

/// The file, after the letters that an interrupted replay has dealt with, and that offset.
pub fn open_unsent(path: &Path) -> Result<(BufReader<File>, u64)> {
    let note = fs::read_to_string(note_of(path)).unwrap_or_default();
    let mut file = File::open(path).at("open", path)?;
    let done = file.seek(SeekFrom::Start(note.trim().parse().unwrap_or(0))).at("read", path)?;
    Ok((BufReader::new(file), done))
}
