//! The keys that the three syslog sources share.

use millrace_config::Section;
use millrace_core::Context;
use millrace_core::event::Events;
use millrace_core::metrics::Count;
use millrace_java::{JodaParser, Replacement};

use super::ANY_ADDRESS;
use crate::decode::syslog::{CustomFormat, Decoded, Dialect, KeepFields, Rewrite};

#[derive(Clone)]
pub(super) struct Settings {
    pub(super) host: String,
    pub(super) dialect: Dialect,
    pub(super) keep: KeepFields,
    pub(super) address_header: Option<String>,
    pub(super) name_header: Option<String>,
}

impl Settings {
    pub(super) fn configure(source: &Section<'_>, dialect: Dialect) -> Self {
        let host = source.key("host", "The host name or address to listen on.");
        if let Some(bind) =
            source.peek("bind").filter(|bind| !host.is_set() && *bind != ANY_ADDRESS)
        {
            source.warn(
                format!(
                    "`{}` listens on every address: as in Flume, it ignores `bind`",
                    source.path()
                ),
                format!("write `host = {bind}`"),
            );
        }
        let keep = source.key(
            "keepFields",
            "What stays in the body: `none`, `all`, or some of `priority version timestamp hostname`.",
        );
        let header = |name, help| source.key(name, help).text().map(str::to_owned);
        Self {
            host: host.text_or(ANY_ADDRESS),
            dialect,
            keep: KeepFields::parse(&keep.text_or("none")),
            address_header: header("clientIPHeader", "This header gets the sender's address."),
            name_header: header("clientHostnameHeader", "This header gets the sender's host name."),
        }
    }
}

pub(super) fn standard_dialect(source: &Section<'_>) -> Dialect {
    source.differs("a time with both a fraction of a second and a zone is read in that zone");
    let custom = custom_format(&source.sub("format"));
    Dialect::Standard { zone: source.environment().zone(), custom }
}

fn custom_format(format: &Section<'_>) -> Option<CustomFormat> {
    let regex = format
        .key("regex", "Tried first. Its groups are the priority, version, time, host and body.")
        .whole_regex("");
    let search = format.key("search", "This is replaced in the time before it is read.").regex("");
    let replace = format.key("replace", "This replaces `format.search`.");
    let text = replace.text();
    let rewrite = search.and_then(|search| {
        let parsed = Replacement::parse(text.unwrap_or_default(), &search);
        let refuse = |cause| replace.error(format!("`{}` is not valid", replace.name()), cause);
        Some(Rewrite {
            replacement: parsed.map_err(|cause| refuse(cause.to_string())).ok()?,
            search,
        })
    });
    let date = format.key("dateFormat", "The pattern of the time that `format.regex` captures.");
    let date = date.parsed("date pattern", "", |pattern| JodaParser::parse(&joda_pattern(pattern)));
    Some(CustomFormat { regex: regex?, rewrite, date })
}

/// Of `SimpleDateFormat`'s letters for a full time, Joda lacks only `X`, and its `Z` reads the same.
fn joda_pattern(pattern: &str) -> String {
    let parts = pattern.split('\'').enumerate().map(|(place, part)| match place % 2 {
        0 => part.replace("XXX", "X").replace('X', "Z"),
        _ => part.to_owned(),
    });
    parts.collect::<Vec<_>>().join("'")
}

pub(super) fn count_invalid(decoded: Decoded, context: &Context) -> Vec<Events> {
    if decoded.invalid > 0 {
        context.metrics.add(Count::Failures, decoded.invalid);
        context.warn(
            "some messages are not syslog, and go on whole with `flume.syslog.status: Invalid`",
        );
    }
    decoded.batches
}
