//! `millrace agent`: runs until a signal, and reloads its conf when that changes.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use millrace_config::Environment;
use millrace_core::state::Lock;
use millrace_core::{Error, Mode, Result};
use tokio::signal::unix::SignalKind;
use tracing::level_filters::LevelFilter;

use crate::conf::{self, Conf, ConfArguments};
use crate::filters::Commands;
use crate::plan::Plan;
use crate::supervisor::{Supervisor, Surroundings};
use crate::{logging, memory, monitor, output, rendering, signals, stranded};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    conf: ConfArguments,
    /// Do not reload the conf when it changes. SIGHUP still does.
    #[arg(long)]
    no_reload_conf: bool,
    /// How often the conf is looked at.
    #[arg(short = 'i', long, value_name = "SECONDS", default_value_t = 2)]
    poll_interval: u32,
    /// Run beside Flume, changing nothing, and write what each sink would send to DIR/SINK.ndjson.
    #[arg(long, value_name = "DIR")]
    shadow: Option<PathBuf>,
    /// Let a shadow run start commands other than a plain tail.
    #[arg(long, requires = "shadow")]
    run_commands: bool,
    /// Check the conf and exit.
    #[arg(short, long)]
    dryrun: bool,
    #[arg(short = 'C', long, hide = true)]
    classpath: Vec<String>,
    #[arg(long, hide = true)]
    plugins_path: Vec<String>,
    /// Flume ignores stray words.
    #[arg(hide = true)]
    stray: Vec<String>,
}

pub async fn run(arguments: Arguments, environment: Environment) -> Result<ExitCode> {
    let mut stop = signals::Stop::listen()?;
    let mut hangup = signals::Optional::listen(SignalKind::hangup())?;
    signals::answer_quit()?;
    let Arguments { shadow, run_commands, .. } = arguments;
    let mut conf = Conf::new(arguments.conf, environment);
    match shadow.is_some() || arguments.dryrun {
        true => logging::start(&conf.environment, LevelFilter::INFO),
        false => logging::start_live(&conf.environment, conf.folder.as_deref()),
    }
    if shadow.is_some() && !run_commands {
        conf.filter_commands = Commands::Refuse;
    }
    if !arguments.stray.is_empty() {
        tracing::warn!(
            "{} word(s) of the command line belong to no flag, and are ignored",
            arguments.stray.len()
        );
    }
    let interval = Duration::from_secs(arguments.poll_interval.into());
    let mut watch = Watch::new(&conf.files, (!arguments.no_reload_conf).then_some(interval));
    let load = |conf: &mut Conf| match &shadow {
        Some(folder) => rendering::shadow(conf.load()?, folder, run_commands),
        None => conf.load(),
    };
    let mut plan = load(&mut conf)?;
    if arguments.dryrun {
        output::print(format_args!("agent {} would run\n", plan.agent))?;
        return Ok(ExitCode::SUCCESS);
    }

    let (mode, state_dir) = match &shadow {
        Some(folder) => (Mode::Shadow, folder.join("state")),
        None => (Mode::Live, conf.state_dir()?),
    };
    if mode == Mode::Live && conf.has_default_state_dir() {
        stranded::warn_of_namesakes(&state_dir);
    }
    let lock = lock_state(&state_dir)?;
    tracing::info!(
        "Millrace {} runs agent {}, with state in {}",
        env!("CARGO_PKG_VERSION"),
        plan.agent,
        state_dir.display()
    );
    let dead_letters = conf::dead_letters_in(&state_dir, conf.dead_letter_cap()?);
    let mut supervisor = Supervisor::new(Surroundings::new(mode, state_dir, dead_letters));
    monitor::start(&conf.environment, &plan.agent, &supervisor)?;
    let alarm = Arc::clone(&supervisor.surroundings.alarm);

    let mut result = tokio::select! {
        result = supervisor.apply(&plan) => result,
        () = stop.received() => return supervisor.stop().await.map(|()| ExitCode::SUCCESS),
    };
    tokio::task::spawn_local(memory::keep_small());
    while result.is_ok() {
        stranded::warn_of_events(&supervisor, &plan);
        tokio::select! {
            () = stop.received() => break,
            () = alarm.rung() => break,
            () = hangup.received() => {}
            () = watch.changed() => {}
        }
        match load(&mut conf) {
            Ok(changed) => result = reload(&mut supervisor, &mut plan, changed).await,
            Err(error) => tracing::error!("the old conf stays in force, because {error}"),
        }
    }
    tracing::info!("stopping");
    lock.announce_stop();
    let stopped = supervisor.stop().await;
    result.and(stopped).map(|()| ExitCode::SUCCESS)
}

fn lock_state(folder: &Path) -> Result<Lock> {
    Lock::acquire(&folder.join("lock")).map_err(|error| match error {
        Error::File { .. } => Error::Fatal(format!(
            "{error}; pass --state-dir with a folder that this user can write"
        )),
        error => error,
    })
}

async fn reload(supervisor: &mut Supervisor, plan: &mut Plan, changed: Plan) -> Result<()> {
    match supervisor.apply(&changed).await {
        Ok(()) => {
            tracing::info!("reloaded the conf");
            *plan = changed;
            Ok(())
        }
        Err(error) => {
            tracing::error!(
                "going back to the old conf, because the new one cannot start: {error}"
            );
            supervisor.go_back_to(plan).await
        }
    }
}

/// Notices a change to the conf files, once they have stayed the same for a moment.
struct Watch {
    files: Vec<PathBuf>,
    interval: Option<Duration>,
    loaded: Vec<Option<[i64; 4]>>,
}

impl Watch {
    const SETTLING: Duration = Duration::from_millis(500);

    fn new(files: &[PathBuf], interval: Option<Duration>) -> Self {
        let interval = interval.filter(|interval| !interval.is_zero());
        Self { files: files.to_vec(), interval, loaded: Self::look(files) }
    }

    fn look(files: &[PathBuf]) -> Vec<Option<[i64; 4]>> {
        let stamp = |file: &PathBuf| {
            let found = file.metadata().ok()?;
            Some([found.ino() as i64, found.len() as i64, found.ctime(), found.ctime_nsec()])
        };
        files.iter().map(stamp).collect()
    }

    async fn changed(&mut self) {
        let Some(interval) = self.interval else { return std::future::pending().await };
        loop {
            tokio::time::sleep(interval).await;
            let seen = Self::look(&self.files);
            if seen != self.loaded {
                tokio::time::sleep(Self::SETTLING).await;
                if seen == Self::look(&self.files) {
                    self.loaded = seen;
                    return;
                }
            }
        }
    }
}
