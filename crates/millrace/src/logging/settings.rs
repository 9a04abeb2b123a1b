//! Flume's log settings, from `-D` flags or else from `log4j.properties` in the conf folder.

use std::collections::BTreeMap;
use std::path::Path;

use millrace_config::{Environment, Properties, Reader};
use tracing::level_filters::LevelFilter;

use super::LogFile;

const ROOT: &str = "flume.root.logger";
const FOLDER: &str = "flume.log.dir";
const NAME: &str = "flume.log.file";
const SIZE: &str = "log4j.appender.LOGFILE.MaxFileSize";
const BACKUPS: &str = "log4j.appender.LOGFILE.MaxBackupIndex";

pub struct Settings(BTreeMap<&'static str, String>);

impl Settings {
    pub fn new(environment: &Environment, conf_dir: Option<&Path>) -> Self {
        let path = conf_dir.map(|folder| folder.join("log4j.properties"));
        let stored = Properties::load(path.as_slice(), environment).unwrap_or_default();
        let reader = Reader::new(&stored, environment);
        let value = |name| {
            let given = environment.property(name).map(str::trim).filter(|text| !text.is_empty());
            let text = given.or_else(|| reader.section("").peek(name))?;
            Some((name, with_properties(text, environment)))
        };
        Self([ROOT, FOLDER, NAME, SIZE, BACKUPS].into_iter().filter_map(value).collect())
    }

    pub fn level(&self) -> Option<LevelFilter> {
        let name = self.get(ROOT)?.split(',').next()?.trim().to_ascii_uppercase();
        match name.as_str() {
            "" => None,
            "ALL" => Some(LevelFilter::TRACE),
            "FATAL" => Some(LevelFilter::ERROR),
            name => name.parse().ok(),
        }
    }

    pub fn names_console(&self) -> bool {
        self.appenders().any(is_console)
    }

    pub fn file(&self) -> Option<LogFile> {
        let is_placed = self.get(FOLDER).or(self.get(NAME)).is_some();
        let is_wanted =
            self.appenders().any(|name| !is_console(name) && (is_placed || is_stock_file(name)))
                || (is_placed && !self.names_console());
        let folder = Path::new(self.get(FOLDER).unwrap_or("logs"));
        // Flume joins the two as text, so a name that starts with a slash stays in the folder.
        let name = self.get(NAME).unwrap_or("flume.log");
        let path = folder.join(if self.get(FOLDER).is_some() {
            name.trim_start_matches('/')
        } else {
            name
        });
        is_wanted.then(|| {
            LogFile::new(path, self.size().unwrap_or(100 << 20), self.backups().unwrap_or(10))
        })
    }

    pub fn warn_of_slips(&self) {
        let readings = [
            (ROOT, self.level().is_some(), "INFO,console"),
            (SIZE, self.size().is_some(), "100MB"),
            (BACKUPS, self.backups().is_some(), "10"),
        ];
        for (name, is_understood, example) in readings {
            if !is_understood && self.get(name).is_some() {
                tracing::warn!(
                    "`{name}` is not valid, so its default is used; write it like {example}"
                );
            }
        }
    }

    fn size(&self) -> Option<u64> {
        let text = self.get(SIZE)?.to_ascii_uppercase();
        let units = [("KB", 1 << 10), ("MB", 1 << 20), ("GB", 1 << 30), ("", 1)];
        let (number, unit) =
            units.into_iter().find_map(|(name, unit)| Some((text.strip_suffix(name)?, unit)))?;
        number.trim().parse::<u64>().ok()?.checked_mul(unit).filter(|size| *size > 0)
    }

    fn backups(&self) -> Option<u16> {
        self.get(BACKUPS)?.parse().ok()
    }

    fn appenders(&self) -> impl Iterator<Item = &str> {
        let names = self.get(ROOT).unwrap_or_default().split(',').skip(1);
        names.map(str::trim).filter(|name| !name.is_empty())
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }
}

fn is_console(appender: &str) -> bool {
    ["console", "stdout", "stderr"].iter().any(|name| name.eq_ignore_ascii_case(appender))
}

fn is_stock_file(appender: &str) -> bool {
    ["LOGFILE", "DAILY"].iter().any(|name| name.eq_ignore_ascii_case(appender))
}

/// For log4j, a bare `${name}` is a system property.
fn with_properties(text: &str, environment: &Environment) -> String {
    let fill = |text: String, (name, value): (&String, &String)| {
        text.replace(&format!("${{{name}}}"), value)
    };
    environment.properties.iter().fold(text.to_owned(), fill)
}
