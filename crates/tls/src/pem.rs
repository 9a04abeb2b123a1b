//! Certificates and keys in PEM.

use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::Error;

/// There is at least one.
pub(crate) fn read_certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, Error> {
    let certificates = CertificateDer::pem_file_iter(path)
        .and_then(|found| found.collect::<Result<Vec<_>, _>>())
        .and_then(|found| if found.is_empty() { Err(pem::Error::NoItemsFound) } else { Ok(found) });
    certificates.map_err(|error| explain(path, error, "it holds no certificate in PEM"))
}

pub(crate) fn read_key(path: &Path) -> Result<PrivateKeyDer<'static>, Error> {
    let missing = "it holds no unencrypted private key in PEM; `openssl pkey` decrypts one";
    PrivateKeyDer::from_pem_file(path).map_err(|error| explain(path, error, missing))
}

fn explain(path: &Path, error: pem::Error, missing: &str) -> Error {
    match error {
        pem::Error::Io(cause) => Error::new(path, cause),
        pem::Error::NoItemsFound => Error::new(path, missing),
        // The library's own words may quote a line of a key.
        _ => Error::new(path, "it is not valid PEM, or it is encrypted"),
    }
}

pub(crate) fn write_section(label: &str, der: &[u8], out: &mut String) {
    out.push_str(&format!("-----BEGIN {label}-----\n"));
    for line in der.chunks(48) {
        BASE64_STANDARD.encode_string(line, out);
        out.push('\n');
    }
    out.push_str(&format!("-----END {label}-----\n"));
}
