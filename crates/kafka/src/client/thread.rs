//! The library's blocking calls, kept from holding up a stop.

use std::time::Duration;

use millrace_core::{Error, Result};
use tokio::sync::oneshot;

/// Enough for a last commit, if the brokers are there.
const LONGEST_CLOSE: Duration = Duration::from_secs(3);

/// If the future is dropped, `work` ends by itself. A runtime would wait for its blocking pool.
pub async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let (sender, receiver) = oneshot::channel();
    std::thread::Builder::new()
        .name("kafka-call".to_owned())
        .spawn(move || drop(sender.send(work())))
        .map_err(|error| Error::failed(format_args!("cannot start a thread: {error}")))?;
    receiver.await.map_err(|_| Error::failed("a call to the Kafka client met a bug"))
}

/// Dropping a client waits for its brokers and for name lookups.
pub async fn close(client: impl Send + 'static) {
    let _ = tokio::time::timeout(LONGEST_CLOSE, off_thread(move || drop(client))).await;
}
