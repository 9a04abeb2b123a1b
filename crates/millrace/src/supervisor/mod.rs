//! Starts and stops components. A start, a reload and a stop are all a change from one plan to
//! another: what differs is retired, and what is then missing is started.

mod opening;
mod retire;
mod roster;

use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use millrace_core::channel::{Channel, ChannelPlan, RunningChannel};
use millrace_core::dead_letter::Folder;
use millrace_core::source::Reach;
use millrace_core::{Alarm, Context, Error, Mode, Outlet, Result, Worker, sink, state};

pub use roster::{Member, Role, Roster};

use self::opening::{Opening, Refusals};
use crate::plan::{Outline, Plan, Planned, Sink, Source};
use crate::stranded;

/// What all the components of an agent share.
#[derive(Clone)]
pub struct Surroundings {
    pub mode: Mode,
    pub state_dir: PathBuf,
    pub dead_letters: Arc<Folder>,
    pub alarm: Arc<Alarm>,
}

impl Surroundings {
    pub fn new(mode: Mode, state_dir: PathBuf, dead_letters: Folder) -> Self {
        Self { mode, state_dir, dead_letters: Arc::new(dead_letters), alarm: Arc::default() }
    }

    pub fn context(&self, role: Role, name: &str) -> Context {
        let folder = self.folder_of(role).join(state::file_name(name));
        let context = Context::new(name, self.mode, folder, Arc::clone(&self.dead_letters));
        Context { alarm: Arc::clone(&self.alarm), ..context }
    }

    pub fn folder_of(&self, role: Role) -> PathBuf {
        self.state_dir.join(format!("{}s", role.name()))
    }
}

struct Running<T> {
    outline: Outline,
    /// `None` if it could not start.
    fingerprint: Option<u64>,
    context: Context,
    handle: T,
}

#[derive(Default)]
struct Components {
    sources: Vec<Running<Worker>>,
    channels: Vec<Running<RunningChannel>>,
    sinks: Vec<Running<Worker>>,
}

pub struct Supervisor {
    pub surroundings: Surroundings,
    pub roster: Roster,
    running: Components,
}

impl Supervisor {
    pub fn new(surroundings: Surroundings) -> Self {
        Self { surroundings, roster: Roster::default(), running: Components::default() }
    }

    /// After an error, or if dropped while it starts components, some of the plan may be running.
    pub async fn apply(&mut self, plan: &Plan) -> Result<()> {
        self.empty_abandoned_logs(plan).await?;
        self.change_to(plan).await
    }

    /// Undoes a failed `apply`. Events that only the failed plan could send are no reason to stop:
    /// they stay on disk, and [`stranded`] names their folder.
    pub async fn go_back_to(&mut self, plan: &Plan) -> Result<()> {
        let _ = self.empty_abandoned_logs(plan).await;
        self.change_to(plan).await
    }

    async fn change_to(&mut self, plan: &Plan) -> Result<()> {
        let retiring = Components {
            sources: outdated(&mut self.running.sources, &plan.sources),
            channels: outdated(&mut self.running.channels, &plan.channels),
            sinks: outdated(&mut self.running.sinks, &plan.sinks),
        };
        retire::retire(retiring, &self.running, &self.roster).await?;
        for channel in missing(&self.running.channels, &plan.channels) {
            self.open_channel(channel).await?;
        }
        let (opening, refusals) = Opening::new();
        for sink in missing(&self.running.sinks, &plan.sinks) {
            self.start_sink(sink, opening.clone())?;
        }
        // No source may fill a channel whose sink cannot open.
        self.check_opened(opening, refusals).await?;
        let (opening, refusals) = Opening::new();
        for source in missing(&self.running.sources, &plan.sources) {
            self.start_source(source, opening.clone())?;
        }
        self.check_opened(opening, refusals).await
    }

    async fn check_opened(&mut self, opening: Opening, refusals: Refusals) -> Result<()> {
        drop(opening);
        let refusals = refusals.collect().await;
        for running in self.running.sinks.iter_mut().chain(&mut self.running.sources) {
            let metrics = &running.context.metrics;
            if refusals.iter().any(|(failed, _)| Arc::ptr_eq(&failed.metrics, metrics)) {
                running.fingerprint = None;
            }
        }
        match refusals.first() {
            Some((failed, error)) => Err(Error::Fatal(format!("{}: {error}", failed.name))),
            None => Ok(()),
        }
    }

    /// Nothing would ever read the events in folders that `plan` no longer names.
    async fn empty_abandoned_logs(&mut self, plan: &Plan) -> Result<()> {
        let is_kept = |channel: &Channel| {
            let folders = channel.plan().log_folders();
            let takes_all =
                |new: &ChannelPlan| folders.iter().all(|folder| new.log_folders().contains(folder));
            folders.is_empty() || plan.channels.iter().any(|new| takes_all(&new.plan))
        };
        let channels = self.running.channels.iter().map(|running| &running.handle.channel);
        let abandoned: Vec<_> = channels.filter(|channel| !is_kept(channel)).cloned().collect();
        if !abandoned.is_empty() {
            let sources = outdated(&mut self.running.sources, &plan.sources);
            let retiring = Components { sources, ..Components::default() };
            retire::retire(retiring, &self.running, &self.roster).await?;
        }
        retire::wait_until_empty(&abandoned).await
    }

