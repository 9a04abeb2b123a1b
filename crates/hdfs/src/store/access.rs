//! Who the sink is to a cluster, and the clients that it has made.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::File;
use std::rc::Rc;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use hdfs_native::ClientBuilder;
use millrace_config::{Environment, Section};
use millrace_core::{Error, Result};
use millrace_sink::serializer::{self, Fetched, LARGEST_SCHEMA_BYTES};

use super::site::Site;
use super::{Cluster, LOCAL_URL, Store};
use crate::path::{Location, Place};

#[derive(Clone)]
pub(crate) struct Access {
    /// The principal and its keytab.
    kerberos: Option<(String, String)>,
    proxy_user: Option<String>,
    timeout: Duration,
    environment: Environment,
}

impl Access {
    pub fn configure(keys: &Section<'_>, location: Option<&Location>) -> Self {
        let principal = keys
            .key("kerberosPrincipal", "The sink logs in as this. `_HOST` stands for this host.");
        let keytab = keys.key("kerberosKeytab", "This file has the principal's keys.");
        let kerberos = principal.text().zip(keytab.text());
        if principal.is_set() != keytab.is_set() {
            let missing = if principal.is_set() { &keytab } else { &principal };
            missing.error(
                format!("`{}` is missing", missing.name()),
                "Kerberos needs both a principal and a keytab",
            );
        }
        let proxy = keys.key("proxyUser", "Files are written on behalf of this user.");
        for key in [&principal, &proxy] {
            if key.is_set() && location.is_some_and(|location| location.place == Place::Local) {
                key.error(
                    format!("`{}` cannot be honoured on the local disk", key.name()),
                    "remove it, or write to `hdfs://`",
                );
            }
        }
        let timeout = keys
            .key("callTimeout", "A call to HDFS may take this many milliseconds; 0 means any time.")
            .integer(30_000);
        Self {
            kerberos: kerberos.map(|(principal, keytab)| (principal.to_owned(), keytab.to_owned())),
            proxy_user: proxy.text().filter(|name| !name.is_empty()).map(str::to_owned),
            timeout: if timeout > 0 {
                Duration::from_millis(timeout as u64)
            } else {
                Duration::MAX
            },
            environment: keys.environment().clone(),
        }
    }

    /// It waits for no server.
    fn connect(&self, url: &str, site: &Site) -> Result<Store> {
        if url == LOCAL_URL {
            return Ok(Store::Local);
        }
        let mut values = site.values.clone();
        // The sink's runner does the retrying, and reports the true cause meanwhile.
        values.insert("dfs.client.failover.max.attempts".to_owned(), "5".to_owned());
        values.insert("dfs.client.failover.sleep.max.millis".to_owned(), "200".to_owned());
        // The library would otherwise read the files again, from a folder of its own choice.
        let mut builder = ClientBuilder::new().with_url(url).with_config_dir("/dev/null");
        if let Some((principal, keytab)) = &self.kerberos {
            File::open(keytab).map_err(|cause| {
                Error::Fatal(format!("cannot read the keytab {keytab}: {cause}"))
            })?;
            values.insert("hadoop.security.authentication".to_owned(), "kerberos".to_owned());
            builder =
                builder.with_kerberos_principal(with_host(principal)).with_kerberos_keytab(keytab);
        }
        let is_simple =
            values.get("hadoop.security.authentication").is_none_or(|kind| kind == "simple");
        if !is_simple {
            self.refuse_javas_realm()?;
        }
        let named = self.environment.property("HADOOP_USER_NAME").filter(|_| is_simple);
        let named = named.filter(|_| self.environment.variable("HADOOP_USER_NAME").is_none());
        if let Some(user) = self.proxy_user.as_deref().or(named) {
            builder = builder.with_user(user);
        }
        let client = builder.with_config(values).build();
        let client = client
            .map_err(|cause| Error::Fatal(format!("cannot set up a client for {url}: {cause}")))?;
        Ok(Store::Cluster(Cluster::new(url, client, self.timeout)))
    }

