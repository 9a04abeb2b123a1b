//! The `file` and `SPILLABLEMEMORY` channels, which share one log.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use millrace_config::{Component, Section};
use millrace_log::Options;

use super::log_store::{self, LogSink};
use super::{Backend, Channel, ChannelPlan, StorePlan, feeder, import, memory};
use crate::queue::Load;
use crate::state::{self, Lock};
use crate::{Context, Result, Worker, sink};

/// Our files stay apart from Flume's, so that each can run on the folders that the other left.
const OWN_FOLDER: &str = "millrace";
const FLUME_LOCK: &str = "in_use.lock";
/// Space comes back a segment at a time, so segments stay small whatever `maxFileSize` allows.
const LARGEST_SEGMENT: u64 = 64 << 20;

pub static FILE: Component<ChannelPlan> = Component {
    aliases: &["file"],
    classes: &["org.apache.flume.channel.file.FileChannel"],
    summary: "Holds events in a log on disk. It takes over the backlog of Flume's file channel.",
    configure: |section| {
        let capacity = section
            .key("capacity", "Sources wait once the channel holds this many events.")
            .lenient()
            .positive(1_000_000);
        let transaction_capacity = transaction_capacity(section).min(capacity);
        let keep_alive = memory::keep_alive(section);
        let backend = Box::new(Folders::read(section)?);
        let store = Some(StorePlan { capacity: capacity as u64, only_overflow: false, backend });
        Some(ChannelPlan { front_limit: Load::UNLIMITED, transaction_capacity, keep_alive, store })
    },
};

pub static SPILLABLE: Component<ChannelPlan> = Component {
    aliases: &["spillablememory"],
    classes: &["org.apache.flume.channel.SpillableMemoryChannel"],
    summary: "Holds events in memory, and on disk while its sinks are stuck.",
    configure: |section| {
        let in_memory = section
            .key("memoryCapacity", "Events held in memory; 0 sends all to disk.")
            .number(10_000) as usize;
        let overflow_key =
            section.key("overflowCapacity", "Events held on disk; 0 keeps all in memory.");
        let on_disk = overflow_key.number(100_000_000);
        let help = "How long full memory may deliver nothing before events go to disk.";
        let keep_alive = section.key("overflowTimeout", help).seconds(3);
        let bytes = memory::byte_capacity(section);
        for key in ["overflowDeactivationThreshold", "avgEventSize", "capacity", "keep-alive"] {
            section
                .key(key, "Memory is used again once the disk is drained, and sizes are measured.")
                .no_effect();
        }
        if in_memory == 0 && on_disk == 0 {
            overflow_key
                .error("`memoryCapacity` and `overflowCapacity` are both 0", "raise one of them");
        }
        let transaction_capacity = transaction_capacity(section);
        let backend = Box::new(Folders::read(section)?);
        let front_limit =
            if in_memory == 0 { Load::UNLIMITED } else { Load { events: in_memory, bytes } };
        let store = Some(StorePlan { capacity: on_disk, only_overflow: in_memory > 0, backend });
        Some(ChannelPlan { front_limit, transaction_capacity, keep_alive, store })
    },
};

fn transaction_capacity(section: &Section<'_>) -> usize {
    section
        .key("transactionCapacity", "The most events that a sink takes at once.")
        .lenient()
        .positive(10_000)
}

struct Folders {
    checkpoint_dir: PathBuf,
    data_dirs: Vec<PathBuf>,
    segment_bytes: u64,
    minimum_free_bytes: u64,
    /// `None` means an fsync for each commit.
    sync_interval: Option<Duration>,
}

