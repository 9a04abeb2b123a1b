//! The broker's side of SASL PLAIN (RFC 4616) and SCRAM (RFC 5802), for one account.

use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use ring::{digest, hmac, pbkdf2};

pub const USER: &str = "shipper";
pub const PASSWORD: &str = "open; sesame=1";
const SALT: &[u8] = b"a pinch";
const ROUNDS: u32 = 4096;

pub struct Login {
    mechanism: &'static str,
    /// SCRAM's first two messages.
    transcript: Option<String>,
    pub is_done: bool,
}

impl Login {
    pub fn new(mechanism: &'static str) -> Self {
        Self { mechanism, transcript: None, is_done: false }
    }

    pub fn handshake(&self, wanted: &[u8]) -> Vec<u8> {
        const UNSUPPORTED: u8 = 33;
        let offered = self.mechanism.as_bytes();
        let code = if wanted == offered { 0 } else { UNSUPPORTED };
        [&[0, code, 0, 0, 0, 1, 0, offered.len() as u8], offered].concat()
    }

    pub fn authenticate(&mut self, message: &[u8]) -> Vec<u8> {
        match self.step(&String::from_utf8_lossy(message)) {
            Some(reply) => {
                [&[0, 0, 0xff, 0xff], &(reply.len() as u32).to_be_bytes(), reply.as_bytes()]
                    .concat()
            }
            None => b"\0\x3a\0\x0ewrong password\0\0\0\0".to_vec(),
        }
    }

    fn step(&mut self, message: &str) -> Option<String> {
        if self.mechanism == "PLAIN" {
            self.is_done = message == format!("\0{USER}\0{PASSWORD}");
            return self.is_done.then(String::new);
        }
        let Some(transcript) = self.transcript.take() else {
            let nonce = message.strip_prefix(&format!("n,,n={USER},r="))?;
            let challenge = format!("r={nonce}more,s={},i={ROUNDS}", BASE64.encode(SALT));
            self.transcript = Some(format!("{},{challenge}", &message[3..]));
            return Some(challenge);
        };
        let (mac, stretch) = match self.mechanism {
            "SCRAM-SHA-256" => (hmac::HMAC_SHA256, pbkdf2::PBKDF2_HMAC_SHA256),
            _ => (hmac::HMAC_SHA512, pbkdf2::PBKDF2_HMAC_SHA512),
        };
        let sign = |key: &[u8], text: &str| hmac::sign(&hmac::Key::new(mac, key), text.as_bytes());
        let mut salted = vec![0; mac.digest_algorithm().output_len()];
        pbkdf2::derive(stretch, ROUNDS.try_into().ok()?, SALT, PASSWORD.as_bytes(), &mut salted);
        let (last, proof) = message.split_once(",p=")?;
        let transcript = format!("{transcript},{last}");
        let client_key = sign(&salted, "Client Key");
        let stored_key = digest::digest(mac.digest_algorithm(), client_key.as_ref());
        let signature = sign(stored_key.as_ref(), &transcript);
        let expected = client_key.as_ref().iter().zip(signature.as_ref()).map(|(a, b)| a ^ b);
        self.is_done = BASE64.decode(proof).ok()?.into_iter().eq(expected);
        let own_proof = sign(sign(&salted, "Server Key").as_ref(), &transcript);
        self.is_done.then(|| format!("v={}", BASE64.encode(own_proof)))
    }
}
