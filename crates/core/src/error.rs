//! Failures of a running component. They are logged as they are, so they never hold a secret.

use std::io;
use std::path::{Path, PathBuf};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {action} {}: {cause}", path.display())]
    File { action: &'static str, path: PathBuf, cause: io::Error },
    /// Worth another try after a pause.
    #[error("{0}")]
    Failed(String),
    /// Going on could lose or repeat events, so the agent stops.
    #[error("{0}")]
    Fatal(String),
}

impl Error {
    pub fn failed(cause: impl ToString) -> Self {
        Self::Failed(cause.to_string())
    }
}

/// Adds to an I/O error what was being done, and to which file.
pub trait At<T> {
    fn at(self, action: &'static str, path: &Path) -> Result<T>;
}

impl<T, E: Into<io::Error>> At<T> for Result<T, E> {
    fn at(self, action: &'static str, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::File { action, path: path.to_owned(), cause: cause.into() })
    }
}
