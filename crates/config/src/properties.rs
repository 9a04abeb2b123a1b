//! The keys of one or more conf files, each with the line that set it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Read;
use std::ops::Bound;
use std::path::Path;
use std::sync::Arc;

use millrace_java::{Charset, Malformed, java_trim};

use crate::diagnostic::is_secret;
use crate::{Diagnostic, Environment, Location, lookup, syntax};

const LARGEST_FILE: u64 = 8 << 20;
pub(crate) const COMPONENT_LISTS: [&str; 5] =
    ["sources", "channels", "sinks", "sinkgroups", "configfilters"];

pub(crate) struct Entry {
    pub value: String,
    pub location: Location,
    pub swallowed_escape: Option<char>,
    /// A cause and a fix. It is an error only if the value is used.
    pub unusable: Option<(String, String)>,
    /// It stands in for a value that was not fetched, so nothing is said against it.
    pub is_unknown: bool,
}

/// What a config filter has made of a value.
pub enum Rewritten {
    Known,
    Unknown,
    Unusable { cause: String, fix: String },
}

/// Values are trimmed and their lookups resolved. An empty value is the same as no key.
#[derive(Default)]
pub struct Properties {
    entries: BTreeMap<String, Entry>,
}

impl Properties {
    /// Reads files in order; a later key replaces an earlier one.
    pub fn load(
        paths: &[impl AsRef<Path>],
        environment: &Environment,
    ) -> Result<Self, Vec<Diagnostic>> {
        let mut files = Vec::new();
        let mut errors = Vec::new();
        for path in paths {
            let name = path.as_ref().display().to_string();
            match read(path.as_ref()) {
                Ok(bytes) => files.push((name, bytes)),
                Err(cause) => errors.push(
                    Diagnostic::error(None, format!("cannot read the conf file {name}: {cause}"))
                        .with_fix("give the path of a Flume properties file"),
                ),
            }
        }
        if errors.is_empty() { Self::parse(&files, environment) } else { Err(errors) }
    }

    /// Parses files that are already in memory, each given with its name.
    pub fn parse(
        files: &[(impl AsRef<str>, impl AsRef<[u8]>)],
        environment: &Environment,
    ) -> Result<Self, Vec<Diagnostic>> {
        let mut properties = Self::as_written(files, environment)?;
        lookup::resolve(&mut properties.entries, environment);
        for (key, mut entry) in std::mem::take(&mut properties.entries) {
            let trimmed = java_trim(&entry.value).to_owned();
            // Flume trims away a value such as `\n`, and one key of ours needs exactly that.
            let is_blank_joiner = key.ends_with(".lineJoiner") && trimmed.is_empty();
            entry.value = match entry.value.trim_end_matches(' ') {
                _ if !is_blank_joiner => trimmed,
                "" => entry.value,
                unpadded => unpadded.to_owned(),
            };
            if !entry.value.is_empty() {
                properties.entries.insert(key, entry);
            }
        }
        Ok(properties)
    }

    /// With no lookups and no trimming, for a properties file that is not a conf.
    pub fn as_written(
        files: &[(impl AsRef<str>, impl AsRef<[u8]>)],
        environment: &Environment,
    ) -> Result<Self, Vec<Diagnostic>> {
        let charset_name = environment.property("file.encoding").unwrap_or("UTF-8");
        let Some(charset) = Charset::for_name(charset_name) else {
            let message = format!("-Dfile.encoding names an unknown charset, {charset_name}");
            return Err(vec![
                Diagnostic::error(None, message).with_fix("use one such as UTF-8 or GBK"),
            ]);
        };
        let mut properties = Self::default();
        let mut errors = Vec::new();
        for (name, bytes) in files {
            properties.add(&name.as_ref().into(), bytes.as_ref(), charset, &mut errors);
        }
        if errors.is_empty() { Ok(properties) } else { Err(errors) }
    }

