//! Turns a plan into one that sends nothing: its sinks write out what they would have sent.

use std::cell::RefCell;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::future::LocalBoxFuture;
use millrace_core::queue::{Claim, Load};
use millrace_core::sink::{Render, RenderEvents, Sink, SinkPlan};
use millrace_core::source::Reach;
use millrace_core::{At, Context, Error, Result, channel, state};

use crate::plan::{self, Outline, Plan, Planned};

const BATCH: Load = Load { events: 10_000, bytes: 1 << 20 };

/// Takes whole lines, with the name of the sink that would have sent them.
pub type Writer = Arc<dyn Fn(&str, &[u8]) -> Result<()> + Send + Sync>;

/// With `as_events`, the events are shown as they leave the interceptors.
pub fn divert(mut plan: Plan, writer: &Writer, as_events: bool) -> Plan {
    let stand_in = |original| Arc::new(Diverted { original, writer: Arc::clone(writer) });
    for sink in &mut plan.sinks {
        sink.plan.output = stand_in((!as_events).then(|| Arc::clone(&sink.plan.output)));
    }
    for channel in &mut plan.channels {
        channel.plan = Arc::new(channel::in_memory(BATCH.events));
        if !plan.sinks.iter().any(|sink| sink.uses(channel.name())) {
            let channels = vec![channel.name().to_owned()];
            plan.sinks.push(Planned {
                outline: Outline { channels, ..channel.outline.clone() },
                fingerprint: channel.fingerprint,
                plan: plan::Sink { output: stand_in(None), seat: None },
            });
        }
    }
    plan
}

pub fn shadow(mut plan: Plan, folder: &Path, run_commands: bool) -> Result<Plan> {
    plan.sources.retain(|source| {
        let cause = match source.plan.input.reach() {
            Reach::ReadOnly => return true,
            Reach::Command if run_commands => return true,
            Reach::Command => "it runs a command; pass --run-commands to allow that",
            Reach::Network => "it would take a port or messages from Flume",
        };
        tracing::warn!("source {} is left out of the shadow run: {cause}", source.name());
        false
    });
    if plan.sources.is_empty() {
        return Err(Error::Fatal("no source of this agent can run in its shadow".to_owned()));
    }
    let folder = folder.to_owned();
    let writer: Writer = Arc::new(move |sink, lines| append(shadow_file(&folder, sink), lines));
    Ok(divert(plan, &writer, false))
}

fn shadow_file(folder: &Path, sink: &str) -> PathBuf {
    folder.join(format!("{}.ndjson", state::file_name(sink)))
}

fn append(path: PathBuf, lines: &[u8]) -> Result<()> {
    let mut file = state::private_file().append(true).open(&path).at("open", &path)?;
    let length = file.metadata().at("open", &path)?.len();
    file.write_all(lines).inspect_err(|_| drop(file.set_len(length))).at("write", &path)
}

/// A reader that has seen enough ends the program.
pub fn to_standard_output(lines: &[u8]) -> Result<()> {
    match std::io::stdout().lock().write_all(lines) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => std::process::exit(0),
        result => result
            .map_err(|error| Error::Fatal(format!("cannot write to standard output: {error}"))),
    }
}

struct Diverted {
    original: Option<Arc<dyn SinkPlan>>,
    writer: Writer,
}

impl SinkPlan for Diverted {
    fn open(&self, context: &Context) -> Result<Box<dyn Sink>> {
        let renderer = self.original.as_ref().map(|sink| sink.renderer());
        Ok(Box::new(Rendering {
            name: Arc::clone(&context.name),
            state: RefCell::new((renderer.unwrap_or_else(|| Box::new(RenderEvents)), Vec::new())),
            writer: Arc::clone(&self.writer),
        }))
    }
}

struct Rendering {
    name: Arc<str>,
    state: RefCell<(Box<dyn Render>, Vec<u8>)>,
    writer: Writer,
}

impl Sink for Rendering {
    fn batch_limit(&self) -> Load {
        BATCH
    }

    fn deliver(&self, claims: Vec<Claim>) -> LocalBoxFuture<'_, Result<()>> {
        Box::pin(async move {
            let (renderer, lines) = &mut *self.state.borrow_mut();
            lines.clear();
            claims.iter().for_each(|claim| renderer.render(claim.events(), claim.rows(), lines));
            (self.writer)(&self.name, lines)?;
            claims.into_iter().for_each(Claim::confirm);
            Ok(())
        })
    }
}
