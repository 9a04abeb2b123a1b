//! The two kinds of side, and what becomes of each document that is read from one.

mod files;
mod index;

use std::fmt::Display;
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;

use crate::Result;
use crate::document::{Fields, Rules};
use crate::progress::{Progress, Reading};
use crate::report::Side;
use crate::store::{Store, Writer};
use crate::time::Position;
use files::Files;
use index::Index;

/// A side that starts with this many unreadable lines is not NDJSON.
const MOST_UNREADABLE_AT_START: u64 = 100;

pub enum Input {
    Files(Files),
    Index(Index),
}

impl Input {
    pub fn new(written: &str, access: Option<PathBuf>, page_size: u16) -> Result<Self> {
        if written.contains("://") {
            Index::new(written.trim(), access, page_size).map(Self::Index)
        } else {
            Files::new(written).map(Self::Files)
        }
    }

    /// Without credentials.
    pub fn name(&self) -> &str {
        match self {
            Self::Files(files) => &files.name,
            Self::Index(index) => &index.name,
        }
    }

    pub fn read(&self, collector: &mut Collector<'_>) -> Result<()> {
        let result = match self {
            Self::Files(files) => files.read(collector),
            Self::Index(index) => index.read(collector),
        };
        result.map_err(|cause| format!("{}: {cause}", self.name()))
    }
}

pub struct Collector<'a> {
    rules: &'a Rules,
    progress: &'a Progress,
    reading: &'a Reading,
    writer: Writer,
    side: Side,
    has_read_any: bool,
}

impl<'a> Collector<'a> {
    pub fn new(name: &str, rules: &'a Rules, progress: &'a Progress, side: usize) -> Result<Self> {
        Ok(Self {
            rules,
            progress,
            reading: &progress.sides[side],
            writer: Writer::new().map_err(no_room)?,
            side: Side { name: name.to_owned(), ..Side::default() },
            has_read_any: false,
        })
    }

    /// `found` is a document, a search hit, or a line of a shadow run.
    fn add(&mut self, origin: &dyn Display, found: Fields) -> Result<()> {
        self.has_read_any = true;
        if found.len() == 1 && found.contains_key("_dead_letter") {
            self.side.dead_letters += 1;
            return Ok(());
        }
        let mut document = self.rules.unwrap_hit(found);
        let position = self.rules.window.as_ref().map_or(Position::Inside, |window| {
            let time = self.rules.time(&document);
            self.side.without_time += u64::from(time.is_none());
            time.map_or(Position::Inside, |time| window.position(time))
        });
        if position == Position::Outside {
            return Ok(());
        }
        self.rules.prune(&mut document, &mut self.side.left_out);
        let key = self.rules.key(&document);
        if position == Position::Inside {
            self.side.documents += 1;
            self.side.without_key += u64::from(key.is_none());
        }
        self.reading.documents.fetch_add(1, Relaxed);
        self.writer.add(origin, &document, key, position == Position::Near).map_err(no_room)
    }

    fn add_unreadable(&mut self, origin: &dyn Display, cause: &dyn Display) -> Result<()> {
        self.side.unreadable += 1;
        let first = self.side.first_unreadable.get_or_insert_with(|| format!("{origin}: {cause}"));
        if !self.has_read_any && self.side.unreadable == MOST_UNREADABLE_AT_START {
            return Err(format!("{first}; give a file with one JSON object on each line"));
        }
        Ok(())
    }

    pub fn finish(self) -> Result<(Store, Side)> {
        Ok((self.writer.finish().map_err(no_room)?, self.side))
    }
}

fn no_room(cause: std::io::Error) -> String {
    format!(
        "cannot write a temporary file in {}: {cause}; set TMPDIR to a folder with room for both sides",
        std::env::temp_dir().display()
    )
}

/// The parser counts lines within one document, which would only mislead.
fn describe(error: &serde_json::Error) -> String {
    if error.is_data() {
        return "it is not a JSON object".to_owned();
    }
    let text = error.to_string();
    let cause = text.rsplit_once(" at line ").map_or(&*text, |(cause, _)| cause);
    format!("it is not valid JSON: {cause} at byte {}", error.column())
}
