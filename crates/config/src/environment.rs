//! What a conf can see of the process that reads it.

use std::collections::BTreeMap;
use std::path::Path;

use millrace_java::Zone;

/// System properties, environment variables and class aliases. It holds secrets, so no `Debug`.
#[derive(Clone, Default)]
pub struct Environment {
    /// From `-Dname=value`.
    pub properties: BTreeMap<String, String>,
    pub variables: BTreeMap<String, String>,
    /// From `--alias CLASS=TYPE`.
    pub aliases: BTreeMap<String, String>,
}

impl Environment {
    /// This process's variables, with the system properties that a JVM sets by itself.
    pub fn of_process() -> Self {
        let variables: BTreeMap<String, String> = std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .collect();
        let text = |path: std::path::PathBuf| path.to_string_lossy().into_owned();
        let implied = [
            ("user.home", std::env::home_dir().map(text)),
            ("user.dir", std::env::current_dir().ok().map(text)),
            ("user.name", variables.get("USER").or(variables.get("LOGNAME")).cloned()),
            ("java.io.tmpdir", Some("/tmp".to_owned())),
            ("os.name", Some("Linux".to_owned())),
            ("file.separator", Some("/".to_owned())),
            ("path.separator", Some(":".to_owned())),
            ("line.separator", Some("\n".to_owned())),
        ];
        let properties = implied
            .into_iter()
            .filter_map(|(name, value)| Some((name.to_owned(), value?)))
            .collect();
        Self { properties, variables, aliases: BTreeMap::new() }
    }

    pub fn property(&self, name: &str) -> Option<&str> {
        self.properties.get(name).map(String::as_str)
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str)
    }

    pub fn home(&self) -> &Path {
        Path::new(self.property("user.home").unwrap_or("."))
    }

    /// The zone that a JVM would take as its default.
    pub fn zone(&self) -> Zone {
        Zone::system(self.property("user.timezone"))
    }
}
