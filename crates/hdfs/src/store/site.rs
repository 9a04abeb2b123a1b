//! Hadoop's `core-site.xml` and `hdfs-site.xml`.

use std::collections::HashMap;
use std::path::PathBuf;

use hadoop_native::config::Configuration;
use millrace_config::Environment;
use millrace_core::{Error, Result};

use crate::path::Place;

const DEFAULT_PORT: u16 = 8020;
/// As in Hadoop. It also ends a value that refers to itself.
const MOST_SUBSTITUTIONS: usize = 20;

pub(super) struct Site {
    pub values: HashMap<String, String>,
}

impl Site {
    pub fn load(environment: &Environment) -> Result<Self> {
        let has_files = |folder: &PathBuf| {
            ["core-site.xml", "hdfs-site.xml"].iter().any(|name| folder.join(name).exists())
        };
        let folders: Vec<PathBuf> = candidates(environment).into_iter().filter(has_files).collect();
        // Flume's own folder comes first on its class path, and often has only one of the files.
        let flumes = environment.variable("FLUME_CONF_DIR").map(PathBuf::from);
        let count = if folders.first() == flumes.as_ref() { 2 } else { 1 };
        let mut written = HashMap::new();
        for folder in folders.iter().take(count).rev() {
            tracing::info!("reading Hadoop's settings from {}", folder.display());
            let found = Configuration::new(Some(folder.to_string_lossy().into_owned()), None)
                .map_err(|cause| {
                    Error::Fatal(format!(
                        "cannot read Hadoop's settings in {}: {cause}",
                        folder.display()
                    ))
                })?;
            written.extend(
                found.iter().map(|(name, value)| (name.trim().to_owned(), value.trim().to_owned())),
            );
        }
        if let Some(folder) = environment
            .variable("HADOOP_CONF_DIR")
            .filter(|folder| !folder.is_empty() && !has_files(&folder.into()))
        {
            tracing::warn!(
                "HADOOP_CONF_DIR is {folder}, which has no core-site.xml or hdfs-site.xml"
            );
        }
        let resolve = |(name, value): (&String, &String)| {
            let mut value = substitute(value, &written, environment);
            if name.starts_with("dfs.ha.namenodes.") {
                value.retain(|c| !c.is_whitespace());
            }
            (name.clone(), value)
        };
        Ok(Self { values: written.iter().map(resolve).collect() })
    }

    /// The URL of a cluster with its host and port filled in, or `None` for the local disk.
    pub fn resolve(&self, place: &Place) -> Result<Option<String>> {
        let url = match place {
            Place::Local => return Ok(None),
            Place::Cluster(url) if !url.ends_with("//") => url.clone(),
            _ => match (self.default_place()?, place) {
                (Place::Cluster(url), _) => url,
                (_, Place::Default) => return Ok(None),
                _ => {
                    return Err(Error::Fatal("`hdfs.path` names no host, and no `fs.defaultFS` names a cluster; add the host, or set HADOOP_CONF_DIR".to_owned()));
                }
            },
        };
        let Some(authority) = url.strip_prefix("hdfs://") else {
            // `viewfs:///` means the mount table called `default`.
            return Ok(Some(if url.ends_with("//") { url + "default" } else { url }));
        };
        let name = authority.strip_suffix(&format!(":{DEFAULT_PORT}")).unwrap_or(authority);
        Ok(Some(if self.values.contains_key(&format!("dfs.ha.namenodes.{name}")) {
            format!("hdfs://{name}")
        } else if let Some(address) = self.values.get(&format!("dfs.namenode.rpc-address.{name}")) {
            format!("hdfs://{address}")
        } else if name.contains(':') && !name.ends_with(']') {
            url
        } else {
            format!("hdfs://{name}:{DEFAULT_PORT}")
        }))
    }

    fn default_place(&self) -> Result<Place> {
        let url =
            ["fs.defaultFS", "fs.default.name"].iter().find_map(|name| self.values.get(*name));
        let split = url.map_or(Ok((Place::Local, "")), |url| Place::split(url));
        split.map(|(place, _)| place).map_err(|cause| {
            Error::Fatal(format!("`fs.defaultFS` in core-site.xml cannot be used: {cause}"))
        })
    }
}

/// Where Flume's start script, through the `hadoop` command, would have found the files.
fn candidates(environment: &Environment) -> Vec<PathBuf> {
    let variable =
        |name| environment.variable(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let on_path = std::env::split_paths(environment.variable("PATH").unwrap_or_default())
        .find_map(|folder| folder.join("hadoop").canonicalize().ok())
        .and_then(|command| Some(command.parent()?.parent()?.to_owned()));
    let packaged = on_path.is_some().then(|| PathBuf::from("/etc/hadoop/conf"));
    let homes = [variable("HADOOP_HOME"), variable("HADOOP_PREFIX"), on_path].into_iter().flatten();
    let named = [variable("FLUME_CONF_DIR"), variable("HADOOP_CONF_DIR")].into_iter().flatten();
    named.chain(homes.map(|home| home.join("etc/hadoop"))).chain(packaged).collect()
}

/// Fills in `${name}` and `${env.NAME}`.
fn substitute(value: &str, written: &HashMap<String, String>, environment: &Environment) -> String {
    let mut value = value.to_owned();
    for _ in 0..MOST_SUBSTITUTIONS {
        let Some((before, rest)) = value.split_once("${") else { break };
        let Some((name, after)) = rest.split_once('}') else { break };
        let found = match name.strip_prefix("env.") {
            Some(variable) => environment.variable(variable),
            None => environment.property(name).or(written.get(name).map(String::as_str)),
        };
        let Some(found) = found else { break };
        value = format!("{before}{found}{after}");
    }
    value
}
