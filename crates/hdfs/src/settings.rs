//! The sink's keys.

use std::time::Duration;

use millrace_config::Section;
use millrace_core::queue::Load;

use crate::format::Format;
use crate::path::{Location, Template};
use crate::store::Access;

/// A sync costs about the same for any size, so a delivery takes much more than `batchSize`.
const LARGEST_DELIVERY_BYTES: usize = 2 << 20;
/// Few enough for a stop not to wait long, when the limits make files small.
const MOST_ROLLS_IN_A_DELIVERY: usize = 32;

#[derive(Clone)]
pub(crate) struct Settings {
    pub location: Location,
    pub template: Template,
    pub names: Names,
    pub format: Format,
    pub rolling: Rolling,
    pub most_open_files: usize,
    /// How many files are worked on at once.
    pub lanes: usize,
    pub access: Access,
}

#[derive(Clone)]
pub(crate) struct Names {
    pub suffix: String,
    pub in_use_prefix: String,
    pub in_use_suffix: String,
}

#[derive(Clone, Copy)]
pub(crate) struct Rolling {
    /// Events, and bytes of their bodies.
    pub full: Load,
    pub age: Option<Duration>,
    pub idle: Option<Duration>,
}

impl Settings {
    pub fn configure(section: &Section<'_>) -> Option<Self> {
        let keys = section.sub("hdfs");
        let path = keys.key("path", "Files go in this folder. It takes `%` escapes.").required();
        let location = path.parsed("URL or path", "", Location::parse);
        let template = Template::configure(&keys, &path, location.as_ref());
        let format = Format::configure(section);
        let names = Names::configure(&keys, format.as_ref().map_or("", Format::extension));
        let rolling = Rolling::configure(&keys);
        let most_open_files = keys
            .key("maxOpenFiles", "Past this many, the file that has rested longest is closed.")
            .positive(5000);
        let lanes =
            keys.key("threadsPoolSize", "This many files are written at once.").positive(10);
        let access = Access::configure(&keys, location.as_ref());
        for (name, why) in [
            ("batchSize", "All waiting events are written and synced together."),
            ("closeTries", "A file is tried until it is closed, after a restart too."),
            ("retryInterval", "The pause between tries to close a file grows to 30 seconds."),
            ("minBlockReplicas", "A file is not rolled for having too few replicas."),
            ("rollTimerPoolSize", "One timer serves every file."),
            ("useRawLocalFileSystem", "Local files never get a `.crc` file."),
        ] {
            keys.key(name, why).no_effect();
        }
        Some(Self {
            location: location?,
            template: template?,
            names,
            format: format?,
            rolling,
            most_open_files,
            lanes: lanes.min(most_open_files),
            access,
        })
    }

    pub fn delivery_limit(&self) -> Load {
        let scaled = |limit: usize| limit.saturating_mul(MOST_ROLLS_IN_A_DELIVERY);
        Load {
            events: scaled(self.rolling.full.events),
            bytes: scaled(self.rolling.full.bytes).min(LARGEST_DELIVERY_BYTES),
        }
    }
}

impl Names {
    fn configure(keys: &Section<'_>, extension: &str) -> Self {
        let text = |name, help, default| keys.key(name, help).text_or(default);
        let suffix =
            text("fileSuffix", "Names end with this, else with the codec's extension.", "");
        let in_use_prefix = text("inUsePrefix", "An open file's name starts with this.", "");
        let in_use_suffix = text("inUseSuffix", "An open file's name ends with this.", ".tmp");
        let is_bare = keys.key("emptyInUseSuffix", "Leaves out `inUseSuffix`.").flag(false);
        Self {
            suffix: if suffix.is_empty() { extension.to_owned() } else { suffix },
            in_use_prefix,
            in_use_suffix: if is_bare { String::new() } else { in_use_suffix },
        }
    }

    /// What these add to a name, with the dot and the number.
    pub fn added_bytes(&self) -> usize {
        self.suffix.len() + self.in_use_prefix.len() + self.in_use_suffix.len() + 14
    }
}

impl Rolling {
    fn configure(keys: &Section<'_>) -> Self {
        let limit = |name, help, default| {
            usize::try_from(keys.key(name, help).integer(default)).ok().filter(|limit| *limit > 0)
        };
        let seconds = |count: usize| Duration::from_secs(count.min(u32::MAX as usize) as u64);
        let age =
            limit("rollInterval", "A file is closed after this many seconds; 0 means never.", 30);
        let bytes = limit(
            "rollSize",
            "A file is closed once its bodies, before compression, have this many bytes; 0 means never.",
            1024,
        );
        let events =
            limit("rollCount", "A file is closed once it has this many events; 0 means never.", 10);
        let idle = limit(
            "idleTimeout",
            "A file is closed after this many seconds without an event; 0 means never.",
            0,
        );
        Self {
            full: Load { events: events.unwrap_or(usize::MAX), bytes: bytes.unwrap_or(usize::MAX) },
            age: age.map(seconds),
            idle: idle.map(seconds),
        }
    }
}
