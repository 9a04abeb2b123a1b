//! Events and positions that a change of the conf, or of its path, has left behind.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use millrace_core::channel::has_saved_events;
use millrace_core::state;

use crate::plan::Plan;
use crate::supervisor::{Role, Supervisor};

/// In a channel's state folder, a link to its first data folder while that may hold events.
const BACKLOG_LINK: &str = "backlog";

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    state::entries(folder).map(|entry| entry.path())
}

/// Call this before a default state folder is created.
pub fn warn_of_namesakes(state_dir: &Path) {
    let agent = |path: &Path| Some(path.file_name()?.to_str()?.rsplit_once('-')?.0.to_owned());
    let namesake =
        entries(state::folder_of(state_dir)).find(|other| agent(other) == agent(state_dir));
    if let Some(other) = namesake.filter(|_| !state_dir.exists()) {
        tracing::warn!(
            "no agent has run with this conf path before; if {} is this agent's state, stop and pass it as --state-dir",
            other.display()
        );
    }
}

pub fn warn_of_events(supervisor: &Supervisor, plan: &Plan) {
    let log_folders = plan.channels.iter().flat_map(|channel| channel.plan.log_folders());
    let in_use: Vec<_> = log_folders.filter_map(|folder| folder.canonicalize().ok()).collect();
    for folder in entries(&supervisor.surroundings.folder_of(Role::Channel)) {
        let is_owned =
            plan.channels.iter().any(|owner| folder.ends_with(state::file_name(owner.name())));
        if has_saved_events(&folder) && !is_owned {
            tracing::warn!(
                "{} holds events of a channel that the conf no longer has; stop the agent and rename the folder to the channel that should send them",
                folder.display()
            );
        }
        let link = folder.join(BACKLOG_LINK);
        if let Some(data) = link.canonicalize().ok().filter(|data| !in_use.contains(data)) {
            tracing::warn!(
                "{} may hold events that no channel will send; name it in the `dataDirs` of a file channel, or remove {}",
                data.display(),
                link.display()
            );
        }
    }
}

/// The link only serves a warning, so a failure here is passed over.
pub fn note_backlog(channel_state: &Path, data_folders: &[PathBuf], may_hold_events: bool) {
    let Some(data) = data_folders.first().and_then(|folder| folder.canonicalize().ok()) else {
        return;
    };
    let link = channel_state.join(BACKLOG_LINK);
    if may_hold_events {
        let _ = state::create_folder(channel_state).map(|()| symlink(data, link));
    } else if link.canonicalize().is_ok_and(|target| target == data) {
        let _ = std::fs::remove_file(link);
    }
}