    /// Fails if something could not be saved, or a component has rung the alarm.
    pub async fn stop(&mut self) -> Result<()> {
        let retiring = std::mem::take(&mut self.running);
        retire::retire(retiring, &self.running, &self.roster).await?;
        self.surroundings.alarm.cause().map_or(Ok(()), |cause| Err(Error::Fatal(cause.to_owned())))
    }

    pub async fn sources_finished(&self) {
        for source in &self.running.sources {
            source.handle.finished().await;
        }
    }

    pub fn channel(&self, name: &str) -> Option<Arc<Channel>> {
        let found = self.running.channels.iter().find(|channel| channel.outline.name == name);
        found.map(|channel| Arc::clone(&channel.handle.channel))
    }

    async fn open_channel(&mut self, planned: &Planned<Arc<ChannelPlan>>) -> Result<()> {
        let context = self.surroundings.context(Role::Channel, planned.name());
        let (plan, its_context) = (Arc::clone(&planned.plan), context.clone());
        // An import may take minutes, and signals must be heard meanwhile.
        let opening = tokio::task::spawn_blocking(|| RunningChannel::open(plan, its_context));
        let refuse = |cause: Error| Error::Fatal(format!("channel {}: {cause}", planned.name()));
        let handle = opening.await.map_err(Error::failed)?.map_err(refuse)?;
        stranded::note_backlog(&context.state_dir, planned.plan.log_folders(), true);
        let channel = Some(Arc::clone(&handle.channel));
        let running = self.enrol(Role::Channel, planned, context, handle, channel);
        self.running.channels.push(running);
        Ok(())
    }

    fn start_sink(&mut self, planned: &Planned<Sink>, opening: Opening) -> Result<()> {
        let context = self.surroundings.context(Role::Sink, planned.name());
        let Some(channel) = self.channels_of(planned).pop() else { return Ok(()) };
        let plan = planned.plan.clone();
        let worker = Worker::spawn_isolated(&context, async move |context| {
            opening.run(context, run_sink(plan, channel, context)).await
        })?;
        let running = self.enrol(Role::Sink, planned, context, worker, None);
        self.running.sinks.push(running);
        Ok(())
    }

    fn start_source(&mut self, planned: &Planned<Source>, opening: Opening) -> Result<()> {
        let context = self.surroundings.context(Role::Source, planned.name());
        let (Source { input, route }, channels) = (planned.plan.clone(), self.channels_of(planned));
        let is_networked = input.reach() == Reach::Network;
        let work = async move |context: &Context| {
            let outlet = Rc::new(Outlet::new(context.clone(), route, channels));
            let run = async || input.run(Rc::clone(&outlet)).await;
            match context.mode {
                Mode::Preview => opening.run(context, run()).await,
                _ => opening.run(context, context.keep_trying(run)).await,
            }
        };
        let spawn = if is_networked { Worker::spawn_isolated } else { Worker::spawn };
        let worker = spawn(&context, work)?;
        let running = self.enrol(Role::Source, planned, context, worker, None);
        self.running.sources.push(running);
        Ok(())
    }

    fn channels_of<T>(&self, planned: &Planned<T>) -> Vec<Arc<Channel>> {
        planned.outline.channels.iter().filter_map(|name| self.channel(name)).collect()
    }

    fn enrol<P, T>(
        &self,
        role: Role,
        planned: &Planned<P>,
        context: Context,
        handle: T,
        channel: Option<Arc<Channel>>,
    ) -> Running<T> {
        let (outline, metrics) = (planned.outline.clone(), Arc::clone(&context.metrics));
        tracing::info!("started {} {} ({})", role.name(), outline.name, outline.type_name);
        let started_millis = millrace_core::now_millis();
        self.roster.add(Member {
            role,
            outline: outline.clone(),
            metrics,
            started_millis,
            channel,
        });
        Running { outline, fingerprint: Some(planned.fingerprint), context, handle }
    }
}

pub async fn run_sink(plan: Sink, channel: Arc<Channel>, context: &Context) -> Result<()> {
    let Sink { output, seat } = plan;
    let run = async || {
        seat.as_ref().inspect(|seat| seat.step_aside());
        let sink = output.open(context)?;
        sink::run_seated(&*sink, &channel.front, seat.as_ref(), context).await
    };
    context.keep_trying(run).await
}

fn is_same<T, P>(running: &Running<T>, planned: &Planned<P>) -> bool {
    running.outline.name == planned.name() && running.fingerprint == Some(planned.fingerprint)
}

fn outdated<T, P>(running: &mut Vec<Running<T>>, planned: &[Planned<P>]) -> Vec<Running<T>> {
    running.extract_if(.., |old| !planned.iter().any(|new| is_same(old, new))).collect()
}

fn missing<'a, T, P>(running: &[Running<T>], planned: &'a [Planned<P>]) -> Vec<&'a Planned<P>> {
    planned.iter().filter(|new| !running.iter().any(|old| is_same(old, new))).collect()
}
