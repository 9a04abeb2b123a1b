//! Writes events to local files, and begins a new file on a timer.
//!
//! Events are confirmed only once they are synced, and no file is ever overwritten.

mod names;
mod output;
#[cfg(test)]
mod tests;

use std::cell::RefCell;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use millrace_config::{Component, Section};
use millrace_core::metrics::Count;
use millrace_core::queue::{Claim, Load};
use millrace_core::sink::{Sink, SinkPlan};
use millrace_core::{At, Context, Error, Result};
use tokio::sync::Mutex;
use tokio::time::{Instant, MissedTickBehavior, interval_at};

use crate::serializer::{
    Group, Piece, SERIALIZERS, Schema, Screen, Serializer, Stream, confirm_except,
};
use names::{Names, PATH_MANAGERS};
use output::Output;

/// A sync costs about the same for any size, so a delivery takes all that is waiting.
const LOAD: Load = Load { events: usize::MAX, bytes: 4 << 20 };

pub(crate) static FILE_ROLL: Component<Box<dyn SinkPlan>> = Component {
    aliases: &["file_roll"],
    classes: &["org.apache.flume.sink.RollingFileSink"],
    summary: "Writes events to files in a local folder, and begins a new file on a timer.",
    configure,
};

fn configure(section: &Section<'_>) -> Option<Box<dyn SinkPlan>> {
    let keys = section.sub("sink");
    let folder =
        keys.key("directory", "The files go in this folder, which must exist.").required().path();
    let seconds = keys
        .key("rollInterval", "A new file is begun after this many seconds; 0 means never.")
        .integer(30);
    keys.key("batchSize", "All waiting events are written and synced together.").no_effect();
    let serializer = keys.key("serializer", "This turns events into lines or records.");
    let serializer = serializer.configure(SERIALIZERS, &keys.sub("serializer"));
    let names = keys
        .key("pathManager", "This names the files.")
        .configure(PATH_MANAGERS, &keys.sub("pathManager"));
    let roll_interval =
        (seconds > 0).then(|| Duration::from_secs(seconds.min(u32::MAX.into()) as u64));
    Some(Box::new(Plan { folder: folder?, roll_interval, serializer: serializer?, names: names? }))
}

#[derive(Clone)]
struct Plan {
    folder: PathBuf,
    roll_interval: Option<Duration>,
    serializer: Serializer,
    names: Names,
}

impl SinkPlan for Plan {
    fn open(&self, context: &Context) -> Result<Box<dyn Sink>> {
        let writer = Writer {
            plan: self.clone(),
            context: context.clone(),
            current: None,
            buffer: Vec::new(),
        };
        let screen = Mutex::new(self.serializer.screen());
        Ok(Box::new(FileRoll { writer: RefCell::new(writer), screen, context: context.clone() }))
    }

    fn probe(&self) -> LocalBoxFuture<'_, Result<Option<String>>> {
        Box::pin(async {
            self.folder.read_dir().at("open the folder", &self.folder)?;
            Ok(Some(format!("the folder {} exists", self.folder.display())))
        })
    }
}

struct Current {
    output: Output,
    /// Unset until the first event, if that is what brings the schema.
    stream: Option<Stream>,
    schema: Option<Arc<Schema>>,
}

impl Current {
    fn append<'a>(
        &mut self,
        pieces: impl Iterator<Item = Piece<'a>>,
        buffer: &mut Vec<u8>,
    ) -> Result<()> {
        let Some(stream) = &self.stream else { return Ok(()) };
        buffer.clear();
        if self.output.is_empty() {
            stream.write_header(buffer);
        }
        stream.write(pieces, buffer).map_err(Error::failed)?;
        if buffer.is_empty() { Ok(()) } else { self.output.append(buffer) }
    }
}

struct Writer {
    plan: Plan,
    context: Context,
    current: Option<Current>,
    buffer: Vec<u8>,
}

impl Writer {
    fn write(&mut self, claims: &[Claim], group: &Group) -> Result<()> {
        // A container file has one schema.
        if self
            .current
            .as_ref()
            .is_some_and(|file| file.stream.is_some() && file.schema != group.schema)
        {
            self.close();
        }
        self.open()?;
        let Some(file) = &mut self.current else { return Ok(()) };
        if file.stream.is_none() {
            file.stream = self.plan.serializer.stream(group.schema.as_ref());
            file.schema.clone_from(&group.schema);
        }
        file.append(group.runs.iter().map(|run| run.of(claims)), &mut self.buffer)
    }

    fn open(&mut self) -> Result<()> {
        if self.current.is_none() {
            let created = Output::create(&self.plan.folder, &mut self.plan.names);
            let count =
                if created.is_ok() { Count::ConnectionsOpened } else { Count::ConnectionsFailed };
            self.context.metrics.add(count, 1);
            let stream = self.plan.serializer.stream(None);
            let file = self.current.insert(Current { output: created?, stream, schema: None });
            // Even a container with no records needs its header.
            file.append(std::iter::empty(), &mut self.buffer)?;
        }
        Ok(())
    }

    fn close(&mut self) {
        if self.current.take().is_some() {
            self.context.metrics.add(Count::ConnectionsClosed, 1);
        }
    }

    /// As in Flume, a file is begun even when there is nothing to write: a newer file is what
    /// tells other programs that the older one is finished.
    fn open_or_warn(&mut self) {
        if let Err(error) = self.open() {
            self.context.warn(error);
        }
    }
}

struct FileRoll {
    writer: RefCell<Writer>,
    screen: Mutex<Screen>,
    context: Context,
}

impl Sink for FileRoll {
    fn batch_limit(&self) -> Load {
        LOAD
    }

    fn deliver(&self, claims: Vec<Claim>) -> LocalBoxFuture<'_, Result<()>> {
        Box::pin(async move {
            let mut letters = Vec::new();
            let groups = self.screen.lock().await.sort(&claims, None, &mut letters).await?;
            self.context.dead_letter(letters).await?;
            let (mut result, mut failed) = (Ok(()), Vec::new());
            for group in groups {
                result = result.and_then(|()| self.writer.borrow_mut().write(&claims, &group));
                if result.is_err() {
                    failed.extend(group.runs);
                }
            }
            confirm_except(claims, failed);
            // Writing never waits, so a steady flow would otherwise keep the timer from firing.
            tokio::task::yield_now().await;
            result
        })
    }

    fn maintain(&self) -> LocalBoxFuture<'_, ()> {
        Box::pin(async {
            self.writer.borrow_mut().open_or_warn();
            let Some(period) = self.writer.borrow().plan.roll_interval else { return };
            let mut timer = interval_at(Instant::now() + period, period);
            timer.set_missed_tick_behavior(MissedTickBehavior::Skip);
            loop {
                timer.tick().await;
                let mut writer = self.writer.borrow_mut();
                writer.close();
                writer.open_or_warn();
            }
        })
    }

    fn close(&self) -> LocalBoxFuture<'_, Result<()>> {
        self.writer.borrow_mut().close();
        Box::pin(async { Ok(()) })
    }
}
