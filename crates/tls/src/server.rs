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
    serves_netty_3: bool,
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
        let password = password.secret();
        let keystore = KEYSTORE.or_own(source.environment(), path.text(), password);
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
        Some(Self { keystore: keystore?, key_file, policy, serves_netty_3: false })
    }

    /// Flume's Avro client up to 1.9 offers TLS 1.3 on a recent JDK, but its Netty 3 drops records
    /// that arrive with the server's hello, and sends nothing until it gets a session ticket.
    /// So TLS 1.2 is preferred, and TLS 1.3 comes with a ticket.
    pub fn serving_netty_3(self) -> Self {
        Self { serves_netty_3: true, ..self }
    }

    pub fn load(&self) -> Result<Acceptor, Error> {
        let identity = match &self.key_file {
            Some(key_file) => self.keystore.identity_with_key(key_file)?,
            None => self.keystore.identity(None)?,
        };
        let resolver = identity.resolver();
        let config = |policy: &Policy| {
            let mut config = ServerConfig::builder_with_provider(policy.provider())
                .with_protocol_versions(&policy.versions())
                .map_err(|cause| self.keystore.error(cause))?
                .with_no_client_auth()
                .with_cert_resolver(resolver.clone());
            // A sender that never reads would close with tickets unread. Its system then resets the
            // connection, and discards the events that it had yet to send.
            config.send_tls13_tickets = usize::from(self.serves_netty_3);
            Ok::<_, Error>(config)
        };
        let preferred = self.policy.only_tls_12().filter(|_| self.serves_netty_3);
        Ok(Acceptor::new(config(&self.policy)?, preferred.as_ref().map(config).transpose()?))
    }
}
