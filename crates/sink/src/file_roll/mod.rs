//! Writes events to local files, and begins a new file on a timer.
//!
//! Events are confirmed only once they are synced, and no file is ever overwritten.

mod names;
mod output;
#[cfg(test)]
mod tests;

use std::cell::RefCell;
use std::path::PathBuf;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use millrace_config::{Component, Section};
use millrace_core::metrics::Count;
use millrace_core::queue::{Claim, Load};
use millrace_core::sink::{Sink, SinkPlan};
use millrace_core::{At, Context, Result};
use tokio::time::{Instant, MissedTickBehavior, interval_at};

use crate::serializer::{SERIALIZERS, Serializer};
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
    let serializer = keys.key("serializer", "This turns events into lines.");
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
            output: None,
            buffer: Vec::new(),
        };
        Ok(Box::new(FileRoll(RefCell::new(writer))))
    }

    fn probe(&self) -> LocalBoxFuture<'_, Result<Option<String>>> {
        Box::pin(async {
            self.folder.read_dir().at("open the folder", &self.folder)?;
            Ok(Some(format!("the folder {} exists", self.folder.display())))
        })
    }
}

struct Writer {
    plan: Plan,
    context: Context,
    output: Option<Output>,
    buffer: Vec<u8>,
}

impl Writer {
    fn write(&mut self, claims: &[Claim]) -> Result<()> {
        self.buffer.clear();
        for claim in claims {
            self.plan.serializer.write(claim.events(), claim.rows(), &mut self.buffer);
        }
        self.open()?;
        self.output.as_mut().map_or(Ok(()), |output| output.append(&self.buffer))
    }

    fn open(&mut self) -> Result<()> {
        if self.output.is_none() {
            let created = Output::create(&self.plan.folder, &mut self.plan.names);
            let count =
                if created.is_ok() { Count::ConnectionsOpened } else { Count::ConnectionsFailed };
            self.context.metrics.add(count, 1);
            self.output = Some(created?);
        }
        Ok(())
    }

    fn close(&mut self) {
        if self.output.take().is_some() {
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

struct FileRoll(RefCell<Writer>);

impl Sink for FileRoll {
    fn batch_limit(&self) -> Load {
        LOAD
    }

    fn deliver(&self, claims: Vec<Claim>) -> LocalBoxFuture<'_, Result<()>> {
        Box::pin(async move {
            self.0.borrow_mut().write(&claims)?;
            claims.into_iter().for_each(Claim::confirm);
            // Nothing above awaits, so a steady flow would otherwise keep the timer from firing.
            tokio::task::yield_now().await;
            Ok(())
        })
    }

    fn maintain(&self) -> LocalBoxFuture<'_, ()> {
        Box::pin(async {
            self.0.borrow_mut().open_or_warn();
            let Some(period) = self.0.borrow().plan.roll_interval else { return };
            let mut timer = interval_at(Instant::now() + period, period);
            timer.set_missed_tick_behavior(MissedTickBehavior::Skip);
            loop {
                timer.tick().await;
                let mut writer = self.0.borrow_mut();
                writer.close();
                writer.open_or_warn();
            }
        })
    }

    fn close(&self) -> LocalBoxFuture<'_, Result<()>> {
        self.0.borrow_mut().close();
        Box::pin(async { Ok(()) })
    }
}
