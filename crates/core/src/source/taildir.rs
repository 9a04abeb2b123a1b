//! The `TAILDIR` source.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use futures_util::future::LocalBoxFuture;
use millrace_config::{Component, Section};
use millrace_java::{Malformed, Regex};

use super::follow::{self, Inputs, Listing, Mirror, MirrorFormat, Rules, Start, Storage};
use super::framer::{self, Framed, Framing, Records};
use super::patterns::{self, NamePattern};
use super::{Reach, SourcePlan};
use crate::event::Existing;
use crate::{At, Context, Mode, Outlet, Result, state};

pub static TAILDIR: Component<Box<dyn SourcePlan>> = Component {
    aliases: &["taildir"],
    classes: &["org.apache.flume.source.taildir.TaildirSource"],
    summary: "Follows the files whose names match. `filegroups.GROUP` is a folder and a regex for the name, and `headers.GROUP.NAME` adds a header.",
    configure,
};

struct Taildir {
    groups: Vec<Group>,
    file_header: Option<Arc<str>>,
    position_file: PathBuf,
    claim: Claim,
    rules: Rules,
}

/// Flume lets sources overwrite each other's position file. Here only one writes it, and the
/// others start from it and then keep their own.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Claim {
    Ours,
    /// The default file, which goes to the first source of this account that asks.
    Contested,
    Theirs,
}

struct Group {
    folder: PathBuf,
    name: Regex,
    headers: Vec<(Arc<str>, String)>,
}

fn configure(section: &Section<'_>) -> Option<Box<dyn SourcePlan>> {
    let names_key = section.key("filegroups", "The names of the groups of files.").required();
    let mut names = names_key.list();
    let is_defined = |name: &&str| section.sub("filegroups").peek(name).is_some();
    if names.iter().any(is_defined) {
        for name in names.extract_if(.., |name| !is_defined(name)) {
            let message = format!("the group `{name}` is dropped, as in Flume: it names no files");
            names_key.warn(message, format!("set `filegroups.{name}`"));
        }
    }
    let groups: Vec<_> = names.iter().map(|name| read_group(section, name)).collect();
    let position_key = section.key("positionFile", "Where positions are kept, in Flume's format.");
    let position_file = position_key.path_or_home(".flume/taildir_position.json");
    let claim = match earlier_user_of_position_file(section) {
        _ if !position_key.is_set() => Claim::Contested,
        Some(other) => {
            position_key.warn(format!("source `{other}` has the same `positionFile`, so this one keeps its positions in the state folder"), "give each source a file of its own");
            Claim::Theirs
        }
        None => Claim::Ours,
    };
    let skips = section
        .key("skipToEnd", "Leave out what files hold when they are first found at a start.")
        .flag(false);
    let idle_timeout = section
        .key("idleTimeout", "Idle time after which a last line without a break is shipped.")
        .millis(120_000);
    let has_offset = section
        .key("byteOffsetHeader", "Put each event's offset in the header `byteoffset`.")
        .flag(false);
    let file_header = patterns::header_name(
        section,
        "fileHeader",
        "fileHeaderKey",
        "file",
        "Add the file's absolute path as a header.",
    );
    let boundary = framer::start_regex(section, "");
    let joiner = framer::joiner(section);
    let record_timeout = section
        .key("batchTimeout", "Idle time after which an open record is shipped.")
        .millis(3000);
    let charset_key = section
        .key("inputCharset", "The files' charset. Unset, their bytes are passed on as they are.");
    let charset = charset_key.charset();
    for key in [
        "batchSize",
        "maxBatchCount",
        "writePosInterval",
        "cachePatternMatching",
        "backoffSleepIncrement",
        "maxBackoffSleep",
    ] {
        section
            .key(key, "Files are watched and take turns, and positions are saved each second.")
            .no_effect();
    }
    section
        .differs("a file is known by inode and first bytes, so rotation repeats and loses nothing");
    let framing = Framing {
        charset,
        most_bytes: framer::most_bytes(section),
        malformed: charset_key.is_set().then_some(Malformed::Fail),
        records: boundary.map(|boundary| Records { boundary, joiner }),
        offset_header: has_offset.then(|| "byteoffset".into()),
        ..Framing::default()
    };
    let start = if skips { Start::LastBytes(0) } else { Start::BEGINNING };
    let rules = Rules {
        start,
        start_applies_again: true,
        record_timeout,
        idle_timeout: Some(idle_timeout),
        framing,
    };
    let groups = groups.into_iter().collect::<Option<_>>()?;
    Some(Box::new(Taildir { groups, file_header, position_file, claim, rules }))
}

