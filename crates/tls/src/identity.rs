//! What this end shows to its peer.

use std::sync::Arc;

use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SigningKey, SingleCertAndKey};

use crate::store::{certificates_to_pem, ec_key, write_section};
use crate::verifier::parse;

/// It holds a private key, so it has no `Debug`.
pub struct Identity {
    /// This end's own certificate comes first.
    pub chain: Vec<CertificateDer<'static>>,
    pub key: PrivateKeyDer<'static>,
    signer: Arc<dyn SigningKey>,
}

impl Identity {
    pub(crate) fn new(
        chain: Vec<CertificateDer<'static>>,
        key: PrivateKeyDer<'static>,
    ) -> Result<Self, &'static str> {
        let own = chain.first().and_then(parse).ok_or("its certificate is damaged")?;
        let load = |key: PrivateKeyDer<'static>| {
            Some((crate::provider().key_provider.load_private_key(key.clone_key()).ok()?, key))
        };
        let completed =
            || ec_key::with_public_half(&key, &own.public_key().subject_public_key.data);
        let (signer, key) = load(key.clone_key()).or_else(|| load(completed()?)).ok_or(
            "its key is not RSA of 2,048 to 4,096 bits, ECDSA on P-256 or P-384, or Ed25519",
        )?;
        // The library's own check refuses certificates of version 1, which Java takes.
        if signer.public_key().is_some_and(|public| *public != *own.public_key().raw) {
            return Err("its key is not the key of the first certificate");
        }
        Ok(Self { chain, key, signer })
    }

    pub(crate) fn resolver(&self) -> Arc<SingleCertAndKey> {
        Arc::new(CertifiedKey::new(self.chain.clone(), Arc::clone(&self.signer)).into())
    }

    /// The key and then the chain, for libraries that take nothing else.
    pub fn to_pem(&self) -> Vec<u8> {
        (self.key_to_pem() + &certificates_to_pem(&self.chain)).into_bytes()
    }

    pub fn key_to_pem(&self) -> String {
        let label = match self.key {
            PrivateKeyDer::Pkcs1(_) => "RSA PRIVATE KEY",
            PrivateKeyDer::Sec1(_) => "EC PRIVATE KEY",
            _ => "PRIVATE KEY",
        };
        let mut text = String::new();
        write_section(label, self.key.secret_der(), &mut text);
        text
    }
}
