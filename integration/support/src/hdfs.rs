//! A real HDFS, seen through Hadoop's own shell.

use std::any::Any;
use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::{PoisonError, RwLock};

use crate::{has_programs, say_missing};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../hdfs.sh");
const KERBEROS_SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../kerberos.sh");

/// Tests share the cluster, except for one that stops it.
static TURN: RwLock<()> = RwLock::new(());

pub struct Hdfs {
    pub url: String,
    /// A folder that no other test uses.
    pub folder: String,
    /// For a cluster of the test's own, the variables that `kerberos.sh` and `hdfs.sh` set.
    pub env: BTreeMap<String, String>,
    /// The test's turn, or the script that keeps its own cluster running.
    _hold: Box<dyn Any>,
}

/// It ends, and cleans up, when its input is closed.
struct Script(Child);

impl Drop for Script {
    fn drop(&mut self) {
        let _ = self.0.wait();
    }
}

impl Hdfs {
    /// The cluster in `HDFS_URL`.
    pub fn connect() -> Option<Self> {
        Self::holding(Box::new(TURN.read().unwrap_or_else(PoisonError::into_inner)))
    }

    /// For a test that stops the cluster.
    pub fn connect_alone() -> Option<Self> {
        let cluster =
            Self::holding(Box::new(TURN.write().unwrap_or_else(PoisonError::into_inner)))?;
        if std::env::var_os("MILLRACE_HDFS_RUN").is_none() {
            say_missing("it restarts the cluster, and the one in HDFS_URL is not the tests' own");
            return None;
        }
        Some(cluster)
    }

    /// Starts a KDC, and another cluster that demands Kerberos and encrypts its connections.
    pub fn start_with_kerberos() -> Option<Self> {
        if !has_programs(&["kinit", "/usr/sbin/krb5kdc", "/usr/sbin/kadmin.local"]) {
            return None;
        }
        Self::start_own(Command::new(KERBEROS_SCRIPT).arg(SCRIPT))
    }

    /// Starts another cluster, with `datanode2` and `datanode3` beside the first.
    pub fn start_with_three_datanodes() -> Option<Self> {
        Self::start_own(Command::new(SCRIPT).env("MILLRACE_MORE_DATANODES", "datanode2 datanode3"))
    }

    /// `command` runs `hdfs.sh`.
    fn start_own(command: &mut Command) -> Option<Self> {
        let shared = Self::connect()?;
        let show_and_wait = "env | grep -E '^(HDFS_URL|KRB5|MILLRACE_)'; echo; cat";
        command.args(["with", "sh", "-c", show_and_wait]).env_remove("HDFS_URL");
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let script = Script(child);
        let variable = |line: String| line.split_once('=').map(|(a, b)| (a.into(), b.into()));
        let env: BTreeMap<String, String> = lines.map_while(|line| variable(line.ok()?)).collect();
        let url = env.get("HDFS_URL").expect("the cluster starts").clone();
        Some(Self { url, folder: shared.folder, env, _hold: Box::new(script) })
    }

    fn holding(turn: Box<dyn Any>) -> Option<Self> {
        let Some(url) = std::env::var("HDFS_URL").ok().filter(|url| !url.is_empty()) else {
            say_missing("HDFS_URL is not set; `make test` starts a cluster");
            return None;
        };
        let url = url.trim_end_matches('/').to_owned();
        let folder = format!("/tmp/millrace-test-{:x}", fastrand::u64(..));
        Some(Self { url, folder, env: BTreeMap::new(), _hold: turn })
    }

    /// The URL of this test's folder.
    pub fn path(&self) -> String {
        format!("{}{}", self.url, self.folder)
    }

    /// Runs `hdfs.sh`, and expects success.
    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> String {
        let output = Command::new(SCRIPT).args(arguments).envs(&self.env).output().unwrap();
        assert!(
            output.status.success(),
            "{arguments:?}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8_lossy(&output.stdout).into_owned()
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

    /// Whether one of [`Self::files`] is hidden, or has its in-use name.
    pub fn is_unfinished(file: &str) -> bool {
        file.ends_with(".tmp") || file.contains("/.")
    }
}