impl Folders {
    fn read(section: &Section<'_>) -> Option<Self> {
        let checkpoint_dir = section
            .key("checkpointDir", "The folder for the read position.")
            .path_or_home(".flume/file-channel/checkpoint");
        let data_key = section.key("dataDirs", "Folders for the log, separated by commas.");
        let data_dirs = data_key.path_or_home(".flume/file-channel/data");
        let data_dirs = data_dirs.to_string_lossy();
        let mut data_dirs: Vec<PathBuf> = data_dirs
            .split(',')
            .map(str::trim)
            .filter(|dir| !dir.is_empty())
            .map(PathBuf::from)
            .collect();
        data_dirs.dedup();
        let segment_bytes = section
            .key("maxFileSize", "The largest file of the log; at most 64 MiB is used.")
            .number(LARGEST_SEGMENT);
        let minimum_free_bytes = section
            .key("minimumRequiredSpace", "Sources wait while a disk has fewer bytes free.")
            .number(500 << 20);
        let each_commit =
            section.key("fsyncPerTransaction", "Sync each commit before it counts.").flag(true);
        let interval = section
            .key("fsyncInterval", "Time between syncs, if commits are not synced.")
            .seconds(5);
        for key in [
            "checkpointInterval",
            "checkpointOnClose",
            "useDualCheckpoints",
            "backupCheckpointDir",
            "compressBackupCheckpoint",
            "use-log-replay-v1",
            "use-fast-replay",
        ] {
            section
                .key(key, "The log needs no replay, and so no checkpoints of its queue.")
                .no_effect();
        }
        let encryption = section.sub("encryption");
        if let Some(key) = encryption.key_names().first() {
            encryption.key(key, "").error(
                "Millrace cannot encrypt a file channel, and will not store these events unencrypted",
                "drain the channel with Flume, move its folders to an encrypted file system, and remove the `encryption.*` keys",
            );
            encryption.discard();
        }
        if data_dirs.is_empty() {
            data_key.error("`dataDirs` names no folder", "name one");
            return None;
        }
        Some(Self {
            checkpoint_dir,
            data_dirs,
            segment_bytes: segment_bytes.clamp(4 << 10, LARGEST_SEGMENT),
            minimum_free_bytes: minimum_free_bytes.max(1 << 20),
            sync_interval: (!each_commit).then_some(interval.max(Duration::from_secs(1))),
        })
    }

    fn all(&self) -> impl Iterator<Item = &PathBuf> {
        std::iter::once(&self.checkpoint_dir).chain(&self.data_dirs)
    }

    fn lock(&self) -> Result<Vec<Lock>> {
        let mut folders = Vec::new();
        for folder in self.all() {
            state::create_folder(folder)?;
            folders.push(folder.canonicalize().unwrap_or_else(|_| folder.clone()));
        }
        folders.sort();
        folders.dedup();
        folders.iter().map(|folder| Lock::acquire(&folder.join(FLUME_LOCK))).collect()
    }
}

impl Backend for Folders {
    fn start(&self, channel: &Arc<Channel>, writing: &Context) -> Result<Vec<Worker>> {
        let locks = Arc::new(self.lock()?);
        // Not in `checkpointDir`, which Flume empties when it finds its own checkpoint damaged.
        let data_dirs: Vec<_> = self.data_dirs.iter().map(|dir| dir.join(OWN_FOLDER)).collect();
        let in_use = data_dirs.iter().find(|dir| millrace_log::has_checkpoint(dir));
        let own_checkpoint_dir = in_use.unwrap_or(&data_dirs[0]).clone();
        let options = Options {
            data_dirs,
            checkpoint_dir: own_checkpoint_dir.clone(),
            segment_bytes: self.segment_bytes,
            minimum_free_bytes: self.minimum_free_bytes,
            sync: self.sync_interval.is_none(),
        };
        let (mut writer, mut reader) = log_store::open(options, &channel.context)?;
        import::take_over(&self.checkpoint_dir, &self.data_dirs, &own_checkpoint_dir, &mut writer)?;
        let gauge = Arc::new(log_store::Gauge::new(Arc::clone(channel)));
        gauge.update(|| writer.backlog());
        if writer.backlog().events > 0 {
            tracing::info!(
                "channel {} holds {} events",
                channel.context.name,
                writer.backlog().events
            );
        }

        let sink = LogSink::new(writer, self.sync_interval, Arc::clone(&gauge));
        let (inlet, writer_locks) = (Arc::clone(&channel.inlet), Arc::clone(&locks));
        let writing = Worker::spawn(writing, async move |context| {
            let _locked = writer_locks;
            sink::run(&sink, &inlet, context).await
        })?;
        let target = Arc::clone(channel);
        let feeding = Worker::spawn(&channel.context, async move |context| {
            let _locked = locks;
            let result = feeder::feed_front(&mut reader, &gauge, &target).await;
            gauge.update(|| reader.backlog());
            reader.close().unwrap_or_else(|error| context.warn(error));
            result
        })?;
        Ok(vec![writing, feeding])
    }

    fn log_folders(&self) -> &[PathBuf] {
        &self.data_dirs
    }

    fn probe(&self) -> LocalBoxFuture<'_, Result<Option<String>>> {
        Box::pin(async {
            self.all().try_for_each(|folder| state::check_writable(folder))?;
            Ok(Some("its folders can be written".to_owned()))
        })
    }
}
