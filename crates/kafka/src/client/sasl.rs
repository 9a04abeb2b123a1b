//! The `sasl.*` properties: PLAIN and SCRAM.

use std::io::Read;
use std::path::{Path, PathBuf};

use millrace_config::Section;
use rdkafka::ClientConfig;

use super::jaas::{self, Account};

pub const KEYS: &[&str] = &["mechanism", "jaas.config", "kerberos.service.name"];
const MECHANISMS: [&str; 3] = ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"];
const LOGIN_FILE: &str = "java.security.auth.login.config";
const LARGEST_LOGIN_FILE: u64 = 1 << 20;

#[derive(Clone)]
pub struct Sasl {
    mechanism: &'static str,
    login: Login,
}

#[derive(Clone)]
enum Login {
    Given(Account),
    InFile(PathBuf),
}

impl Sasl {
    /// The keys are declared even if they are not used.
    pub fn read(keys: &Section<'_>, is_used: bool) -> Option<Self> {
        let help = "PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512. Kerberos, Java's default, is refused.";
        let mechanism_key = keys.key("sasl.mechanism", help);
        let written = mechanism_key.text().unwrap_or("GSSAPI");
        let help = "The login, with `username` and `password`; by default the `KafkaClient` entry of the file in -Djava.security.auth.login.config.";
        let login_key = keys.key("sasl.jaas.config", help);
        let inline = login_key.secret();
        keys.key("sasl.kerberos.service.name", "Only Kerberos uses it.").no_effect();
        if !is_used {
            return None;
        }
        let Some(mechanism) = MECHANISMS.into_iter().find(|name| *name == written) else {
            mechanism_key.error(
                format!("Millrace cannot log in to Kafka with `{written}`"),
                format!("set `{}` to one of {}", mechanism_key.name(), MECHANISMS.join(", ")),
            );
            return None;
        };
        let login = match (inline, keys.environment().property(LOGIN_FILE)) {
            (Some(text), _) => jaas::from_property(text.expose()).map(Login::Given),
            // A leading `=` tells Java to use no other file.
            (None, Some(path)) => {
                Ok(Login::InFile(path.trim_start_matches('=').trim_start_matches("file:").into()))
            }
            (None, None) => Err("it is missing, and so is -Djava.security.auth.login.config"),
        };
        let refuse = |cause| {
            login_key.error(
                format!("`{}` gives no login: {cause}", login_key.name()),
                "write `org.apache.kafka.common.security.plain.PlainLoginModule required username=\"…\" password=\"…\";`",
            );
        };
        Some(Self { mechanism, login: login.map_err(refuse).ok()? })
    }

    pub fn apply(&self, config: &mut ClientConfig) -> Result<(), String> {
        let account = match &self.login {
            Login::Given(account) => account.clone(),
            Login::InFile(path) => read_account(path).map_err(|cause| {
                format!("cannot take a Kafka login from {}: {cause}", path.display())
            })?,
        };
        config.set("sasl.mechanism", self.mechanism);
        config.set("sasl.username", account.username);
        config.set("sasl.password", account.password.expose());
        Ok(())
    }
}

fn read_account(path: &Path) -> Result<Account, String> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(LARGEST_LOGIN_FILE + 1).read_to_end(&mut bytes))
        .map_err(|cause| cause.to_string())?;
    if bytes.len() as u64 > LARGEST_LOGIN_FILE {
        return Err("it is larger than 1 MiB".to_owned());
    }
    Ok(jaas::from_file(&String::from_utf8_lossy(&bytes))?)
}
