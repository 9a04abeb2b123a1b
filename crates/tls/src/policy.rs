//! Which protocol versions and cipher suites a component may use.

use std::sync::Arc;

use millrace_config::{Key, Section};
use rustls::crypto::CryptoProvider;
use rustls::version::{TLS12, TLS13};
use rustls::{SupportedCipherSuite, SupportedProtocolVersion};

use crate::global;

const PROTOCOLS: [(&str, &SupportedProtocolVersion); 2] =
    [("TLSv1.3", &TLS13), ("TLSv1.2", &TLS12)];

/// A suite belongs to one version, so the suites say it all.
#[derive(Clone, Debug)]
pub(crate) struct Policy(Vec<SupportedCipherSuite>);

impl Default for Policy {
    fn default() -> Self {
        Self(crate::provider().cipher_suites)
    }
}

struct Filter {
    include: Vec<String>,
    exclude: Vec<String>,
}

impl Filter {
    fn read(component: &Section<'_>, what: &str, include: &Key<'_>, exclude: &Key<'_>) -> Self {
        let names = |key: &Key<'_>, verb: &str| {
            let variable = format!("FLUME_SSL_{verb}_{what}").to_uppercase();
            let property = format!("flume.ssl.{verb}.{what}");
            let text =
                key.text().or(global::setting(component.environment(), &property, &variable));
            let names = text.unwrap_or_default().split([' ', '\t', ',']);
            names.filter(|name| !name.is_empty()).map(str::to_owned).collect()
        };
        Self { include: names(include, "include"), exclude: names(exclude, "exclude") }
    }

    fn admits(&self, name: &str) -> bool {
        let is_in = |names: &[String]| names.iter().any(|one| one.eq_ignore_ascii_case(name));
        (self.include.is_empty() || is_in(&self.include)) && !is_in(&self.exclude)
    }
}

impl Policy {
    /// `old_name` is a former name of `exclude-protocols`.
    pub(crate) fn configure(component: &Section<'_>, in_use: bool, old_name: Option<&str>) -> Self {
        let include = component.key("include-protocols", "Only these TLS versions are used.");
        let mut exclude = component.key("exclude-protocols", "These TLS versions are not used.");
        if let Some(name) = old_name {
            exclude = exclude.also(name);
        }
        let protocols = Filter::read(component, "protocols", &include, &exclude);
        let include = component.key("include-cipher-suites", "Only these cipher suites are used.");
        let exclude = component.key("exclude-cipher-suites", "These cipher suites are not used.");
        let suites = Filter::read(component, "cipherSuites", &include, &exclude);

        let Self(mut kept) = Self::default();
        let all: Vec<String> = kept.iter().map(java_name).collect();
        kept.retain(|suite| {
            let mut versions = PROTOCOLS.iter().filter(|(name, _)| protocols.admits(name));
            versions.any(|(_, version)| *version == suite.version())
                && suites.admits(&java_name(suite))
        });
        if in_use && kept.is_empty() {
            component.error(
                format!(
                    "the protocols and cipher suites of `{}` leave none that Millrace has",
                    component.path()
                ),
                format!("allow TLSv1.2 or TLSv1.3, with one of {}", all.join(", ")),
            );
        }
        Self(kept)
    }

    /// `None` if that version is not allowed.
    pub(crate) fn only_tls_12(&self) -> Option<Self> {
        let suites: Vec<_> =
            self.0.iter().copied().filter(|suite| *suite.version() == TLS12).collect();
        (!suites.is_empty()).then_some(Self(suites))
    }

    pub(crate) fn provider(&self) -> Arc<CryptoProvider> {
        Arc::new(CryptoProvider { cipher_suites: self.0.clone(), ..crate::provider() })
    }

    pub(crate) fn versions(&self) -> Vec<&'static SupportedProtocolVersion> {
        let versions = PROTOCOLS.iter().map(|(_, version)| *version);
        versions.filter(|version| self.0.iter().any(|suite| suite.version() == *version)).collect()
    }
}

fn java_name(suite: &SupportedCipherSuite) -> String {
    suite.suite().as_str().unwrap_or_default().replace("TLS13_", "TLS_")
}
