//! The parts of `hdfs.path`.

use millrace_java::Escapes;

use super::split_name;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    /// Wherever `fs.defaultFS` points.
    Default,
    Local,
    /// Such as `hdfs://host:8020`, or only `hdfs://` for the default cluster.
    Cluster(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Location {
    pub place: Place,
    /// The folder that no event can leave. It ends with `/`, unless it is empty.
    pub fixed: String,
    /// The rest, from the folder with the first escape.
    pub varying: String,
}

impl Location {
    pub fn parse(text: &str) -> Result<Self, String> {
        let (place, path) = Place::split(text)?;
        if place == Place::Default && (path.is_empty() || path.starts_with("%{")) {
            return Err("it must start with a fixed folder, which can be `/`".to_owned());
        }
        let (fixed, varying) = match path.find('%') {
            Some(escape) => path.split_at(split_name(&path[..escape]).0.len()),
            None => (path, ""),
        };
        Escapes::parse(varying).map_err(|cause| cause.to_string())?;
        let mut parts = Vec::new();
        for part in fixed.split('/').filter(|part| !matches!(*part, "" | ".")) {
            if part != ".." || parts.pop_if(|last| *last != "..").is_none() {
                parts.push(part);
            }
        }
        let root = if path.starts_with('/') || path.is_empty() { "/" } else { "" };
        let fixed = parts.iter().fold(root.to_owned(), |folder, part| folder + part + "/");
        Ok(Self { place, fixed, varying: varying.to_owned() })
    }
}

impl Place {
    /// Splits a URL as Hadoop does, where `%` and `?` are plain characters of the path.
    pub fn split(text: &str) -> Result<(Self, &str), String> {
        let Some((scheme, rest)) = text.split_once(':').filter(|(start, _)| !start.contains('/'))
        else {
            return Ok((Self::Default, text));
        };
        let (authority, path) = match rest.strip_prefix("//") {
            Some(rest) => rest.split_at(rest.find('/').unwrap_or(rest.len())),
            None => ("", rest),
        };
        let host = authority.rsplit('@').next().unwrap_or_default();
        let port = host.rsplit_once(':').filter(|_| !host.ends_with(']')).map(|(_, port)| port);
        let scheme = scheme.to_ascii_lowercase();
        let cause = match scheme.as_str() {
            "file" if matches!(host, "" | "localhost") => return Ok((Self::Local, path)),
            "file" => "a local path starts with `file:///`, with three slashes",
            "hdfs" | "viewfs" if host.contains('%') => "the host cannot have an escape",
            "hdfs" | "viewfs" if port.is_some_and(|port| port.parse::<u16>().is_err()) => {
                "the port is not a number"
            }
            "hdfs" | "viewfs" => return Ok((Self::Cluster(format!("{scheme}://{host}")), path)),
            _ => {
                return Err(format!(
                    "Millrace writes to `hdfs://`, `viewfs://` and `file://`, not to `{scheme}:`"
                ));
            }
        };
        Err(cause.to_owned())
    }
}
