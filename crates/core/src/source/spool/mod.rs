//! The `spooldir` source, and its fork for a folder whose newest file still grows.

mod deserializer;
mod folder;

use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use millrace_config::{Component, Section};
use millrace_java::{DateFormat, Regex, Zone};
use millrace_takeover::spool_tracker;

pub use deserializer::DESERIALIZERS;

use self::folder::Folder;
use super::follow::{self, Mirror, MirrorFormat, Rules, Start, Storage};
use super::framer::Framing;
use super::{Reach, SourcePlan, patterns};
use crate::{At, Context, Error, Mode, Outlet, Result, state};

const FORK_TRACKER: &str = ".flumespooltailfile-main.meta";
const WAIT_FOR_FOLDER: Duration = Duration::from_millis(200);

pub static SPOOLDIR: Component<Box<dyn SourcePlan>> = Component {
    aliases: &["spooldir"],
    classes: &["org.apache.flume.source.SpoolDirectorySource"],
    summary: "Reads the files that are dropped in a folder, and marks each as completed once it is delivered.",
    configure: |section| {
        let include = section
            .key("includePattern", "Only files whose whole name matches are read.")
            .whole_regex("^.*$");
        let is_recursive =
            section.key("recursiveDirectorySearch", "Read the folders below it too.").flag(false);
        let help = "Mark a file by renaming it, or by a file in `trackerDir`.";
        let marks_in_tracker =
            section.key("trackingPolicy", help).choice(&[("rename", false), ("tracker_dir", true)]);
        let spool = read(section, ".flumespool", include)?;
        let ending = if marks_in_tracker && spool.ending == Ending::Rename {
            Ending::Marker
        } else {
            spool.ending
        };
        Some(Box::new(Spool { is_recursive, ending, ..spool }))
    },
};

pub static SPOOL_FILE: Component<Box<dyn SourcePlan>> = Component {
    aliases: &[],
    classes: &["com.github.flumecustomized.source.SpoolFileSource"],
    summary: "As `spooldir`, but today's file is followed, and completed only when its day has passed and a newer one exists.",
    configure: |section| {
        let include = section
            .key("targetPattern", "Only files whose whole name matches are read.")
            .whole_regex(r".*(\d){4}-(\d){2}-(\d){2}.*");
        let key = section.key(
            "targetFilename",
            "A date pattern. The file whose name holds the present date is followed.",
        );
        let date = key.parsed("date pattern", "yyyy-MM-dd", DateFormat::parse);
        let youngest = section
            .key("targetYoungestFileName", "The name of a current file that has no date.")
            .text_or("");
        section.key("msxBackoff", "A full channel is waited for.").no_effect();
        let spool = read(section, ".flumespooltail", include)?;
        let current = Some(Current { date: date?, zone: section.environment().zone(), youngest });
        Some(Box::new(Spool { current, ..spool }))
    },
};

struct Spool {
    folder: PathBuf,
    /// For headers.
    absolute_folder: PathBuf,
    tracker_dir: PathBuf,
    include: Regex,
    ignore: Regex,
    is_recursive: bool,
    order: Order,
    suffix: String,
    ending: Ending,
    file_header: Option<Arc<str>>,
    basename_header: Option<Arc<str>>,
    current: Option<Current>,
    /// Tells apart the sources that share a tracker folder.
    state_name: String,
    rules: Rules,
}

