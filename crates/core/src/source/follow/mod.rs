//! The one file follower, under spooldir, taildir and `tail -F`.
//!
//! - A file is known by device, inode and first bytes, never by name.
//! - Each generation of a file has an id, which is saved before the file is read.
//! - A saved position moves, and a spooled file is completed, only on a settled receipt.
//! - The folder is watched even while the channel is full, so no rotation goes unseen.

mod copies;
mod follower;
mod identity;
mod listing;
mod mirror;
mod packed;
mod reading;
mod rotation;
mod scan;
mod start;
mod store;
mod tracked;
mod watch;

use std::path::{Path, PathBuf};
use std::time::Duration;

pub(crate) use identity::Stat;
pub(crate) use listing::{Found, Listing};
pub(crate) use packed::is_packed;
pub(crate) use start::Start;

use super::framer::{Framed, Framing};
use crate::{Error, Outlet, Result};

/// Which files a source reads, and what it does with them.
pub(crate) trait Inputs {
    fn list(&self, listing: &mut Listing);

    /// The group of a file with this name, if the conf still asks for it.
    fn group_of(&self, name: &Path) -> Option<usize>;

    /// The order in which new files are read.
    fn sort(&self, found: &mut [Found]) {
        found.sort_by(|a, b| (a.stat.modified, &a.name).cmp(&(b.stat.modified, &b.name)));
    }

    fn label(&self, _group: usize, _name: &Path, _framed: &mut Framed) {}

    /// Takes a spooled file out of later listings, once all of it is delivered.
    fn complete(&self, _path: &Path) -> Result<()> {
        Ok(())
    }
}

pub(crate) struct Rules {
    /// For the files that are there at the first start.
    pub start: Start,
    /// `start` is also for old files that a later start finds for the first time.
    pub start_applies_again: bool,
    /// The idle time after which an open record is shipped.
    pub record_timeout: Duration,
    /// The idle time after which a line without a break is shipped.
    pub idle_timeout: Option<Duration>,
    pub framing: Framing,
}

pub(crate) struct Storage {
    pub path: PathBuf,
    pub mirror: Option<Mirror>,
}

/// Flume's own record of positions: taken over at start, and kept current for a rollback.
pub(crate) struct Mirror {
    pub format: MirrorFormat,
    pub path: PathBuf,
    /// Read, but never written, while there is no state at all.
    pub seed: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum MirrorFormat {
    Taildir,
    Tracker,
}

pub(crate) async fn run(
    inputs: &dyn Inputs,
    rules: &Rules,
    storage: Storage,
    outlet: &Outlet,
) -> Result<()> {
    follower::Follower::restore(inputs, rules, storage, outlet)?.run().await
}

pub(crate) fn probe(inputs: &dyn Inputs) -> Result<Option<String>> {
    let mut listing = Listing::of(inputs);
    let files = std::mem::take(&mut listing.found);
    for found in &files {
        if let Err(error) = identity::open(&found.path) {
            listing.complain(&found.path, format_args!("cannot be read: {error}"));
        }
    }
    match listing.complaints.first() {
        Some((path, complaint)) => {
            Err(Error::failed(format_args!("{} {complaint}", path.display())))
        }
        None => Ok(Some(format!("{} file(s) can be read", files.len()))),
    }
}
