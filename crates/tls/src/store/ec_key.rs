//! Java stores an elliptic-curve key without its public half, which `ring` insists on.

use rustls::pki_types::PrivateKeyDer;
use x509_parser::asn1_rs::{Any, FromDer};

const SEQUENCE: u8 = 0x30;
const BIT_STRING: u8 = 3;
const OCTET_STRING: u8 = 4;
const PUBLIC_KEY_FIELD: u8 = 0xA1;

/// The same PKCS#8 key, with `point` as its public half. Loading it checks that the halves match.
pub(crate) fn with_public_half(
    key: &PrivateKeyDer<'_>,
    point: &[u8],
) -> Option<PrivateKeyDer<'static>> {
    let [_version, algorithm, wrapped] = fields(key.secret_der())?;
    let [_version, secret] = fields(wrapped)?;
    let public = encode(PUBLIC_KEY_FIELD, &[&encode(BIT_STRING, &[&[0], point])?])?;
    let both = encode(SEQUENCE, &[&[2, 1, 1], &encode(OCTET_STRING, &[secret])?, &public])?;
    let (algorithm, wrapped) = (encode(SEQUENCE, &[algorithm])?, encode(OCTET_STRING, &[&both])?);
    Some(PrivateKeyDer::Pkcs8(encode(SEQUENCE, &[&[2, 1, 0], &algorithm, &wrapped])?.into()))
}

/// The contents of the first fields of a sequence.
fn fields<const COUNT: usize>(der: &[u8]) -> Option<[&[u8]; COUNT]> {
    let (mut rest, mut found) = (Any::from_der(der).ok()?.1.data, [der; COUNT]);
    for slot in &mut found {
        (rest, Any { data: *slot, .. }) = Any::from_der(rest).ok()?;
    }
    Some(found)
}

/// `None` for content that is too long to be part of such a key.
fn encode(tag: u8, parts: &[&[u8]]) -> Option<Vec<u8>> {
    let content = parts.concat();
    let length = u8::try_from(content.len()).ok()?;
    let head: &[u8] = if length < 0x80 { &[tag, length] } else { &[tag, 0x81, length] };
    Some([head, &content].concat())
}
