//! Files in HDFS. Every call has a time limit.

use std::rc::Rc;
use std::time::Duration;

use bytes::Bytes;
use hdfs_native::acl::FsAction;
use hdfs_native::file::FileWriter;
use hdfs_native::{Client, HdfsError, WriteOptions};
use millrace_core::{Error, Result};
use tokio::time::Instant;

use super::wariness::{Wariness, fewer};
use super::{Creation, Handle, Released, Renamed};
use crate::path::split_name;

const COPY_STEP_BYTES: usize = 1 << 20;
/// The library does not say why.
const NO_LOGIN: &str = "the Kerberos login failed; check `hdfs.kerberosPrincipal` and `hdfs.kerberosKeytab` with `kinit -kt`, and that libgssapi_krb5 is installed";

pub(crate) struct Cluster {
    pub url: String,
    client: Client,
    timeout: Duration,
    wariness: Rc<Wariness>,
}

pub(crate) struct Writer {
    file: FileWriter,
    calls: Calls,
    wariness: Rc<Wariness>,
    /// Until the first write: the client, and the file's path.
    unproven: Option<(Client, String)>,
}

/// The calls about one file.
struct Calls {
    url: String,
    timeout: Duration,
}

impl Calls {
    /// The inner error is for a caller that expects some of them.
    async fn try_to<T>(&self, action: &str, call: impl Future<Output = T>) -> Result<T> {
        tokio::time::timeout(self.timeout, call).await.map_err(|_| {
            Error::failed(format_args!(
                "cannot {action} {}: no answer within `hdfs.callTimeout`, {} ms",
                self.url,
                self.timeout.as_millis()
            ))
        })
    }

    async fn run<T>(
        &self,
        action: &str,
        call: impl Future<Output = hdfs_native::Result<T>>,
    ) -> Result<T> {
        self.try_to(action, call).await?.map_err(|cause| self.failure(action, &cause))
    }

    fn failure(&self, action: &str, cause: &HdfsError) -> Error {
        let cause = match cause {
            HdfsError::NoSASLMechanism => NO_LOGIN.to_owned(),
            other => other.to_string(),
        };
        // The server sends its stack trace along.
        Error::failed(format_args!(
            "cannot {action} {}: {}",
            self.url,
            cause.lines().next().unwrap_or_default()
        ))
    }
}

impl Cluster {
    pub fn new(url: &str, client: Client, timeout: Duration) -> Self {
        Self { url: url.to_owned(), client, timeout, wariness: Rc::default() }
    }

    fn writer(&self, file: FileWriter, path: &str) -> Writer {
        let unproven = Some((self.client.clone(), path.to_owned()));
        Writer { file, calls: self.calls(path), wariness: Rc::clone(&self.wariness), unproven }
    }

    fn calls(&self, path: &str) -> Calls {
        let home = if path.starts_with('/') { "" } else { "/~/" };
        Calls { url: format!("{}{home}{path}", self.url), timeout: self.timeout }
    }

    pub async fn create(&self, path: &str) -> Result<Creation> {
        let calls = self.calls(path);
        match calls.try_to("create", self.client.create(path, WriteOptions::default())).await? {
            Ok(file) => Ok(Creation::Made(Handle::Cluster(Box::new(self.writer(file, path))))),
            Err(HdfsError::AlreadyExists(_)) => Ok(Creation::Taken),
            Err(cause) if is_refusal(&cause) => {
                Ok(Creation::Refused(calls.failure("create", &cause)))
            }
            Err(cause) => Err(calls.failure("create", &cause)),
        }
    }

    pub async fn rename(&self, from: &str, to: &str, replace: bool) -> Result<Renamed> {
        let calls = self.calls(from);
        match calls.try_to("rename", self.client.rename(from, to, replace)).await? {
            Ok(()) => Ok(Renamed::Done),
            Err(HdfsError::AlreadyExists(_)) => Ok(Renamed::Taken),
            Err(HdfsError::FileNotFound(_)) => Ok(Renamed::Missing),
            Err(cause) => Err(calls.failure("rename", &cause)),
        }
    }

    pub async fn release(&self, path: &str) -> Result<Released> {
        if self.length(path).await?.is_none() {
            return Ok(Released::Missing);
        }
        if !self.calls(path).run("recover", self.client.recover_lease(path)).await? {
            return Ok(Released::Pending);
        }
        Ok(self.length(path).await?.map_or(Released::Missing, Released::Length))
    }

    async fn length(&self, path: &str) -> Result<Option<u64>> {
        let calls = self.calls(path);
        match calls.try_to("find", self.client.get_file_info(path)).await? {
            Ok(status) => Ok(Some(status.length as u64)),
            Err(HdfsError::FileNotFound(_)) => Ok(None),
            Err(cause) => Err(calls.failure("find", &cause)),
        }
    }