    /// The system's Kerberos library would pass these properties over, and ask another KDC.
    fn refuse_javas_realm(&self) -> Result<()> {
        let is_ignored = |name: &&str| {
            self.environment.property(name).is_some_and(|value| value != "/etc/krb5.conf")
                && self.environment.variable("KRB5_CONFIG").is_none()
        };
        match ["java.security.krb5.conf", "java.security.krb5.kdc"].into_iter().find(is_ignored) {
            Some(name) => Err(Error::Fatal(format!(
                "Millrace cannot honour -D{name}; put the path of a krb5.conf in KRB5_CONFIG"
            ))),
            None => Ok(()),
        }
    }
}

fn with_host(principal: &str) -> String {
    if !principal.contains("/_HOST") {
        return principal.to_owned();
    }
    let host = millrace_java::canonical_host_name().unwrap_or_else(millrace_java::host_name);
    principal.replace("/_HOST", &format!("/{}", host.to_lowercase()))
}

pub(crate) struct Stores {
    /// Where `hdfs.path` is.
    pub main: Rc<Store>,
    by_url: RefCell<HashMap<String, Rc<Store>>>,
    access: Access,
    site: Site,
}

impl Stores {
    pub fn open(access: &Access, place: &Place) -> Result<Self> {
        let site = Site::load(&access.environment)?;
        let url = site.resolve(place)?;
        if url.is_none() && *place == Place::Default {
            let problem = "`hdfs.path` has no scheme, and no `fs.defaultFS` names a cluster";
            if access.kerberos.is_some() || access.proxy_user.is_some() {
                return Err(Error::Fatal(format!("{problem}; set HADOOP_CONF_DIR")));
            }
            tracing::warn!(
                "{problem}, so files go to the local disk, as in Flume; set HADOOP_CONF_DIR, or write `file://`"
            );
        }
        let main = Rc::new(access.connect(url.as_deref().unwrap_or(LOCAL_URL), &site)?);
        let by_url = HashMap::from([(main.url().to_owned(), Rc::clone(&main))]).into();
        Ok(Self { main, by_url, access: access.clone(), site })
    }

    /// A file may have been left open under an earlier conf, in another cluster.
    pub fn at(&self, url: &str) -> Result<Rc<Store>> {
        let mut by_url = self.by_url.borrow_mut();
        if !by_url.contains_key(url) {
            let store = self.access.connect(url, &self.site).map_err(Error::failed)?;
            by_url.insert(url.to_owned(), Rc::new(store));
        }
        Ok(Rc::clone(&by_url[url]))
    }
}

impl serializer::Cluster for Stores {
    fn read_schema<'a>(&'a self, url: &'a str) -> LocalBoxFuture<'a, Result<Fetched>> {
        Box::pin(async move {
            let resolve = |place: &Place| self.site.resolve(place).ok().flatten();
            let (place, path) = Place::split(url).unwrap_or((Place::Local, ""));
            let is_known = |url: &String| {
                url == self.main.url() || Some(url) == resolve(&Place::Default).as_ref()
            };
            let store = resolve(&place).filter(is_known).map(|url| self.at(&url)).transpose()?;
            let Some(Store::Cluster(cluster)) = store.as_deref() else {
                return Ok(
                    Err("it names neither the sink's cluster nor `fs.defaultFS`".to_owned()),
                );
            };
            let is_valid = path.starts_with('/')
                && !path.contains(':')
                && !path.split('/').skip(1).any(|part| matches!(part, "" | "." | ".."));
            let text =
                if is_valid { cluster.read(path, LARGEST_SCHEMA_BYTES + 1).await? } else { None };
            Ok(text
                .map(Vec::from)
                .ok_or_else(|| format!("there is no readable file {path:?} in {}", cluster.url)))
        })
    }
}
