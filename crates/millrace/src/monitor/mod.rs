//! `-Dflume.monitoring.type=http`. Without that flag none of this runs: no thread, port or timer.

mod flume;
pub mod health;
mod prometheus;
mod server;
mod settings;
mod status;
mod watcher;

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use millrace_config::Environment;
use millrace_core::{Context, Mode, Result, Worker};
use millrace_net::listener::{Limits, Listener};

use crate::supervisor::{Role, Supervisor};
use server::Server;
use settings::Settings;
use watcher::Watcher;

const LIMITS: Limits =
    Limits { connections: 256, idle: Some(Duration::from_secs(10)), buffered_bytes: 1 << 20 };

/// It serves until the process ends. As in Flume, a port that is taken does not stop the agent.
pub fn start(environment: &Environment, agent: &str, supervisor: &Supervisor) -> Result<()> {
    if !settings::is_wanted(environment) {
        return Ok(());
    }
    if supervisor.surroundings.mode == Mode::Shadow {
        tracing::info!("a shadow run binds no port, so it serves no monitoring");
        return Ok(());
    }
    let Settings { host, port, patience, shows_errors } = Settings::read(environment)?;
    let (agent, roster) = (agent.to_owned(), supervisor.roster.clone());
    // With an alarm of its own, nothing that goes wrong here can stop the flow.
    let context = supervisor.surroundings.context(Role::Source, "monitoring");
    let context = Context { alarm: Arc::default(), ..context };
    let serve = async move |context: &Context| {
        let watcher = Rc::new(Watcher::new(agent, roster, patience));
        tokio::task::spawn_local(Rc::clone(&watcher).watch());
        let listener = Listener { host, ports: vec![port], tls: None, limits: LIMITS };
        let server = || Server { watcher: Rc::clone(&watcher), shows_errors };
        context.keep_trying(async || listener.run(context, server()).await).await
    };
    Worker::spawn_isolated(&context, serve).map(drop)
}
