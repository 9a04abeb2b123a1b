//! Files of certificates and keys. The content decides the format, as it does in Java.

pub(crate) mod ec_key;
mod jks;
mod pem;
mod pkcs12;

use std::io::Read;
use std::path::{Path, PathBuf};

use millrace_config::Secret;
use rustls::RootCertStore;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

pub use self::pem::certificates_to_pem;
pub(crate) use self::pem::write_section;
use crate::{Error, Identity};

const LARGEST_FILE: u64 = 16 << 20;
const WRONG_PASSWORD: &str = "its password is wrong or missing, or it is damaged";

type Chain = Vec<CertificateDer<'static>>;

/// A JKS, PKCS#12 or PEM file.
#[derive(Clone, Debug)]
pub struct Store {
    path: PathBuf,
    password: Option<Secret>,
}

enum Format {
    Jks,
    Pkcs12,
    Pem,
}

impl Store {
    pub fn new(path: impl Into<PathBuf>, password: Option<Secret>) -> Self {
        Self { path: path.into(), password }
    }

    /// What Java trusts in it: its trusted certificates, and the first of each key's chain.
    pub fn anchors(&self) -> Result<Chain, Error> {
        let (format, bytes) = self.read()?;
        let found = match format {
            Format::Jks => jks::anchors(&bytes, self.password()),
            Format::Pkcs12 => pkcs12::anchors(&bytes, self.password()),
            Format::Pem => pem::certificates(&bytes),
        };
        let usable = usable_anchors(found.map_err(|cause| self.error(cause))?);
        if usable.is_empty() {
            return Err(self.error("it holds no certificate that can be used"));
        }
        Ok(usable)
    }

    /// The first key that can be used, with its chain. Only in JKS can a key have its own password.
    pub fn identity(&self, key_password: Option<&Secret>) -> Result<Identity, Error> {
        let (format, bytes) = self.read()?;
        let key_password = key_password.map(Secret::expose).or(self.password());
        let found = match format {
            Format::Jks => jks::keys(&bytes, self.password(), key_password),
            Format::Pkcs12 => pkcs12::keys(&bytes, self.password()),
            Format::Pem => {
                pem::certificates(&bytes).and_then(|chain| Ok(vec![(chain, pem::key(&bytes)?)]))
            }
        };
        let mut refusal = "it holds no private key with a certificate";
        for (chain, key) in found.map_err(|cause| self.error(cause))? {
            match Identity::new(chain, key) {
                Ok(identity) => return Ok(identity),
                Err(cause) => refusal = cause,
            }
        }
        Err(self.error(refusal))
    }

    /// For a chain in PEM whose key is in another PEM file.
    pub fn identity_with_key(&self, key_path: &Path) -> Result<Identity, Error> {
        let chain = pem::certificates(&self.read()?.1).map_err(|cause| self.error(cause))?;
        let key: Result<PrivateKeyDer<'_>, _> = pem::key(&Self::new(key_path, None).read()?.1);
        key.and_then(|key| Ok(Identity::new(chain, key)?))
            .map_err(|cause| Error::new(key_path, cause))
    }

    fn read(&self) -> Result<(Format, Vec<u8>), Error> {
        let mut bytes = Vec::new();
        std::fs::File::open(&self.path)
            .and_then(|file| file.take(LARGEST_FILE + 1).read_to_end(&mut bytes))
            .map_err(|cause| self.error(cause))?;
        let format = match bytes[..] {
            _ if bytes.len() as u64 > LARGEST_FILE => {
                return Err(self.error("it is larger than 16 MiB"));
            }
            [0xFE, 0xED, 0xFE, 0xED, ..] | [0xCE, 0xCE, 0xCE, 0xCE, ..] => Format::Jks,
            [0x30, 0x80..=0x84, ..] => Format::Pkcs12,
            _ => Format::Pem,
        };
        Ok((format, bytes))
    }

    fn password(&self) -> Option<&str> {
        self.password.as_ref().map(Secret::expose)
    }

    pub(crate) fn error(&self, cause: impl ToString) -> Error {
        Error::new(&self.path, cause)
    }
}

/// Large stores often hold a few certificates that are too old to parse.
pub(crate) fn usable_anchors(mut anchors: Chain) -> Chain {
    anchors.retain(|anchor| RootCertStore::empty().add(anchor.clone()).is_ok());
    anchors
}