    fn add(
        &mut self,
        file: &Arc<str>,
        bytes: &[u8],
        charset: Charset,
        errors: &mut Vec<Diagnostic>,
    ) {
        let (charset, mark_length) = Charset::for_mark(bytes).unwrap_or((charset, 0));
        let bytes = &bytes[mark_length..];
        let mut text = String::new();
        let damaged = charset.decode(bytes, Malformed::Fail, &mut text).is_err()
            && charset.decode(bytes, Malformed::Replace, &mut text).is_ok();
        for (number, line) in syntax::logical_lines(&text) {
            let Some((key, mut value)) = syntax::key_and_value(&line) else {
                let location = Location::new(file, number, "", "");
                let error = Diagnostic::error(
                    Some(location),
                    "`\\u` is not followed by the four hex digits of a character",
                );
                errors.push(
                    error.with_fix("write `\\\\u` for a backslash and a u, as in a Windows path"),
                );
                continue;
            };
            let key = java_trim(&key).to_owned();
            let mut unusable =
                (damaged && value.contains(char::REPLACEMENT_CHARACTER)).then(|| {
                    let fix =
                        "save the file as UTF-8, or name its charset, as in -Dfile.encoding=GBK";
                    (format!("this value is not valid {}", charset.name()), fix.to_owned())
                });
            let mut location = Location::new(file, number, &key, &line);
            if swallows_a_secret(&key, &value) {
                location.text.clone_from(&key);
                let cause = "its line ends in `\\`, which makes the next key a part of its value";
                unusable = Some((cause.to_owned(), "remove the backslash".to_owned()));
                value = "?".to_owned();
            }
            let swallowed_escape = syntax::swallowed_escape(&line);
            let entry = Entry { value, location, swallowed_escape, unusable, is_unknown: false };
            self.entries.insert(key, entry);
        }
    }

    /// The agents that list a source, a channel or a sink.
    pub fn agents(&self) -> Vec<&str> {
        let names: BTreeSet<&str> = self
            .entries
            .keys()
            .filter_map(|key| key.split_once('.'))
            .filter(|(agent, rest)| !agent.is_empty() && COMPONENT_LISTS[..3].contains(rest))
            .map(|(agent, _)| agent)
            .collect();
        names.into_iter().collect()
    }

    /// Lets `rewrite` change the values whose keys start with `prefix`, as config filters do.
    pub fn rewrite_values(
        &mut self,
        prefix: &str,
        mut rewrite: impl FnMut(&Location, &mut String) -> Rewritten,
    ) {
        let onward = self.entries.range_mut::<str, _>((Bound::Included(prefix), Bound::Unbounded));
        for (_, entry) in onward.take_while(|(key, _)| key.starts_with(prefix)) {
            match rewrite(&entry.location, &mut entry.value) {
                Rewritten::Known => {}
                Rewritten::Unknown => entry.is_unknown = true,
                Rewritten::Unusable { cause, fix } => entry.unusable = Some((cause, fix)),
            }
        }
    }

    pub(crate) fn get(&self, key: &str) -> Option<(&str, &Entry)> {
        self.entries.get_key_value(key).map(|(key, entry)| (key.as_str(), entry))
    }

    pub(crate) fn under(&self, prefix: &str) -> impl Iterator<Item = (&str, &Entry)> {
        self.entries
            .range::<str, _>((Bound::Included(prefix), Bound::Unbounded))
            .take_while(move |(key, _)| key.starts_with(prefix))
            .map(|(key, entry)| (key.as_str(), entry))
    }
}

/// Such a value would show a password wherever it is quoted or used.
fn swallows_a_secret(key: &str, value: &str) -> bool {
    let agent = key.split('.').next().unwrap_or_default();
    let Some((before, _)) = value.rsplit_once('=') else { return false };
    let swallowed = |list| before.split_once(&format!("{agent}.{list}.")).map(|(_, keys)| keys);
    COMPONENT_LISTS.into_iter().filter_map(swallowed).any(is_secret)
}

