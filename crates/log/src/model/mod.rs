//! Tests on a fake file system: random histories checked against a model, and single faults.

mod fake_fs;
mod faults;
mod history;

use std::sync::Arc;

use crate::{Error, Opened, Options};
use fake_fs::FakeFs;

fn options(segment_bytes: u64, sync: bool) -> Options {
    Options {
        data_dirs: vec!["/a".into(), "/b".into()],
        checkpoint_dir: "/checkpoint".into(),
        segment_bytes,
        minimum_free_bytes: 0,
        sync,
    }
}

fn open(fs: &FakeFs, options: &Options) -> Result<Opened, Error> {
    crate::recovery::open(Arc::new(fs.clone()), options.clone())
}
