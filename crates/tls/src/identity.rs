//! What this end shows to its peer.

use std::path::Path;

use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;

use crate::{Error, pem};

/// It holds a private key, so it has no `Debug`.
pub struct Identity {
    /// This end's own certificate comes first.
    pub chain: Vec<CertificateDer<'static>>,
    pub key: PrivateKeyDer<'static>,
}

impl Identity {
    pub(crate) fn from_pem(chain_path: &Path, key_path: &Path) -> Result<Self, Error> {
        let (chain, key) = (pem::read_certificates(chain_path)?, pem::read_key(key_path)?);
        CertifiedKey::from_der(chain.clone(), key.clone_key(), &crate::provider()).map_err(
            |cause| {
                Error::new(
                    key_path,
                    format!("it is not a usable key for {}: {cause}", chain_path.display()),
                )
            },
        )?;
        Ok(Self { chain, key })
    }

    /// The key and then the chain, for libraries that take nothing else.
    pub fn to_pem(&self) -> Vec<u8> {
        let label = match self.key {
            PrivateKeyDer::Pkcs1(_) => "RSA PRIVATE KEY",
            PrivateKeyDer::Sec1(_) => "EC PRIVATE KEY",
            _ => "PRIVATE KEY",
        };
        let mut text = String::new();
        pem::write_section(label, self.key.secret_der(), &mut text);
        for certificate in &self.chain {
            pem::write_section("CERTIFICATE", certificate, &mut text);
        }
        text.into_bytes()
    }
}
