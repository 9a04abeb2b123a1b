//! The listening end.

use std::path::PathBuf;

use millrace_config::Section;
use rustls::ServerConfig;

use crate::global::KEYSTORE;
use crate::policy::Policy;
use crate::{Acceptor, Error, Store};

#[derive(Clone, Debug)]
pub struct ServerSettings {
    keystore: Store,
    key_file: Option<PathBuf>,
    policy: Policy,
}

impl ServerSettings {
    /// Reads `ssl` and the keys that go with it. `None` if TLS is off, or after an error.
    pub fn configure(source: &Section<'_>) -> Option<Self> {
        Self::read(source, false)
    }

    /// Also takes `enableSSL`, `keystorePassword` and `excludeProtocols`, as the HTTP source does.
    pub fn configure_with_old_names(source: &Section<'_>) -> Option<Self> {
        Self::read(source, true)
    }

    fn read(source: &Section<'_>, takes_old_names: bool) -> Option<Self> {
        let mut switch = source.key("ssl", "Connections use TLS.");
        let path = source.key(
            "keystore",
            "This JKS, PKCS#12 or PEM file holds the key and its certificates. The default is `javax.net.ssl.keyStore`.",
        );
        let mut password = source.key("keystore-password", "This opens the keystore and its key.");
        if takes_old_names {
            (switch, password) = (switch.also("enableSSL"), password.also("keystorePassword"));
        }
        let is_on = switch.flag(false);
        let keystore = KEYSTORE.or_own(source.environment(), &path, &password);
        let kind = source.key("keystore-type", "JKS, PKCS12 or PEM. The file's content decides.");
        let kind_name = kind.text();
        let key_file = source
            .key("keystore-key", "This PEM file holds the key, unless `keystore` does.")
            .path();
        let policy =
            Policy::configure(source, is_on, takes_old_names.then_some("excludeProtocols"));
        if !is_on {
            if path.is_set() && !switch.is_set() {
                path.warn("the keystore is not used, so nothing is encrypted", "add `ssl = true`");
            }
            return None;
        }
        KEYSTORE.check_type(source.environment(), &kind, kind_name);
        if keystore.is_none() {
            switch.error(
                format!("`{}` needs a keystore", switch.name()),
                "add `keystore`, or set -Djavax.net.ssl.keyStore or FLUME_SSL_KEYSTORE_PATH",
            );
        }
        Some(Self { keystore: keystore?, key_file, policy })
    }

    pub fn load(&self) -> Result<Acceptor, Error> {
        let identity = match &self.key_file {
            Some(key_file) => self.keystore.identity_with_key(key_file)?,
            None => self.keystore.identity(None)?,
        };
        let mut config = ServerConfig::builder_with_provider(self.policy.provider())
            .with_protocol_versions(&self.policy.versions())
            .map_err(|cause| self.keystore.error(cause))?
            .with_no_client_auth()
            .with_cert_resolver(identity.resolver());
        // A sender that never reads would close with tickets unread. Its system then resets the
        // connection, and discards the events that it had yet to send.
        config.send_tls13_tickets = 0;
        Ok(Acceptor::new(config))
    }
}
