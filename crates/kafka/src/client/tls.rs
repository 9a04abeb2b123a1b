//! The `ssl.*` properties. Stores are read by Millrace, and reach librdkafka as PEM in memory.

use millrace_config::{Secret, Section};
use millrace_tls::{Error, Global, KEYSTORE, Store, TRUSTSTORE, Trust, certificates_to_pem};
use rdkafka::ClientConfig;

pub const KEYS: &[&str] = &[
    "truststore.location",
    "truststore.password",
    "truststore.type",
    "keystore.location",
    "keystore.password",
    "keystore.type",
    "key.password",
    "endpoint.identification.algorithm",
    "disableTLSHostnameVerification",
    "protocol",
    "enabled.protocols",
];

#[derive(Clone)]
pub struct Tls {
    truststore: Option<Store>,
    keystore: Option<Store>,
    key_password: Option<Secret>,
    checks_name: bool,
}

impl Tls {
    /// The keys are declared even if they are not used.
    pub fn read(keys: &Section<'_>, is_used: bool) -> Option<Self> {
        let help = "Authorities to trust; by default the agent's trust store, or the system's.";
        let truststore = read_store(&keys.sub("truststore"), &TRUSTSTORE, help, is_used);
        let help = "The client's key and certificate; by default the agent's key store.";
        let keystore = read_store(&keys.sub("keystore"), &KEYSTORE, help, is_used);
        let key_password = keys.key("key.password", "The key's own password, in JKS.").secret();
        let help =
            "Flume drops an empty value, so only `disableTLSHostnameVerification` ends the check.";
        keys.key("endpoint.identification.algorithm", help).choice(&[("https", ())]);
        let help = "Accepts a trusted certificate that names another host.";
        let checks_name = !keys.key("disableTLSHostnameVerification", help).flag(false);
        for name in ["protocol", "enabled.protocols"] {
            let key = keys.key(name, "It must allow TLSv1.2. TLS 1.2 or 1.3 is used.");
            let allows_ours = |versions: &str| {
                versions.split(',').any(|version| matches!(version.trim(), "TLS" | "TLSv1.2"))
                    || (name == "protocol" && versions == "TLSv1.3")
            };
            if key.text().is_some_and(|versions| is_used && !allows_ours(versions)) {
                key.error(
                    format!("Millrace cannot keep to the versions in `{}`", key.name()),
                    "allow TLSv1.2 there; to insist on TLS 1.3, set that on the brokers",
                );
            }
        }
        is_used.then_some(Self { truststore, keystore, key_password, checks_name })
    }

    pub fn apply(&self, config: &mut ClientConfig) -> Result<(), Error> {
        if let Trust::Anchors(anchors) = Trust::load(self.truststore.as_ref(), false)?
            && !anchors.is_empty()
        {
            config.set("ssl.ca.pem", certificates_to_pem(&anchors));
        }
        if let Some(store) = &self.keystore {
            let identity = store.identity(self.key_password.as_ref())?;
            config.set("ssl.certificate.pem", certificates_to_pem(&identity.chain));
            config.set("ssl.key.pem", identity.key_to_pem());
        }
        let check = if self.checks_name { "https" } else { "none" };
        config.set("ssl.endpoint.identification.algorithm", check);
        Ok(())
    }
}

fn read_store(
    keys: &Section<'_>,
    global: &Global,
    help: &'static str,
    is_used: bool,
) -> Option<Store> {
    let path = keys.key("location", help).text();
    let password = keys.key("password", "The store's password.").secret();
    let store = global.or_own(keys.environment(), path, password);
    let kind = keys.key("type", "JKS, PKCS12 or PEM; the file's content decides.");
    let kind_name = kind.text();
    if is_used {
        global.check_type(keys.environment(), &kind, kind_name);
    }
    store
}
