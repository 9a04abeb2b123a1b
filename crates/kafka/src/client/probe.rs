//! Trying the brokers and the login, without joining a group or creating a topic.

use std::time::Duration;

use millrace_core::{Error, Result};
use rdkafka::consumer::{BaseConsumer, Consumer};

use super::{Observer, Settings, off_thread, refusal};

const PATIENCE: Duration = Duration::from_secs(4);

impl Settings {
    /// Says what it found, and which of `topics` it did not.
    pub async fn probe(&self, topics: &[String]) -> Result<Option<String>> {
        let observer = Observer::new(&self.brokers);
        let client: BaseConsumer<Observer> =
            self.connection()?.create_with_context(observer).map_err(refusal)?;
        let mut missing = topics.to_vec();
        off_thread(move || {
            // Asking for one topic could create it.
            let Ok(cluster) = client.fetch_metadata(None, PATIENCE) else {
                while client.poll(Duration::from_millis(10)).is_some() {}
                return Err(Error::failed(client.context().unreachable()));
            };
            missing.retain(|name| cluster.topics().iter().all(|topic| topic.name() != name));
            let found = format!("Kafka has {} broker(s)", cluster.brokers().len());
            Ok(Some(match missing.join(", ") {
                names if names.is_empty() => found,
                names => format!("{found}, and shows no topic {names} yet"),
            }))
        })
        .await?
    }
}
