//! Certificates and keys in PEM.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use super::Chain;

/// There is at least one.
pub(super) fn certificates(text: &[u8]) -> Result<Chain, String> {
    let certificates = CertificateDer::pem_slice_iter(without_mark(text))
        .collect::<Result<Chain, _>>()
        .and_then(|found| if found.is_empty() { Err(pem::Error::NoItemsFound) } else { Ok(found) });
    certificates.map_err(|error| explain(&error, "it holds no certificate in PEM, JKS or PKCS#12"))
}

pub(super) fn key(text: &[u8]) -> Result<PrivateKeyDer<'static>, String> {
    let missing = "it holds no unencrypted private key in PEM; `openssl pkey` decrypts one";
    PrivateKeyDer::from_pem_slice(without_mark(text)).map_err(|error| explain(&error, missing))
}

fn without_mark(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}

fn explain(error: &pem::Error, missing: &str) -> String {
    match error {
        pem::Error::NoItemsFound => missing.to_owned(),
        // The library's own words may quote a line of a key.
        _ => "it is not valid PEM, or it is encrypted".to_owned(),
    }
}

/// For libraries that take nothing else.
pub fn certificates_to_pem(certificates: &[CertificateDer<'_>]) -> String {
    let mut text = String::new();
    for certificate in certificates {
        write_section("CERTIFICATE", certificate, &mut text);
    }
    text
}

pub(crate) fn write_section(label: &str, der: &[u8], out: &mut String) {
    out.push_str(&format!("-----BEGIN {label}-----\n"));
    for line in der.chunks(48) {
        BASE64_STANDARD.encode_string(line, out);
        out.push('\n');
    }
    out.push_str(&format!("-----END {label}-----\n"));
}
