//! PKCS#12, as `keytool` and `openssl` write it.

use p12_keystore::error::Error;
use p12_keystore::{Certificate, KeyStore, KeyStoreEntry, Pkcs12Archive, Pkcs12ImportPolicy};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use super::{Chain, WRONG_PASSWORD};

pub(super) fn anchors(bytes: &[u8], password: Option<&str>) -> Result<Chain, String> {
    let archive =
        Pkcs12Archive::from_pkcs12(bytes, password.unwrap_or_default()).map_err(explain)?;
    // Only `keytool` marks certificates as trusted. A file without keys can have no other use.
    let trusted = archive
        .certs
        .iter()
        .filter(|bag| bag.trusted || bag.local_key_id.is_some() || archive.keys.is_empty());
    Ok(trusted.map(|bag| to_der(&bag.cert)).collect())
}

pub(super) fn keys(
    bytes: &[u8],
    password: Option<&str>,
) -> Result<Vec<(Chain, PrivateKeyDer<'static>)>, String> {
    let store =
        KeyStore::from_pkcs12(bytes, password.unwrap_or_default(), Pkcs12ImportPolicy::Strict)
            .map_err(explain)?;
    let keys = store.entries().filter_map(|(_, entry)| {
        let KeyStoreEntry::PrivateKeyChain(entry) = entry else { return None };
        let key = PrivateKeyDer::Pkcs8(entry.key().as_der().to_vec().into());
        Some((entry.certs().iter().map(to_der).collect(), key))
    });
    Ok(keys.collect())
}

fn to_der(certificate: &Certificate) -> CertificateDer<'static> {
    certificate.as_der().to_vec().into()
}

fn explain(error: Error) -> String {
    match error {
        Error::MacError(_) | Error::UnpadError | Error::Pkcs5Error(_) => WRONG_PASSWORD.to_owned(),
        _ => format!(
            "it cannot be read as PKCS#12 ({error}); if it is one certificate in DER, `openssl x509 -inform der` makes PEM of it"
        ),
    }
}