/// Tells the file that is still being written.
struct Current {
    date: DateFormat,
    zone: Zone,
    youngest: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Ending {
    Rename,
    Marker,
    Delete,
}

#[derive(Clone, Copy)]
enum Order {
    Oldest,
    Youngest,
    Random,
}

fn read(section: &Section<'_>, default_tracker_dir: &str, include: Option<Regex>) -> Option<Spool> {
    let folder = section.key("spoolDir", "The folder to read.").required().path();
    let suffix =
        section.key("fileSuffix", "Added to the name of a completed file.").text_or(".COMPLETED");
    let ending = section
        .key("deletePolicy", "Whether a completed file is deleted.")
        .choice(&[("never", Ending::Rename), ("immediate", Ending::Delete)]);
    let ignore = section
        .key("ignorePattern", "Files and folders whose whole name matches are left alone.")
        .whole_regex("^$");
    let orders =
        [("oldest", Order::Oldest), ("youngest", Order::Youngest), ("random", Order::Random)];
    let order =
        section.key("consumeOrder", "The order in which waiting files are read.").choice(&orders);
    let tracker_dir = section
        .key("trackerDir", "Where positions are kept, relative to `spoolDir`.")
        .text_or(default_tracker_dir);
    let file_header = patterns::header_name(
        section,
        "fileHeader",
        "fileHeaderKey",
        "file",
        "Add the file's absolute path as a header.",
    );
    let basename_header = patterns::header_name(
        section,
        "basenameHeader",
        "basenameHeaderKey",
        "basename",
        "Add the file's name as a header.",
    );
    let framing = deserializer::read(section);
    let record_timeout = section
        .key("batchTimeout", "Idle time after which the open record of a followed file is shipped.")
        .millis(3000);
    for key in ["batchSize", "pollDelay", "maxBackoff", "bufferMaxLines"] {
        section.key(key, "The folder is watched, and a batch is what one read brings.").no_effect();
    }
    section.differs(
        "a CR before LF and a byte-order mark are dropped, and an empty file gives no event",
    );

    let (folder, include, ignore) = (folder?, include?, ignore?);
    let absolute_folder = patterns::absolute(&folder);
    let shared_by =
        if tracker_dir.starts_with('/') { absolute_folder.to_string_lossy() } else { "".into() };
    let identity = [&*shared_by, include.as_str(), ignore.as_str()].join("\n");
    Some(Spool {
        state_name: format!(".millrace-{:08x}.json", crc32fast::hash(identity.as_bytes())),
        tracker_dir: folder.join(tracker_dir),
        folder,
        absolute_folder,
        include,
        ignore,
        is_recursive: false,
        order,
        suffix,
        ending,
        file_header,
        basename_header,
        current: None,
        rules: Rules {
            start: Start::BEGINNING,
            start_applies_again: false,
            record_timeout,
            idle_timeout: None,
            framing: framing?,
        },
    })
}

impl Spool {
    fn storage(&self, context: &Context) -> Storage {
        let is_live = context.mode == Mode::Live;
        let folder = if is_live { &self.tracker_dir } else { &context.state_dir };
        let name = if self.current.is_some() { FORK_TRACKER } else { spool_tracker::FILE_NAME };
        let seed = (!is_live).then(|| self.tracker_dir.join(name));
        let mirror = Mirror { format: MirrorFormat::Tracker, path: folder.join(name), seed };
        Storage { path: folder.join(&self.state_name), mirror: Some(mirror) }
    }

    /// The tracker is usually inside it, and making that must not make the folder. False on a stop.
    async fn wait_for_folder(&self, context: &Context) -> bool {
        if !self.folder.is_dir() && context.mode != Mode::Preview {
            let problem = format!("the folder {} does not exist", self.folder.display());
            context.warn(format_args!("{problem}; it will be read when it appears"));
            context.metrics.set_outage(problem);
            while context.pause(WAIT_FOR_FOLDER).await && !self.folder.is_dir() {}
            context.metrics.clear_outage();
        }
        !context.stop.is_cancelled()
    }
}

/// When this shadow run first started, as the file system tells time.
fn shadow_start(context: &Context) -> Result<i64> {
    let path = context.state_dir.join("started");
    state::create_folder(&context.state_dir)?;
    let metadata =
        state::private_file().open(&path).and_then(|file| file.metadata()).at("create", &path)?;
    Ok(follow::Stat::of(&metadata).modified)
}

impl SourcePlan for Spool {
    fn run(&self, outlet: Rc<Outlet>) -> LocalBoxFuture<'_, Result<()>> {
        Box::pin(async move {
            let context = &outlet.context;
            let shadow_since =
                (context.mode == Mode::Shadow).then(|| shadow_start(context)).transpose()?;
            if !self.wait_for_folder(context).await {
                return Ok(());
            }
            follow::run(
                &Folder::new(self, shadow_since),
                &self.rules,
                self.storage(context),
                &outlet,
            )
            .await
        })
    }

    fn reach(&self) -> Reach {
        Reach::ReadOnly
    }

    fn framing(&self) -> Framing {
        self.rules.framing.clone()
    }

    fn probe(&self) -> LocalBoxFuture<'_, Result<Option<String>>> {
        Box::pin(async {
            let found = follow::probe(&Folder::new(self, None))?;
            state::check_writable(&self.tracker_dir)?;
            if self.ending != Ending::Marker {
                let refuse = |error| {
                    Error::failed(format_args!(
                        "{error}; for a read-only folder set `trackingPolicy = tracker_dir`"
                    ))
                };
                state::check_writable(&self.folder).map_err(refuse)?;
            }
            Ok(found)
        })
    }
}
