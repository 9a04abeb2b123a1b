//! The connecting end of an Avro or Thrift hop.

use millrace_config::Section;

use crate::global::TRUSTSTORE;
use crate::policy::Policy;
use crate::{Client, Connector, Error, Store, Trust};

#[derive(Clone, Debug)]
pub struct HopSettings {
    truststore: Option<Store>,
    trusts_anyone: bool,
    checks_name: bool,
    policy: Policy,
}

impl HopSettings {
    /// Reads `ssl` and the keys that go with it. `None` if TLS is off.
    pub fn configure(sink: &Section<'_>) -> Option<Self> {
        let switch = sink.key("ssl", "Connections use TLS.");
        let is_on = switch.flag(false);
        let path = sink.key(
            "truststore",
            "This JKS, PKCS#12 or PEM file holds the certificates to trust. The default is `javax.net.ssl.trustStore`, or else the system's authorities.",
        );
        let password = sink.key("truststore-password", "This opens the truststore.").secret();
        let truststore = TRUSTSTORE.or_own(sink.environment(), path.text(), password);
        let kind = sink.key("truststore-type", "JKS, PKCS12 or PEM. The file's content decides.");
        let kind_name = kind.text();
        let anyone = sink.key(
            "trust-all-certs",
            "Accepts any server certificate, which is only fit for a trial.",
        );
        let trusts_anyone = anyone.flag(false);
        let name = sink.key(
            "verify-hostname",
            "The server's certificate must name its host. With a truststore the default is false, as in Flume.",
        );
        // Without it, the owner of any public certificate could pose as the server.
        let checks_name = name.flag(truststore.is_none());
        let policy = Policy::configure(sink, is_on, None);
        if !is_on {
            if path.is_set() && !switch.is_set() {
                path.warn(
                    "the truststore is not used, so nothing is encrypted",
                    "add `ssl = true`",
                );
            }
            return None;
        }
        if trusts_anyone {
            anyone.warn("anyone on the network can pose as the server", "use `truststore` instead");
        } else if truststore.is_some() {
            TRUSTSTORE.check_type(sink.environment(), &kind, kind_name);
        } else if !name.is_set() {
            switch.differs("with no truststore, the server's certificate must name its host");
        }
        Some(Self { truststore, trusts_anyone, checks_name, policy })
    }

    pub fn load(&self) -> Result<Connector, Error> {
        let trust = Trust::load(self.truststore.as_ref(), self.trusts_anyone)?;
        Client { trust, identity: None }.connector_under(&self.policy, self.checks_name)
    }
}
