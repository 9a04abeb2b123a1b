//! Java's own keystore format: a list of entries, then a SHA-1 digest keyed by the password.

use ring::digest::{Context, SHA1_FOR_LEGACY_USE_ONLY, SHA1_OUTPUT_LEN};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use x509_parser::asn1_rs::{Any, FromDer};

use super::{Chain, WRONG_PASSWORD};

const DIGEST_SALT: &[u8] = b"Mighty Aphrodite";
/// The object identifier 1.3.6.1.4.1.42.2.17.1.1. JCEKS differs from JKS in using another.
const KEY_PROTECTION: &[u8] = &[6, 10, 0x2B, 6, 1, 4, 1, 42, 2, 17, 1, 1];
const UNREADABLE: &str =
    "it is damaged, or it is JCEKS; `keytool -importkeystore -deststoretype pkcs12` converts that";

struct Entry<'a> {
    protected_key: Option<&'a [u8]>,
    chain: Chain,
}

pub(super) fn anchors(bytes: &[u8], password: Option<&str>) -> Result<Chain, String> {
    let entries = entries(bytes, password)?;
    Ok(entries.into_iter().filter_map(|entry| entry.chain.into_iter().next()).collect())
}

pub(super) fn keys(
    bytes: &[u8],
    password: Option<&str>,
    key_password: Option<&str>,
) -> Result<Vec<(Chain, PrivateKeyDer<'static>)>, String> {
    let mut keys = Vec::new();
    for entry in entries(bytes, password)? {
        let Some(protected) = entry.protected_key else { continue };
        let sealed = sealed_key(protected).ok_or(UNREADABLE)?;
        let key = unseal(sealed, &utf16(key_password.unwrap_or_default()))
            .ok_or("a key in it has another password; `keytool -keypasswd` changes that")?;
        keys.push((entry.chain, PrivateKeyDer::Pkcs8(key.into())));
    }
    Ok(keys)
}

/// As in Java, the digest is checked only if there is a password.
fn entries<'a>(bytes: &'a [u8], password: Option<&str>) -> Result<Vec<Entry<'a>>, &'static str> {
    let mut cursor = Cursor(bytes);
    let entries = cursor.entries().ok_or(UNREADABLE)?;
    let signed = &bytes[..bytes.len() - cursor.0.len()];
    let is_wrong =
        |password| !cursor.0.starts_with(&sha1(&[&utf16(password), DIGEST_SALT, signed]));
    if password.is_some_and(is_wrong) {
        return Err(WRONG_PASSWORD);
    }
    Ok(entries)
}

/// The payload of an `EncryptedPrivateKeyInfo`.
fn sealed_key(der: &[u8]) -> Option<&[u8]> {
    let (_, info) = Any::from_der(der).ok()?;
    let (rest, algorithm) = Any::from_der(info.data).ok()?;
    let (_, payload) = Any::from_der(rest).ok()?;
    algorithm.data.starts_with(KEY_PROTECTION).then_some(payload.data)
}

/// A salt, the key under a stream of chained digests, and a digest of the key.
fn unseal(sealed: &[u8], password: &[u8]) -> Option<Vec<u8>> {
    let (salt, rest) = sealed.split_first_chunk::<SHA1_OUTPUT_LEN>()?;
    let (hidden, check) = rest.split_last_chunk::<SHA1_OUTPUT_LEN>()?;
    let stream = std::iter::successors(Some(*salt), |last| Some(sha1(&[password, last])));
    let key: Vec<u8> =
        hidden.iter().zip(stream.skip(1).flatten()).map(|(byte, mask)| byte ^ mask).collect();
    (sha1(&[password, &key]) == *check).then_some(key)
}

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_be_bytes).collect()
}

fn sha1(parts: &[&[u8]]) -> [u8; SHA1_OUTPUT_LEN] {
    let mut context = Context::new(&SHA1_FOR_LEGACY_USE_ONLY);
    parts.iter().for_each(|part| context.update(part));
    let digest = context.finish();
    std::array::from_fn(|place| digest.as_ref()[place])
}

struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    fn entries(&mut self) -> Option<Vec<Entry<'a>>> {
        let (_magic, version, count) = (self.number(4)?, self.number(4)?, self.number(4)?);
        (0..count).map(|_| self.entry(version)).collect()
    }

    fn entry(&mut self, version: usize) -> Option<Entry<'a>> {
        let (tag, _alias, _date) = (self.number(4)?, self.field(2)?, self.take(8)?);
        let (protected_key, count) = match tag {
            1 => (Some(self.field(4)?), self.number(4)?),
            2 => (None, 1),
            _ => return None,
        };
        let chain = (0..count).map(|_| self.certificate(version)).collect::<Option<_>>()?;
        Some(Entry { protected_key, chain })
    }

    fn certificate(&mut self, version: usize) -> Option<CertificateDer<'static>> {
        if version > 1 {
            let _type_name = self.field(2)?;
        }
        Some(self.field(4)?.to_vec().into())
    }

    /// Bytes that follow their length, which is `width` bytes wide.
    fn field(&mut self, width: usize) -> Option<&'a [u8]> {
        let length = self.number(width)?;
        self.take(length)
    }

    fn number(&mut self, width: usize) -> Option<usize> {
        Some(self.take(width)?.iter().fold(0, |number, byte| number << 8 | usize::from(*byte)))
    }

    fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        self.0.split_off(..length)
    }
}
