//! `millrace preview`: the conf's own sources, interceptors and serializers, printing what they make.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::rc::Rc;
use std::sync::{Arc, Mutex};

use futures_util::future::LocalBoxFuture;
use millrace_config::Environment;
use millrace_core::queue::Replay;
use millrace_core::source::framer::{Framer, Framing, READ_BYTES, Stream};
use millrace_core::source::{Reach, SourcePlan};
use millrace_core::{At, Error, Mode, Outlet, Result, lock};
use tokio::sync::Notify;
use tracing::level_filters::LevelFilter;

use crate::conf::{self, Conf, ConfArguments};
use crate::plan::Plan;
use crate::rendering::{self, Writer};
use crate::supervisor::{Supervisor, Surroundings};
use crate::{logging, signals};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    conf: ConfArguments,
    /// Read this file, or standard input for `-`, in place of the source's own input.
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,
    /// Run only this source.
    #[arg(long, value_name = "NAME")]
    source: Option<String>,
    /// Show events as they leave the interceptors, not as the sink would write them.
    #[arg(long)]
    events: bool,
    /// End after this many events.
    #[arg(long, value_name = "COUNT")]
    limit: Option<usize>,
}

pub async fn run(arguments: Arguments, environment: Environment) -> Result<ExitCode> {
    let mut stop = signals::Stop::listen()?;
    let mut conf = Conf::new(arguments.conf, environment);
    logging::start(&conf.environment, LevelFilter::WARN);
    let mut plan = conf.load()?;
    choose_sources(&mut plan, arguments.source.as_deref(), arguments.input)?;
    let enough = Arc::new(Notify::new());
    let writer = printer(arguments.limit, plan.sinks.len() > 1, Arc::clone(&enough));
    let plan = rendering::divert(plan, &writer, arguments.events);

    let state_dir = conf.state_dir()?;
    let dead_letters = conf::dead_letters_in(&state_dir, 0);
    let mut supervisor = Supervisor::new(Surroundings::new(Mode::Preview, state_dir, dead_letters));
    supervisor.apply(&plan).await?;
    let drained = async {
        supervisor.sources_finished().await;
        // A pager may take longer than a stop would wait.
        let members = supervisor.roster.members();
        while members
            .iter()
            .filter_map(|member| member.channel.as_ref())
            .any(|channel| channel.size() > 0)
        {
            tokio::time::sleep(std::time::Duration::from_millis(2)).await;
        }
    };
    tokio::select! {
        () = drained => {}
        () = enough.notified() => {}
        () = stop.received() => {}
        () = supervisor.surroundings.alarm.rung() => {}
    }
    supervisor.stop().await.map(|()| ExitCode::SUCCESS)
}

fn choose_sources(plan: &mut Plan, name: Option<&str>, input: Option<PathBuf>) -> Result<()> {
    let names: Vec<&str> = plan.sources.iter().map(|source| source.name()).collect();
    if name.map_or(input.is_some() && names.len() > 1, |name| !names.contains(&name)) {
        return Err(Error::Fatal(format!("pass --source with one of: {}", names.join(", "))));
    }
    plan.sources.retain(|source| name.is_none_or(|name| name == source.name()));
    if let Some((source, path)) = plan.sources.first_mut().zip(input) {
        source.plan.input = Arc::new(GivenInput { path, framing: source.plan.input.framing() });
    }
    plan.sources.retain(|source| {
        let is_network = source.plan.input.reach() == Reach::Network;
        if is_network {
            tracing::warn!("source {} reads the network, so it is left out", source.name());
        }
        !is_network
    });
    if plan.sources.is_empty() {
        return Err(Error::Fatal(
            "there is no input to preview; pass --input FILE, or --input - for standard input"
                .to_owned(),
        ));
    }
    Ok(())
}

fn printer(limit: Option<usize>, names_sinks: bool, enough: Arc<Notify>) -> Writer {
    let state = Mutex::new((limit.unwrap_or(usize::MAX), String::new()));
    Arc::new(move |sink, lines| {
        let (left, last_sink) = &mut *lock(&state);
        if names_sinks && *left > 0 && last_sink != sink {
            eprintln!("sink {sink}:");
            sink.clone_into(last_sink);
        }
        let shown = memchr::memchr_iter(b'\n', lines).take(*left);
        let length = shown.inspect(|_| *left -= 1).last().map_or(0, |end| end + 1);
        if *left == 0 {
            enough.notify_one();
        }
        rendering::to_standard_output(&lines[..length])
    })
}

/// Stands in for a source, and frames text as that source would.
struct GivenInput {
    path: PathBuf,
    framing: Framing,
}

impl SourcePlan for GivenInput {
    fn run(&self, outlet: Rc<Outlet>) -> LocalBoxFuture<'_, Result<()>> {
        Box::pin(async move {
            let mut input: Box<dyn Read + Send> = match self.path == Path::new("-") {
                true => Box::new(std::io::stdin()),
                false => Box::new(File::open(&self.path).at("open", &self.path)?),
            };
            let mut framer = Framer::new(self.framing.clone());
            let mut stream = Stream::new(&self.framing);
            let mut buffer = vec![0; READ_BYTES];
            loop {
                // A terminal may keep a read waiting past the stop.
                let reading =
                    tokio::task::spawn_blocking(move || (input.read(&mut buffer), input, buffer));
                let Some(done) = outlet.context.stop.run_until_cancelled(reading).await else {
                    return Ok(());
                };
                let read;
                (read, input, buffer) = done.map_err(Error::failed)?;
                let length = read.at("read", &self.path)?;
                match length {
                    0 => framer.finish(&mut stream),
                    _ => framer.push(&mut stream, &buffer[..length]),
                }
                framer.take(None).send(&outlet, Replay::Possible).await?;
                if length == 0 {
                    return Ok(());
                }
            }
        })
    }

    fn reach(&self) -> Reach {
        Reach::ReadOnly
    }

    fn probe(&self) -> LocalBoxFuture<'_, Result<Option<String>>> {
        Box::pin(async { Ok(None) })
    }
}