fn read(path: &Path) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(LARGEST_FILE + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > LARGEST_FILE {
        let cause = format!("it is larger than {} MiB", LARGEST_FILE >> 20);
        return Err(std::io::Error::other(cause));
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    const LOADER: &str = r#"class Load { public static void main(String[] folder) throws Exception {
        for (int number = 0; number < 500; number++) {
            var loaded = new java.util.Properties();
            var pairs = new java.util.TreeSet<String>();
            try {
                loaded.load(new java.io.FileReader(folder[0] + "/" + number, java.nio.charset.StandardCharsets.UTF_8));
            } catch (IllegalArgumentException malformed) { loaded.clear(); pairs.add("refused"); }
            loaded.forEach((key, value) -> pairs.add(key.toString().codePoints().boxed().toList() + "" + value.toString().codePoints().boxed().toList()));
            System.out.println(String.join(" ", pairs));
        }
    } }"#;

    fn describe(text: &str) -> String {
        let points = |text: &str| format!("{:?}", text.chars().map(u32::from).collect::<Vec<_>>());
        let lines = syntax::logical_lines(text);
        let pairs: Option<BTreeMap<_, _>> =
            lines.iter().map(|(_, line)| syntax::key_and_value(line)).collect();
        let Some(pairs) = pairs else { return "refused".to_owned() };
        let shown: BTreeSet<String> =
            pairs.iter().map(|(key, value)| points(key) + &points(value)).collect();
        shown.into_iter().collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn random_files_are_read_as_java_reads_them() {
        if !millrace_test_support::has_programs(&["javac"]) {
            return;
        }
        let pieces = [
            "a",
            "b.c",
            "é",
            " ",
            "\t",
            "=",
            ":",
            "\nk",
            "\r\nk",
            "\rk",
            "\\\n  x",
            "\\\\",
            "\\t",
            "\\d",
            "\\=",
            "\\ ",
            "\n# c:\\users\nk",
            "#",
            "!",
            "\\u0041",
            "\\uD83D\\uDE00",
        ];
        let (folder, mut rng) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(1));
        let mut any_text = || {
            (0..rng.usize(..12))
                .fold("k".to_owned(), |text, _| text + pieces[rng.usize(..pieces.len())])
        };
        let texts: Vec<String> = (0..500).map(|_| any_text()).collect();
        for (number, text) in texts.iter().enumerate() {
            std::fs::write(folder.path().join(number.to_string()), text).unwrap();
        }
        std::fs::write(folder.path().join("Load.java"), LOADER).unwrap();
        let java = Command::new("java")
            .arg("Load.java")
            .arg(".")
            .current_dir(&folder)
            .output()
            .expect("a JDK");
        let expected = String::from_utf8(java.stdout).unwrap();
        assert_eq!(
            expected.lines().count(),
            texts.len(),
            "{}",
            String::from_utf8_lossy(&java.stderr)
        );
        texts
            .iter()
            .zip(expected.lines())
            .for_each(|(text, expected)| assert_eq!(describe(text), expected, "{text:?}"));
    }

    #[test]
    fn lookups_resolve_and_a_bomb_is_refused() {
        let mut environment = Environment::default();
        environment.variables.insert("HOST".into(), "h".into());
        let bomb: String =
            (0..30).map(|level| format!("b{level} = ${{b{0}}}${{b{0}}}\n", level + 1)).collect();
        let text = format!("a = ${{env:HOST}}:${{sys:port:-9}} $${{a}} ${{none}}\n{bomb}");
        let properties = Properties::parse(&[("test", text)], &environment).ok().unwrap();
        assert_eq!(properties.get("a").unwrap().1.value, "h:9 ${a} ${none}");
        assert!(properties.get("b0").unwrap().1.unusable.as_ref().unwrap().0.contains("32 MiB"));
    }
}
