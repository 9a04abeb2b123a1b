//! Settings for the whole agent: a `-D` property, or else a `FLUME_SSL_*` variable.

use millrace_config::{Environment, Key, Secret};

use crate::Store;

const STORE_TYPES: [&str; 4] = ["JKS", "PKCS12", "PEM", "JCEKS"];

/// Where the agent names one of its two stores.
pub struct Global {
    property: &'static str,
    variable: &'static str,
}

pub const KEYSTORE: Global =
    Global { property: "javax.net.ssl.keyStore", variable: "FLUME_SSL_KEYSTORE" };
pub const TRUSTSTORE: Global =
    Global { property: "javax.net.ssl.trustStore", variable: "FLUME_SSL_TRUSTSTORE" };

pub(crate) fn setting<'a>(
    environment: &'a Environment,
    property: &str,
    variable: &str,
) -> Option<&'a str> {
    environment.property(property).or_else(|| environment.variable(variable))
}

impl Global {
    /// The store of a component. Each of its keys falls back on the agent's setting by itself.
    pub fn or_own(
        &self,
        environment: &Environment,
        path: Option<&str>,
        password: Option<Secret>,
    ) -> Option<Store> {
        let password =
            password.or_else(|| self.part(environment, "Password", "PASSWORD").map(Secret::new));
        let path = path.or_else(|| self.part(environment, "", "PATH"));
        Some(Store::new(path?, password))
    }

    pub(crate) fn store(&self, environment: &Environment) -> Option<Store> {
        self.or_own(environment, None, None)
    }

    /// Refuses the types of store that are no file, such as PKCS11.
    pub fn check_type(&self, environment: &Environment, key: &Key<'_>, name: Option<&str>) {
        let Some(name) = name.or_else(|| self.part(environment, "Type", "TYPE")) else { return };
        if !STORE_TYPES.iter().any(|known| known.eq_ignore_ascii_case(name)) {
            key.error(
                format!("Millrace cannot read a store of type `{name}`, for `{}`", key.name()),
                "use JKS, PKCS12 or PEM",
            );
        }
    }

    fn part<'a>(
        &self,
        environment: &'a Environment,
        property: &str,
        variable: &str,
    ) -> Option<&'a str> {
        let property = format!("{}{property}", self.property);
        setting(environment, &property, &format!("{}_{variable}", self.variable))
    }
}
