//! Programs that tests call.

use std::process::Command;

use crate::{Scratch, say_missing};

/// False, after saying that the test is skipped, if one is missing. Under `CI=true` that fails.
pub fn has_programs(names: &[&str]) -> bool {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let is_there =
        |name: &&str| std::env::split_paths(&path).any(|folder| folder.join(name).exists());
    let Some(missing) = names.iter().find(|name| !is_there(name)) else { return true };
    say_missing(&format!("{missing} is not installed"));
    false
}

impl Scratch {
    /// Runs a shell script in the folder, expects success, and returns its output.
    #[track_caller]
    pub fn run_script(&self, script: &str) -> String {
        let output =
            Command::new("sh").args(["-ec", script]).current_dir(self.root()).output().unwrap();
        assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }
}
