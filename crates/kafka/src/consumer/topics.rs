//! Which topics to read, and the watch on the cluster that keeps that up to date.

use std::convert::Infallible;
use std::time::Duration;

use millrace_core::{Error, Result};
use millrace_java::Regex;
use rdkafka::consumer::Consumer;

use super::member::Member;
use super::start::Census;

const INTERNAL_TOPICS: [&str; 3] =
    ["__consumer_offsets", "__transaction_state", "__share_group_state"];
const PATIENCE: Duration = Duration::from_secs(2);
const RETRY_PAUSE: Duration = Duration::from_millis(250);

pub enum Topics {
    Listed(Vec<String>),
    /// Matched here, because the library's patterns are not Java's.
    Matching {
        pattern: Regex,
        skips_internal: bool,
    },
}

impl Topics {
    pub fn listed(&self) -> &[String] {
        match self {
            Self::Listed(names) => names,
            Self::Matching { .. } => &[],
        }
    }

    fn among(&self, census: &Census) -> Result<Vec<String>> {
        let Self::Matching { pattern, skips_internal } = self else {
            return Ok(self.listed().to_vec());
        };
        let (mut matcher, mut names) = (pattern.matcher(), Vec::new());
        for name in census.keys() {
            let is_skipped = *skips_internal && INTERNAL_TOPICS.contains(&name.as_str());
            if !is_skipped && matcher.is_match(name).map_err(Error::failed)? {
                names.push(name.clone());
            }
        }
        names.sort();
        Ok(names)
    }
}

/// Subscribes, follows the topics that match a pattern, and tells when the cluster is out of reach.
pub async fn watch(member: &Member<'_>) -> Result<Infallible> {
    let (plan, context) = (member.plan, member.context);
    let interval = plan.settings.get("topic.metadata.refresh.interval.ms");
    let interval = Duration::from_millis(interval.and_then(|text| text.parse().ok()).unwrap_or(0));
    let mut subscribed = None;
    loop {
        let census = take_census(member).await?;
        let names = plan.topics.among(&census)?;
        plan.first_census.get_or_init(|| census);
        if subscribed.as_ref() != Some(&names) {
            if names.is_empty() {
                context.warn("no topic matches `kafka.topics.regex` yet");
                member.client.unsubscribe();
            } else {
                let names: Vec<&str> = names.iter().map(String::as_str).collect();
                member.client.subscribe(&names).map_err(Error::failed)?;
            }
            subscribed = Some(names);
        }
        tokio::select! {
            () = tokio::time::sleep(interval), if plan.topics.listed().is_empty() => {}
            () = member.client.context().all_brokers_down.notified() => {}
        }
    }
}

async fn take_census(member: &Member<'_>) -> Result<Census> {
    let (context, mut has_failed, mut patience) = (member.context, false, PATIENCE);
    loop {
        let census = member.call(move |client| {
            let cluster = client.fetch_metadata(None, patience).ok()?;
            let topics = cluster.topics().iter();
            let census = topics.map(|topic| (topic.name().to_owned(), topic.partitions().len()));
            Some((census.collect(), client.client().fetch_cluster_id(Duration::ZERO)))
        });
        if let Some((census, cluster_id)) = census.await? {
            member.cluster_id.get_or_init(|| cluster_id.unwrap_or_default());
            if has_failed && context.metrics.clear_outage() {
                tracing::info!("Kafka can be reached again");
            }
            return Ok(census);
        }
        has_failed = true;
        // A large cluster may need longer to list its topics.
        patience = (patience * 2).min(PATIENCE * 15);
        let problem = member.client.context().observer.unreachable();
        context.metrics.set_outage(&problem);
        context.warn(format_args!("{problem}; will try again"));
        tokio::time::sleep(RETRY_PAUSE).await;
    }
}
