//! A command that is plainly `tail -F FILE`, followed in process.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::source::follow::{self, Inputs, Listing, Rules, Start, Storage};
use crate::source::framer::Framing;
use crate::{At, Mode, Outlet, Result, state};

const SHELLS: [&str; 5] = ["sh", "bash", "dash", "ksh", "zsh"];

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Tail {
    pub path: PathBuf,
    start: Start,
}

impl Tail {
    /// `None` for anything that might mean more than following one file.
    pub fn recognize(command: &str, shell: &[&str]) -> Option<Self> {
        let words = match shell {
            [] => command.split_ascii_whitespace().collect(),
            [program, "-c"] if SHELLS.contains(&base_name(program)) => literal_words(command)?,
            _ => return None,
        };
        let mut words = words.into_iter();
        words.next().filter(|program| ["tail", "/usr/bin/tail", "/bin/tail"].contains(program))?;
        let (mut follows, mut start, mut paths) = (false, Start::LastLines(10), Vec::new());
        while let Some(word) = words.next() {
            match word.split_once('=').filter(|_| word.starts_with("--")).unwrap_or((word, "")) {
                ("--follow", "" | "name" | "descriptor") => follows = true,
                ("--retry" | "--quiet" | "--silent", "") => {}
                (option @ ("--lines" | "--bytes"), value) => {
                    start = parse_start(
                        option == "--lines",
                        if value.is_empty() { words.next()? } else { value },
                    )?;
                }
                _ if word.starts_with('+') => return None,
                _ if !word.starts_with('-') => paths.push(word),
                _ => {
                    let letters = word[1..].trim_start_matches(['f', 'F', 'q']);
                    follows |= word[..word.len() - letters.len()].contains(['f', 'F']);
                    match letters.split_at_checked(1) {
                        None if word.len() > 1 => {}
                        Some((letter @ ("n" | "c"), value)) => {
                            start = parse_start(
                                letter == "n",
                                if value.is_empty() { words.next()? } else { value },
                            )?;
                        }
                        // The old form, as in `tail -100f`.
                        _ => {
                            start = Start::LastLines(word[1..].strip_suffix('f')?.parse().ok()?);
                            follows = true;
                        }
                    }
                }
            }
        }
        let [path] = paths[..] else { return None };
        (follows && !path.starts_with("/proc/") && !path.starts_with("/dev/"))
            .then(|| Self { path: path.into(), start })
    }

    pub async fn follow(
        &self,
        framing: &Framing,
        record_timeout: Duration,
        sources_in_conf: &[String],
        outlet: &Outlet,
    ) -> Result<()> {
        // Named for the path, so that a conf which is pointed at another file starts afresh.
        let name =
            format!("tail-{:08x}.json", crc32fast::hash(self.path.as_os_str().as_encoded_bytes()));
        let storage = Storage { path: outlet.context.state_dir.join(&name), mirror: None };
        if outlet.context.mode != Mode::Preview && !storage.path.exists() {
            inherit(&outlet.context.state_dir, &name, sources_in_conf)?;
        }
        let rules = Rules {
            start: self.start,
            start_applies_again: false,
            record_timeout,
            idle_timeout: None,
            framing: framing.clone(),
        };
        follow::run(self, &rules, storage, outlet).await
    }
}

/// A source that was renamed goes on from the position that it saved under its old name.
fn inherit(state_dir: &Path, file_name: &str, sources_in_conf: &[String]) -> Result<()> {
    let orphans = state::entries(state::folder_of(state_dir)).filter(|folder| {
        !sources_in_conf.iter().any(|name| folder.file_name() == *state::file_name(name))
    });
    let mut positions = orphans.map(|folder| folder.path().join(file_name));
    let Some(old) = positions.find(|old| old.exists()) else { return Ok(()) };
    state::create_folder(state_dir)?;
    std::fs::rename(&old, state_dir.join(file_name)).at("take over", &old)
}

impl Inputs for Tail {
    fn list(&self, listing: &mut Listing) {
        listing.watch(state::folder_of(&self.path), self.path.file_name().unwrap_or_default());
        if listing.add(self.path.clone(), 0).is_none() && self.path.symlink_metadata().is_err() {
            listing.add_absent(self.path.clone(), 0);
        }
    }

    fn group_of(&self, name: &Path) -> Option<usize> {
        (name == self.path).then_some(0)
    }
}

fn base_name(program: &str) -> &str {
    program.rsplit('/').next().unwrap_or(program)
}

/// The words of a shell command in which the shell would expand nothing.
fn literal_words(command: &str) -> Option<Vec<&str>> {
    let is_plain =
        |character: char| character.is_alphanumeric() || "/._-+=:,@%".contains(character);
    let (mut words, mut rest) = (Vec::new(), command);
    while !rest.is_empty() {
        let (word, after) = match rest.chars().next() {
            Some(quote @ ('\'' | '"')) => {
                rest[1..].split_once(quote).filter(|(word, _)| !word.contains(['$', '`', '\\']))?
            }
            _ => rest.split_at(rest.find(|character| !is_plain(character)).unwrap_or(rest.len())),
        };
        if word.is_empty() || !(after.is_empty() || after.starts_with([' ', '\t'])) {
            return None;
        }
        words.push(word);
        rest = after.trim_start_matches([' ', '\t']);
    }
    Some(words)
}

fn parse_start(lines: bool, value: &str) -> Option<Start> {
    let count: u64 = value.strip_prefix(['+', '-']).unwrap_or(value).parse().ok()?;
    Some(match (value.starts_with('+'), lines) {
        (true, true) => Start::AfterLines(count.saturating_sub(1)),
        (true, false) => Start::AfterBytes(count.saturating_sub(1)),
        (false, true) => Start::LastLines(count),
        (false, false) => Start::LastBytes(count),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_forms_are_recognized_with_their_starting_points() {
        for (command, start) in [
            ("tail -F a.log", Start::LastLines(10)),
            ("/usr/bin/tail -n +1 -F a.log", Start::AfterLines(0)),
            ("tail -fn0 a.log", Start::LastLines(0)),
            ("tail a.log --follow=name --retry --lines=-3", Start::LastLines(3)),
            ("tail -c +5 -f a.log", Start::AfterBytes(4)),
            ("tail -F --bytes 7 a.log", Start::LastBytes(7)),
            ("tail -100f a.log", Start::LastLines(100)),
        ] {
            let expected = Some(Tail { path: "a.log".into(), start });
            assert_eq!(Tail::recognize(command, &[]), expected, "{command}");
            assert_eq!(Tail::recognize(command, &["/bin/sh", "-c"]), expected, "{command}");
        }
        assert_eq!(
            Tail::recognize("tail -F 'a b'", &["bash", "-c"]).unwrap().path,
            Path::new("a b")
        );
    }

    #[test]
    fn anything_else_runs_as_written() {
        for command in [
            "tail a.log",
            "tail -F",
            "tail -F a b",
            "tail -F -",
            "tail -F a | grep b",
            "tail -F *.log",
            "tail -F $LOG",
            "tail -F \"$LOG\"",
            "tail -F ~/a",
            "tail -F a;b",
            "tail -v -F a",
            "tail -F --pid=1 a",
            "tail -F -n 1k a",
            "sudo tail -F a",
            "tail -F a 2>/dev/null",
            "tail -F /proc/kmsg",
            "tail -é a",
        ] {
            assert_eq!(Tail::recognize(command, &["sh", "-c"]), None, "{command}");
        }
        assert_eq!(Tail::recognize("tail -F a", &["ssh", "host"]), None);
    }
}
