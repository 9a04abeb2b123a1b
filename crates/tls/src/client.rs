//! The connecting end of HTTPS: whom it trusts, and who it says it is.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use millrace_config::Section;
use rustls::ClientConfig;
use rustls::pki_types::CertificateDer;

use crate::global::{KEYSTORE, TRUSTSTORE};
use crate::policy::Policy;
use crate::store::usable_anchors;
use crate::verifier::Verifier;
use crate::{Connector, Error, Identity, Store};

#[derive(Clone, Debug, Default)]
pub struct ClientSettings {
    truststore: Option<Store>,
    keystore: Option<Store>,
    key_file: Option<PathBuf>,
    trusts_anyone: bool,
    is_set: bool,
}

pub struct Client {
    pub trust: Trust,
    pub identity: Option<Identity>,
}

#[derive(Debug)]
pub enum Trust {
    /// The conf's authorities, or else the system's.
    Anchors(Vec<CertificateDer<'static>>),
    Anyone,
}

impl ClientSettings {
    /// Reads the `tls.*` keys of a component. The JVM's stores stand in for those left out.
    pub fn configure(component: &Section<'_>) -> Self {
        let keys = component.sub("tls");
        let ca_file =
            keys.key("caFile", "This PEM, JKS or PKCS#12 file holds authorities to trust.").path();
        let ca_password = keys.key("caPassword", "This opens `tls.caFile`.").secret();
        let cert_file = keys
            .key("certFile", "This PEM, JKS or PKCS#12 file holds the client's certificate chain.")
            .path();
        let cert_password = keys.key("certPassword", "This opens `tls.certFile`.").secret();
        let key = keys
            .key("keyFile", "This PEM file holds the client's key, unless `tls.certFile` does.");
        let key_file = key.path();
        if key_file.is_some() && cert_file.is_none() {
            key.error(
                format!("`{}` has no certificate to go with it", key.name()),
                "add `tls.certFile`",
            );
        }
        let anyone = keys
            .key("trustAllCerts", "Accepts any server certificate, which is only fit for a trial.");
        let trusts_anyone = anyone.flag(false);
        if trusts_anyone {
            anyone.warn(
                "anyone on the network can pose as the server",
                "name its authority in `tls.caFile` instead",
            );
        }
        let environment = component.environment();
        Self {
            is_set: ca_file.is_some() || cert_file.is_some() || trusts_anyone,
            truststore: ca_file
                .map(|path| Store::new(path, ca_password))
                .or_else(|| TRUSTSTORE.store(environment)),
            keystore: cert_file
                .map(|path| Store::new(path, cert_password))
                .or_else(|| KEYSTORE.store(environment)),
            key_file,
            trusts_anyone,
        }
    }

    /// Whether the conf sets anything, and so expects TLS.
    pub fn is_set(&self) -> bool {
        self.is_set
    }

    pub fn load(&self) -> Result<Client, Error> {
        let trust = Trust::load(self.truststore.as_ref(), self.trusts_anyone)?;
        let identity = self.keystore.as_ref().map(|store| match &self.key_file {
            Some(key_file) => store.identity_with_key(key_file),
            None => store.identity(None),
        });
        Ok(Client { trust, identity: identity.transpose()? })
    }
}

impl Trust {
    /// With no store, the system's authorities are trusted.
    pub fn load(store: Option<&Store>, trusts_anyone: bool) -> Result<Self, Error> {
        Ok(match store {
            _ if trusts_anyone => Self::Anyone,
            Some(store) => Self::Anchors(store.anchors()?),
            None => Self::Anchors(usable_anchors(rustls_native_certs::load_native_certs().certs)),
        })
    }
}

impl Client {
    /// It checks the server's name, unless it trusts anyone.
    pub fn connector(self) -> Result<Connector, Error> {
        self.connector_under(&Policy::default(), true)
    }

    pub(crate) fn connector_under(
        self,
        policy: &Policy,
        checks_name: bool,
    ) -> Result<Connector, Error> {
        let builder = ClientConfig::builder_with_provider(policy.provider())
            .with_protocol_versions(&policy.versions())
            .map_err(|cause| Error::new(Path::new("the cipher suites"), cause))?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(Verifier::new(self.trust, checks_name)));
        Ok(Connector::new(match self.identity {
            Some(identity) => builder.with_client_cert_resolver(identity.resolver()),
            None => builder.with_no_client_auth(),
        }))
    }
}

#[cfg(test)]
mod tests {
    use rustls::pki_types::PrivateKeyDer;
    use rustls::pki_types::pem::PemObject;

    use super::*;

    fn certificate_and_key() -> (String, String) {
        let made = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
        (made.cert.pem(), made.signing_key.serialize_pem())
    }

    fn load_identity(pem: &str) -> Result<Identity, String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, pem).unwrap();
        let settings = ClientSettings {
            keystore: Some(Store::new(file.path(), None)),
            trusts_anyone: true,
            ..Default::default()
        };
        settings.load().map(|client| client.identity.unwrap()).map_err(|error| error.to_string())
    }

    #[test]
    fn one_file_may_hold_both_certificate_and_key() {
        let (certificate, key) = certificate_and_key();
        let identity = load_identity(&format!("{certificate}{key}")).unwrap();
        assert_eq!(PrivateKeyDer::from_pem_slice(&identity.to_pem()).unwrap(), identity.key);
        assert_eq!(CertificateDer::from_pem_slice(&identity.to_pem()).unwrap(), identity.chain[0]);
    }

    #[test]
    fn a_wrong_missing_or_damaged_key_is_refused_without_being_quoted() {
        let ((certificate, key), (_, other_key)) = (certificate_and_key(), certificate_and_key());
        let refusal = |key: &str| load_identity(&format!("{certificate}{key}")).err().unwrap();
        assert!(refusal(&other_key).contains("not the key of"));
        assert!(
            refusal(&key.replace("PRIVATE KEY", "ENCRYPTED PRIVATE KEY"))
                .contains("no unencrypted private key")
        );
        assert!(
            refusal(&key.replace('\n', "")).ends_with("it is not valid PEM, or it is encrypted")
        );
    }

    #[test]
    fn a_file_without_authorities_is_refused() {
        let file = tempfile::NamedTempFile::new().unwrap();
        assert!(
            Store::new(file.path(), None)
                .anchors()
                .unwrap_err()
                .to_string()
                .contains("holds no certificate")
        );
    }
}