fn read_group(section: &Section<'_>, name: &str) -> Option<Group> {
    let key = section
        .key(&format!("filegroups.{name}"), "A folder, then a regex for the whole file name.")
        .required();
    key.warn_of_swallowed_escape();
    let pattern = key.parsed("folder/regex", "", |text| {
        let (folder, name) = text
            .trim_end_matches('/')
            .rsplit_once('/')
            .ok_or("it has no folder; write it as /var/log/app/.*log".to_owned())?;
        let hint =
            if name.starts_with('*') { "; the name is a regex, so write `.*` for `*`" } else { "" };
        let regex = Regex::whole(name).map_err(|error| format!("{error}{hint}"))?;
        Ok::<_, String>((PathBuf::from(format!("{folder}/")), regex))
    });
    let own = section.sub("headers").sub(name);
    let header =
        |name: &str| Some((name.into(), own.key(name, "A header's value.").text()?.to_owned()));
    let headers = own.key_names().into_iter().filter_map(header).collect();
    let (folder, name) = pattern?;
    if folder.to_string_lossy().contains('*') {
        key.warn(
            "only the file name is a regex, as in Flume, so this folder is taken as written",
            "add a group for each folder",
        );
    }
    Some(Group { folder: patterns::absolute(&folder), name, headers })
}

fn earlier_user_of_position_file<'a>(section: &Section<'a>) -> Option<&'a str> {
    let (sources, own) = (section.agent().peek_list("sources"), section.peek("positionFile")?);
    let mut earlier = sources.into_iter().take_while(|name| *name != section.name());
    earlier.find(|name| section.parent().sub(name).peek("positionFile") == Some(own))
}

impl Taildir {
    fn storage(&self, context: &Context) -> Result<Storage> {
        let is_ours = context.mode == Mode::Live
            && self.can_replace_position_file(context)
            && (self.claim == Claim::Ours
                || (self.claim == Claim::Contested && self.win_claim(context)?));
        let path = if is_ours {
            self.position_file.clone()
        } else {
            context.state_dir.join("position.json")
        };
        let seed = (!is_ours).then(|| self.position_file.clone());
        Ok(Storage {
            path: state::with_suffix(&path, ".millrace"),
            mirror: Some(Mirror { format: MirrorFormat::Taildir, path, seed }),
        })
    }

    fn can_replace_position_file(&self, context: &Context) -> bool {
        let is_writable = state::check_writable(state::folder_of(&self.position_file));
        let note = |error: &_| {
            context.warn(format_args!(
                "{error}; positions are kept in the state folder, where Flume would not find them"
            ))
        };
        is_writable.inspect_err(note).is_ok()
    }

    fn win_claim(&self, context: &Context) -> Result<bool> {
        let path = state::with_suffix(&self.position_file, ".millrace.owner");
        let name = patterns::absolute(&context.state_dir).into_os_string().into_encoded_bytes();
        let created = state::create_folder(state::folder_of(&path))
            .map(|()| state::private_file().create_new(true).open(&path));
        match created {
            Ok(Ok(mut file)) => file
                .write_all(&name)
                .and_then(|()| file.sync_data())
                .at("write", &path)
                .map(|()| true),
            Ok(Err(error)) if error.kind() == ErrorKind::AlreadyExists => {
                Ok(state::read(&path)? == Some(name))
            }
            // As in a container whose only writable folder is the one for state.
            _ => Ok(false),
        }
    }
}

struct Files<'a> {
    source: &'a Taildir,
    patterns: Vec<NamePattern>,
    position_file: PathBuf,
}

impl<'a> Files<'a> {
    fn of(source: &'a Taildir) -> Self {
        let patterns = source.groups.iter().map(|group| NamePattern::new(&group.name)).collect();
        Self { source, patterns, position_file: patterns::absolute(&source.position_file) }
    }

    /// Shipping these would change them, and so never end.
    fn is_own(&self, path: &Path) -> bool {
        let rest = path
            .as_os_str()
            .as_encoded_bytes()
            .strip_prefix(self.position_file.as_os_str().as_encoded_bytes());
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(b".millrace"))
    }
}

impl Inputs for Files<'_> {
    fn list(&self, listing: &mut Listing) {
        for (index, group) in self.source.groups.iter().enumerate() {
            for entry in listing
                .entries(&group.folder)
                .filter(|entry| self.patterns[index].matches(&entry.file_name()))
            {
                let path = entry.path();
                if follow::is_packed(&path) {
                    listing.complain(&path, "is compressed, and is not shipped as text");
                } else if !self.is_own(&path) {
                    listing.add(path, index);
                }
            }
        }
    }

    fn group_of(&self, path: &Path) -> Option<usize> {
        let (folder, name) = (path.parent()?, path.file_name()?);
        let mut groups = self.source.groups.iter().zip(&self.patterns);
        groups
            .position(|(group, pattern)| group.folder == folder && pattern.matches(name))
            .filter(|_| !follow::is_packed(path))
    }

    fn label(&self, group: usize, path: &Path, framed: &mut Framed) {
        for (name, value) in &self.source.groups[group].headers {
            framed.set_header(name, value, Existing::Replace);
        }
        if let Some(name) = &self.source.file_header {
            framed.set_header(name, &path.to_string_lossy(), Existing::Replace);
        }
    }
}

impl SourcePlan for Taildir {
    fn run(&self, outlet: Rc<Outlet>) -> LocalBoxFuture<'_, Result<()>> {
        Box::pin(async move {
            follow::run(&Files::of(self), &self.rules, self.storage(&outlet.context)?, &outlet)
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
            if self.claim == Claim::Ours {
                state::check_writable(state::folder_of(&self.position_file))?;
            }
            follow::probe(&Files::of(self))
        })
    }
}
