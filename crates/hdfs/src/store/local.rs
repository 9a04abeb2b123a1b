//! Files on the local disk.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

use millrace_core::state::{folder_of, sync_folder};
use millrace_core::{At, Error, Result};
use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;

use super::{Creation, Handle, Released, Renamed};

pub fn create(path: &Path) -> Result<Creation> {
    let folder = folder_of(path);
    let missing = folder.ancestors().take_while(|folder| !folder.exists()).count();
    let created = fs::create_dir_all(folder).at("create the folder", folder);
    match created.and_then(|()| File::create_new(path).at("create", path)) {
        Err(Error::File { action: "create", cause, .. })
            if cause.kind() == ErrorKind::AlreadyExists =>
        {
            return Ok(Creation::Taken);
        }
        Err(error) => return Ok(Creation::Refused(error)),
        Ok(_) => folder.ancestors().take(missing + 1).try_for_each(sync_folder)?,
    }
    Ok(Creation::Made(Handle::Local(path.to_owned())))
}

pub fn append(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut file = OpenOptions::new().append(true).open(path).at("open", path)?;
    file.write_all(bytes).and_then(|()| file.sync_data()).at("write", path)
}

pub fn rename(from: &Path, to: &Path) -> Result<Renamed> {
    let result = match renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE) {
        // NFS and old kernels lack the flag.
        Err(Errno::INVAL | Errno::NOSYS) if to.exists() => return Ok(Renamed::Taken),
        Err(Errno::INVAL | Errno::NOSYS) => fs::rename(from, to),
        result => result.map_err(io::Error::from),
    };
    match result {
        Err(cause) if cause.kind() == ErrorKind::AlreadyExists => return Ok(Renamed::Taken),
        Err(cause) if is_missing(&cause) => return Ok(Renamed::Missing),
        result => result.at("rename", from)?,
    }
    sync_folder(folder_of(to)).map(|()| Renamed::Done)
}

pub fn release(path: &Path) -> Result<Released> {
    match path.metadata() {
        Err(cause) if is_missing(&cause) => Ok(Released::Missing),
        result => result.map(|found| Released::Length(found.len())).at("find", path),
    }
}

pub fn cut(path: &Path, length: u64, ending: &[u8]) -> Result<()> {
    let file = OpenOptions::new().write(true).open(path).at("open", path)?;
    let written = file.set_len(length).and_then(|()| file.write_all_at(ending, length));
    written.and_then(|()| file.sync_data()).at("mend", path)
}

pub fn remove(path: &Path) -> Result<()> {
    fs::remove_file(path).at("remove", path)
}

fn is_missing(cause: &io::Error) -> bool {
    matches!(
        cause.kind(),
        ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::InvalidFilename
    )
}
