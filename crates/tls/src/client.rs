//! The connecting end: whom it trusts, and who it says it is.

use std::path::{Path, PathBuf};

use millrace_config::Section;
use rustls::RootCertStore;
use rustls::pki_types::CertificateDer;

use crate::{Error, Identity, pem};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ClientSettings {
    ca_file: Option<PathBuf>,
    cert_file: Option<PathBuf>,
    key_file: Option<PathBuf>,
    trusts_anyone: bool,
}

pub struct Client {
    pub trust: Trust,
    pub identity: Option<Identity>,
}

pub enum Trust {
    /// The conf's authorities, or else the system's.
    Anchors(Vec<CertificateDer<'static>>),
    Anyone,
}

impl ClientSettings {
    /// Reads the `tls.*` keys of a component.
    pub fn configure(component: &Section<'_>) -> Self {
        let keys = component.sub("tls");
        let ca_file = keys.key("caFile", "This PEM file holds authorities to trust.").path();
        let cert_file =
            keys.key("certFile", "This PEM file holds the client's certificate chain.").path();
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
        Self { ca_file, cert_file, key_file, trusts_anyone }
    }

    /// Whether the conf sets anything, and so expects TLS.
    pub fn is_set(&self) -> bool {
        *self != Self::default()
    }

    /// Call this if the component will use TLS. It refuses the JVM's stores, which would be ignored.
    pub fn refuse_jvm_stores(&self, component: &Section<'_>) {
        let stores = [
            (
                "javax.net.ssl.trustStore",
                "tls.caFile",
                self.ca_file.is_some() || self.trusts_anyone,
            ),
            ("javax.net.ssl.keyStore", "tls.certFile", self.cert_file.is_some()),
        ];
        for (property, key, is_replaced) in stores {
            if !is_replaced && component.environment().property(property).is_some() {
                let fix = format!("export the store as PEM, and name that file in `{key}`");
                component.error(
                    format!("`{}` cannot read the store in -D{property}", component.path()),
                    fix,
                );
            }
        }
    }

    pub fn load(&self) -> Result<Client, Error> {
        let trust = match &self.ca_file {
            _ if self.trusts_anyone => Trust::Anyone,
            Some(path) => Trust::Anchors(read_anchors(path)?),
            None => Trust::Anchors(system_anchors()),
        };
        let identity = self
            .cert_file
            .as_ref()
            .map(|chain| Identity::from_pem(chain, self.key_file.as_ref().unwrap_or(chain)));
        Ok(Client { trust, identity: identity.transpose()? })
    }
}

fn is_usable(anchor: &CertificateDer<'_>) -> bool {
    RootCertStore::empty().add(anchor.clone()).is_ok()
}

fn read_anchors(path: &Path) -> Result<Vec<CertificateDer<'static>>, Error> {
    let anchors = pem::read_certificates(path)?;
    match anchors.iter().position(|anchor| !is_usable(anchor)) {
        Some(place) => {
            Err(Error::new(path, format!("its certificate number {} is damaged", place + 1)))
        }
        None => Ok(anchors),
    }
}

/// System stores often hold a few certificates that are too old to parse.
fn system_anchors() -> Vec<CertificateDer<'static>> {
    rustls_native_certs::load_native_certs().certs.into_iter().filter(is_usable).collect()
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
            cert_file: Some(file.path().into()),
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
        assert!(refusal(&other_key).contains("not a usable key"));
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
            read_anchors(file.path()).unwrap_err().to_string().contains("holds no certificate")
        );
    }
}
