//! `security.protocol`, and the rule that no security property is ever dropped.

use millrace_config::Section;
use rdkafka::ClientConfig;

use super::sasl::{self, Sasl};
use super::tls::{self, Tls};

#[derive(Clone)]
pub struct Security {
    tls: Option<Tls>,
    sasl: Option<Sasl>,
}

impl Security {
    pub fn read(keys: &Section<'_>) -> Self {
        let protocol = keys.key("security.protocol", "Whether to use TLS, and whether to log in.");
        let (uses_tls, uses_sasl) = protocol.choice(&[
            ("PLAINTEXT", (false, false)),
            ("SSL", (true, false)),
            ("SASL_PLAINTEXT", (false, true)),
            ("SASL_SSL", (true, true)),
        ]);
        let groups: [(&str, bool, &[&str]); 3] = [
            ("ssl", uses_tls, tls::KEYS),
            ("sasl", uses_sasl, sasl::KEYS),
            ("security", true, &["protocol"]),
        ];
        for (prefix, is_used, known) in groups {
            let group = keys.sub(prefix);
            for name in group.key_names() {
                let key = group.key(name, "");
                if !is_used {
                    key.warn(
                        format!("`{}` has no effect, as in Flume", key.name()),
                        format!("turn {} on in `{}`", prefix.to_uppercase(), protocol.name()),
                    );
                } else if !known.contains(&name) {
                    key.error(
                        format!("Millrace cannot honour the security setting `{}`", key.name()),
                        "check its spelling, or remove it if the connection is safe without it",
                    );
                }
            }
            group.discard();
        }
        Self { tls: Tls::read(&keys.sub("ssl"), uses_tls), sasl: Sasl::read(keys, uses_sasl) }
    }

    pub fn apply(&self, config: &mut ClientConfig) -> Result<(), String> {
        let protocol = match (&self.tls, &self.sasl) {
            (None, None) => "plaintext",
            (Some(_), None) => "ssl",
            (None, Some(_)) => "sasl_plaintext",
            (Some(_), Some(_)) => "sasl_ssl",
        };
        config.set("security.protocol", protocol);
        if let Some(tls) = &self.tls {
            tls.apply(config).map_err(|error| error.to_string())?;
        }
        self.sasl.as_ref().map_or(Ok(()), |sasl| sasl.apply(config))
    }
}
