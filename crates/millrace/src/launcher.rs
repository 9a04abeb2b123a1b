//! What Flume's launcher script does before it starts the JVM.
//!
//! A shell sources `flume-env.sh` in this very process and then runs Millrace again, so the script's
//! variables, `ulimit` and `umask` hold, and a start script's process id stays true.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use millrace_config::Environment;
use millrace_core::{At, Error, Result};

/// The id of the process that has sourced the script, a space, and the `JAVA_OPTS` that it left.
const SOURCED: &str = "MILLRACE_SOURCED";
/// As in Flume, an inherited `JAVA_OPTS` is for some other program. Standard output is kept for reports.
const WRAPPER: &str = r#"
millrace_program=$1 millrace_script=$2 millrace_text=${MILLRACE_SCRIPT-}
shift 2
unset MILLRACE_SCRIPT
JAVA_OPTS=-Xmx20m
if [ -n "$millrace_text" ]; then eval "$millrace_text"; else . "$millrace_script"; fi >&2
export MILLRACE_SOURCED="$$ ${JAVA_OPTS-}" FLUME_JAVA_OPTS
if [ -n "${BASH_VERSION-}" ]; then exec -a "$0" "$millrace_program" "$@"; fi
exec "$millrace_program" "$@"
"#;

/// The flags that Flume would put before those of the command line.
pub fn jvm_flags(environment: &Environment) -> Vec<OsString> {
    let lists = [sourced_options(environment), environment.variable("FLUME_JAVA_OPTS")];
    lists.into_iter().flatten().flat_map(str::split_ascii_whitespace).map(OsString::from).collect()
}

/// Returns only if there is no script, it has been sourced already, or it cannot be.
pub fn source_script(conf_dir: &Path, environment: &Environment) -> Result<()> {
    let script = conf_dir.join("flume-env.sh");
    if sourced_options(environment).is_some() || !script.is_file() {
        return Ok(());
    }
    let script = std::path::absolute(&script).at("find", &script)?;
    let cleaned = without_windows_marks(&std::fs::read(&script).at("read", &script)?);
    let program = std::env::current_exe().map_err(Error::failed)?;
    let run = |shell| {
        let mut words = std::env::args_os();
        let mut command = Command::new(shell);
        command.args(["-c", WRAPPER]).arg(words.next().unwrap_or_default());
        command.args([&program, &script]).args(words);
        command.env("MILLRACE_SCRIPT", cleaned.clone().unwrap_or_default()).exec()
    };
    let error = Some(run("bash")).filter(|error| error.kind() != ErrorKind::NotFound);
    Err(error.unwrap_or_else(|| run("/bin/sh"))).at("start a shell for", &script)
}

fn sourced_options(environment: &Environment) -> Option<&str> {
    let (process, options) = environment.variable(SOURCED)?.split_once(' ')?;
    // An agent that another agent's command has started inherits the variable.
    (process.parse() == Ok(std::process::id())).then_some(options)
}

/// `None` if the script is clean. A shell would take a mark for a command, and keep a CR in each value.
fn without_windows_marks(script: &[u8]) -> Option<OsString> {
    let mut text = script.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(script).to_vec();
    text.retain(|byte| *byte != b'\r');
    (text.len() < script.len()).then(|| std::os::unix::ffi::OsStringExt::from_vec(text))
}
