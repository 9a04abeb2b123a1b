//! Whether to believe a server.
//!
//! Beyond the usual chain to an authority, Java takes two things that Flume's users rely on: a
//! certificate that is itself in the truststore, and one of version 1, as `openssl x509 -req` makes.

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::WebPkiSupportedAlgorithms;
use rustls::pki_types::{CertificateDer, ServerName, SignatureVerificationAlgorithm, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use webpki::RawPublicKeyEntity;
use x509_parser::prelude::{FromDer, X509Certificate, X509Version};

use crate::Trust;

type Algorithms = &'static [&'static dyn SignatureVerificationAlgorithm];

#[derive(Debug)]
pub(crate) struct Verifier {
    trust: Trust,
    roots: RootCertStore,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

pub(crate) fn parse<'a>(certificate: &'a CertificateDer<'_>) -> Option<X509Certificate<'a>> {
    X509Certificate::from_der(certificate).ok().map(|(_, parsed)| parsed)
}

impl Verifier {
    pub(crate) fn new(trust: Trust, checks_name: bool) -> Self {
        let mut roots = RootCertStore::empty();
        if let Trust::Anchors(anchors) = &trust {
            roots.add_parsable_certificates(anchors.iter().cloned());
        }
        let algorithms = crate::provider().signature_verification_algorithms;
        Self { trust, roots, checks_name, algorithms }
    }

    /// It has no extensions to check, and must be signed by one of the authorities directly.
    fn check_version_1(
        &self,
        own: &X509Certificate<'_>,
        anchors: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> Result<(), CertificateError> {
        let has_signed = |issuer: X509Certificate<'_>| {
            let (message, signature) = (own.tbs_certificate.as_ref(), &own.signature_value.data);
            issuer.subject().as_raw() == own.issuer().as_raw()
                && is_signed_by(&issuer, self.algorithms.all, message, signature)
        };
        match now.as_secs() as i64 {
            _ if !anchors.iter().filter_map(parse).any(has_signed) => {
                Err(CertificateError::UnknownIssuer)
            }
            now if now < own.validity.not_before.timestamp() => Err(CertificateError::NotValidYet),
            now if now > own.validity.not_after.timestamp() => Err(CertificateError::Expired),
            _ => Ok(()),
        }
    }
}

fn is_signed_by(
    signer: &X509Certificate<'_>,
    algorithms: Algorithms,
    message: &[u8],
    signature: &[u8],
) -> bool {
    RawPublicKeyEntity::try_from(&signer.public_key().raw.into()).is_ok_and(|key| {
        algorithms.iter().any(|one| key.verify_signature(*one, message, signature).is_ok())
    })
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Trust::Anchors(anchors) = &self.trust else {
            return Ok(ServerCertVerified::assertion());
        };
        if !anchors.contains(certificate) {
            match parse(certificate).filter(|own| own.version() == X509Version::V1) {
                Some(own) => self.check_version_1(&own, anchors, now)?,
                None => verify_server_cert_signed_by_trust_anchor(
                    &ParsedCertificate::try_from(certificate)?,
                    &self.roots,
                    intermediates,
                    now,
                    self.algorithms.all,
                )?,
            }
        }
        if self.checks_name {
            verify_server_name(&ParsedCertificate::try_from(certificate)?, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let signer = parse(certificate).ok_or(CertificateError::BadEncoding)?;
        let schemes = self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
        schemes
            .map(|(_, algorithms)| is_signed_by(&signer, algorithms, message, signed.signature()))
            .find_map(|is_valid| is_valid.then(HandshakeSignatureValid::assertion))
            .ok_or(CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let signer = parse(certificate).ok_or(CertificateError::BadEncoding)?;
        let key = signer.public_key().raw.into();
        rustls::crypto::verify_tls13_signature_with_raw_key(message, &key, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
