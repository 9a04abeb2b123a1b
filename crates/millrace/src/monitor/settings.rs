//! The `-Dflume.monitoring.*` properties.

use std::str::FromStr;
use std::time::Duration;

use millrace_config::Environment;
use millrace_core::{Error, Result};

const HTTP_CLASS: &str = "org.apache.flume.instrumentation.http.HTTPMetricsServer";

pub struct Settings {
    pub host: String,
    pub port: u16,
    /// How long a channel may hold events without delivering any.
    pub patience: Duration,
    /// To other hosts too. An error may quote an event.
    pub shows_errors: bool,
}

/// Warns of any other type.
pub fn is_wanted(environment: &Environment) -> bool {
    let Some(kind) = property(environment, "type") else { return false };
    let is_http = kind.eq_ignore_ascii_case("http") || kind == HTTP_CLASS;
    if !is_http {
        tracing::warn!(
            "no metrics are reported, because Millrace has no `{kind}` monitoring; pass -Dflume.monitoring.type=http, and collect /metrics or /prometheus"
        );
    }
    is_http
}

impl Settings {
    pub fn read(environment: &Environment) -> Result<Self> {
        let seconds: Option<std::num::NonZeroU32> =
            parsed(environment, "stallSeconds", "1 or more")?;
        Ok(Self {
            host: property(environment, "bind").unwrap_or("0.0.0.0").to_owned(),
            port: parsed(environment, "port", "a number up to 65535")?.unwrap_or(41414),
            patience: Duration::from_secs(seconds.map_or(60, |seconds| seconds.get().into())),
            shows_errors: parsed(environment, "showErrors", "true or false")?.unwrap_or(false),
        })
    }
}

fn property<'a>(environment: &'a Environment, name: &str) -> Option<&'a str> {
    environment
        .property(&format!("flume.monitoring.{name}"))
        .map(str::trim)
        .filter(|text| !text.is_empty())
}

fn parsed<T: FromStr>(environment: &Environment, name: &str, expected: &str) -> Result<Option<T>> {
    let refuse = |_| Error::Fatal(format!("-Dflume.monitoring.{name} must be {expected}"));
    property(environment, name)
        .map(|text| text.to_ascii_lowercase().parse().map_err(refuse))
        .transpose()
}
