//! `check --live`: each component tries what it would open, and changes nothing.

use std::time::Duration;

use futures_util::future::{LocalBoxFuture, join_all};
use millrace_core::Result;
use serde::Serialize;

use crate::plan::Plan;
use crate::secrets;
use crate::supervisor::Role;

const PATIENCE: Duration = Duration::from_secs(15);

#[derive(Serialize)]
pub struct Probe {
    pub role: &'static str,
    pub name: String,
    pub ok: bool,
    pub finding: String,
}

pub async fn probe(plan: &Plan) -> Vec<Probe> {
    let sources =
        plan.sources.iter().map(|source| (Role::Source, source.name(), source.plan.input.probe()));
    let channels = plan.channels.iter().filter_map(|channel| {
        Some((Role::Channel, channel.name(), channel.plan.store.as_ref()?.backend.probe()))
    });
    let sinks = plan.sinks.iter().map(|sink| (Role::Sink, sink.name(), sink.plan.output.probe()));
    join_all(sources.chain(channels).chain(sinks).map(finish)).await.into_iter().flatten().collect()
}

async fn finish(
    (role, name, trial): (Role, &str, LocalBoxFuture<'_, Result<Option<String>>>),
) -> Option<Probe> {
    let (ok, finding) = match tokio::time::timeout(PATIENCE, trial).await {
        Ok(Ok(finding)) => (true, finding?),
        Ok(Err(error)) => (false, error.to_string()),
        Err(_) => (false, format!("no answer within {} seconds", PATIENCE.as_secs())),
    };
    Some(Probe { role: role.name(), name: name.to_owned(), ok, finding: secrets::hide(finding) })
}