    /// The library cannot truncate, so a hidden copy takes the file's place.
    pub async fn cut(&self, path: &str, length: u64, ending: &[u8]) -> Result<()> {
        let (folder, name) = split_name(path);
        let copy = format!("{folder}.mending-{:08x}", crc32fast::hash(name.as_bytes()));
        self.remove(&copy).await?;
        let calls = self.calls(path);
        let mut reader = calls.run("read", self.client.read(path)).await?;
        let copying = self.calls(&copy);
        let file =
            copying.run("create", self.client.create(&copy, WriteOptions::default())).await?;
        let mut writer = self.writer(file, &copy);
        let mut left = length as usize;
        while left > 0 {
            let bytes = calls.run("read", reader.read_bytes(left.min(COPY_STEP_BYTES))).await?;
            if bytes.is_empty() {
                return Err(Error::failed(format_args!("{} has shrunk", calls.url)));
            }
            left -= bytes.len();
            writer.append(bytes).await?;
        }
        writer.append(Bytes::copy_from_slice(ending)).await?;
        writer.close().await?;
        self.rename(&copy, path, true).await.map(drop)
    }

    pub async fn remove(&self, path: &str) -> Result<()> {
        self.calls(path).run("remove", self.client.delete(path, false)).await.map(drop)
    }

    /// Up to `most` bytes. `None` if there is no such file.
    pub async fn read(&self, path: &str, most: usize) -> Result<Option<Bytes>> {
        let calls = self.calls(path);
        let read = async {
            let reader = self.client.read(path).await?;
            reader.read_range(0, reader.file_length().min(most)).await
        };
        match calls.try_to("read", read).await? {
            Ok(bytes) => Ok(Some(bytes)),
            Err(HdfsError::FileNotFound(_) | HdfsError::PermissionDenied(_)) => Ok(None),
            Err(cause) => Err(calls.failure("read", &cause)),
        }
    }

    pub async fn check_writable(&self, folder: &str) -> Result<()> {
        let mut folder = folder.trim_end_matches('/');
        loop {
            let path = if folder.is_empty() { "/" } else { folder };
            let (calls, call) =
                (self.calls(path), self.client.check_access(path, FsAction::WriteExecute));
            match (calls.try_to("write in", call).await?, folder.rsplit_once('/')) {
                (Err(HdfsError::FileNotFound(_)), Some((parent, _))) => folder = parent,
                // A path below a home folder that is still to be made.
                (Ok(()) | Err(HdfsError::FileNotFound(_)), _) => return Ok(()),
                (Err(cause), _) => return Err(calls.failure("write in", &cause)),
            }
        }
    }
}

/// Whether the call is known to have changed nothing. Retries during a long outage would otherwise
/// each leave an entry in the journal.
fn is_refusal(cause: &HdfsError) -> bool {
    use std::io::ErrorKind::{
        BrokenPipe, ConnectionAborted, ConnectionReset, TimedOut, UnexpectedEof,
    };
    match cause {
        HdfsError::IOError(cause) => !matches!(
            cause.kind(),
            BrokenPipe | ConnectionAborted | ConnectionReset | TimedOut | UnexpectedEof
        ),
        HdfsError::PermissionDenied(_)
        | HdfsError::RPCError(..)
        | HdfsError::FatalRPCError(..)
        | HdfsError::GSSAPIError(..)
        | HdfsError::SASLError(_)
        | HdfsError::NoSASLMechanism
        | HdfsError::UnsupportedFeature(_) => true,
        _ => false,
    }
}

impl Writer {
    pub async fn append(&mut self, bytes: Bytes) -> Result<()> {
        let result = match self.unproven.take() {
            Some((client, path)) => self.begin(&client, &path, bytes).await,
            None => self.write(bytes).await,
        };
        result.inspect_err(|_| self.wariness.note_failure())
    }

    async fn begin(&mut self, client: &Client, path: &str, bytes: Bytes) -> Result<()> {
        let Some(patience) = self.wariness.patience() else {
            return self.write_first(bytes, Duration::MAX).await;
        };
        let replicas = self.calls.run("find", client.get_file_info(path)).await?.replication;
        let Some((all, fewer)) = replicas.zip(replicas.and_then(fewer)) else {
            return self.write_first(bytes, patience).await;
        };
        self.calls.run("set up", client.set_replication(path, fewer)).await?;
        let written = self.write_first(bytes, patience).await;
        // The NameNode adds the missing replica once the block is complete.
        let restored = self.calls.run("set up", client.set_replication(path, all)).await;
        written.and(restored.map(drop))
    }

    async fn write_first(&mut self, bytes: Bytes, patience: Duration) -> Result<()> {
        let started = Instant::now();
        tokio::time::timeout(patience, self.write(bytes)).await.map_err(|_| {
            Error::failed(format_args!("cannot sync {}: a DataNode may be down", self.calls.url))
        })??;
        self.wariness.note_first_sync(started.elapsed());
        Ok(())
    }

    async fn write(&mut self, bytes: Bytes) -> Result<()> {
        // Boxed, because these futures are large enough to overflow a debug build's stack.
        self.calls.run("write", Box::pin(self.file.write_bytes(bytes))).await?;
        self.calls.run("sync", Box::pin(self.file.hsync())).await
    }

    pub async fn close(mut self) -> Result<()> {
        self.calls.run("close", Box::pin(self.file.close())).await
    }
}
