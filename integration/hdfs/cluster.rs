//! The real HDFS in `HDFS_URL`, seen through Hadoop's own shell.

use std::any::Any;
use std::process::Command;
use std::sync::{PoisonError, RwLock};

use millrace_test_support::say_skipped;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../integration/hdfs.sh");

/// Tests share the cluster, except for one that stops it.
static TURN: RwLock<()> = RwLock::new(());

pub struct Cluster {
    pub url: String,
    /// A folder that no other test uses.
    pub folder: String,
    _turn: Box<dyn Any>,
}

impl Cluster {
    pub fn connect() -> Option<Self> {
        Self::with_turn(Box::new(TURN.read().unwrap_or_else(PoisonError::into_inner)))
    }

    pub fn connect_alone() -> Option<Self> {
        let cluster =
            Self::with_turn(Box::new(TURN.write().unwrap_or_else(PoisonError::into_inner)))?;
        if std::env::var_os("MILLRACE_HDFS_RUN").is_none() {
            say_skipped("it restarts the cluster, and the one in HDFS_URL is not the tests' own");
            return None;
        }
        Some(cluster)
    }

    fn with_turn(turn: Box<dyn Any>) -> Option<Self> {
        let Some(url) = std::env::var("HDFS_URL").ok().filter(|url| !url.is_empty()) else {
            assert!(std::env::var("CI").as_deref() != Ok("true"), "HDFS_URL must be set in CI");
            say_skipped("HDFS_URL is not set; `make test` starts a cluster");
            return None;
        };
        let folder = format!("/tmp/millrace-test-{:x}", fastrand::u64(..));
        Some(Self { url: url.trim_end_matches('/').to_owned(), folder, _turn: turn })
    }

    /// The URL of this test's folder.
    pub fn path(&self) -> String {
        format!("{}{}", self.url, self.folder)
    }

    /// Runs `hdfs.sh`, and expects success.
    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> String {
        let output = Command::new(SCRIPT).args(arguments).output().unwrap();
        assert!(
            output.status.success(),
            "{arguments:?}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    }

    /// What `-text` prints for a pattern in this test's folder.
    #[track_caller]
    pub fn text(&self, pattern: &str) -> String {
        self.run(&["fs", "-text", &format!("{}/{pattern}", self.folder)])
    }

    /// The lines of `-ls -R` for the files in this test's folder.
    pub fn files(&self) -> Vec<String> {
        let listing = self.run(&["fs", "-ls", "-R", &self.folder]);
        listing.lines().filter(|line| line.starts_with('-')).map(str::to_owned).collect()
    }
}
