//! Wakes followers when their folders change.
//!
//! All share one inotify instance, because a user may have only 128.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex, Weak};
use std::time::Duration;

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;
use tokio::sync::Notify;

use crate::lock;

/// Meanwhile the kernel merges the events of a busy file.
const REST: Duration = Duration::from_millis(10);

static SHARED: LazyLock<Option<Arc<Watches>>> = LazyLock::new(|| {
    let descriptor = inotify::init(CreateFlags::CLOEXEC).ok()?;
    let watches = Arc::new(Watches { descriptor, listeners: Mutex::default() });
    let shared = Arc::clone(&watches);
    std::thread::Builder::new().name("watch".to_owned()).spawn(move || shared.relay()).ok()?;
    Some(watches)
});

struct Watches {
    descriptor: OwnedFd,
    listeners: Mutex<HashMap<i32, Vec<Listener>>>,
}

struct Listener {
    name_prefix: OsString,
    bell: Weak<Notify>,
}

pub(super) enum Watching {
    /// Changes before now were not heard.
    Newly,
    Already,
    Impossible,
}

pub(super) fn watch(path: &Path, name_prefix: &OsStr, bell: &Arc<Notify>) -> Watching {
    let Some(shared) = &*SHARED else { return Watching::Impossible };
    let changes = WatchFlags::MODIFY
        | WatchFlags::CREATE
        | WatchFlags::DELETE
        | WatchFlags::MOVE
        | WatchFlags::ATTRIB
        | WatchFlags::MOVE_SELF;
    let mut listeners = lock(&shared.listeners);
    let Ok(id) = inotify::add_watch(&shared.descriptor, path, changes) else {
        return Watching::Impossible;
    };
    let (listeners, bell) = (listeners.entry(id).or_default(), Arc::downgrade(bell));
    if listeners.iter().any(|other| other.bell.ptr_eq(&bell) && other.name_prefix == name_prefix) {
        return Watching::Already;
    }
    listeners.push(Listener { name_prefix: name_prefix.to_owned(), bell });
    Watching::Newly
}

impl Watches {
    fn relay(&self) {
        let mut buffer = vec![MaybeUninit::uninit(); 64 << 10];
        let mut events = inotify::Reader::new(&self.descriptor, &mut buffer);
        loop {
            match events.next() {
                Ok(event) => self.ring(&event),
                Err(Errno::INTR) => continue,
                // Followers notice that changes come unannounced, and then poll.
                Err(_) => return,
            }
            if events.is_buffer_empty() {
                std::thread::sleep(REST);
            }
        }
    }

    fn ring(&self, event: &inotify::Event<'_>) {
        let mut all = lock(&self.listeners);
        if event.events().contains(ReadFlags::QUEUE_OVERFLOW) {
            all.values()
                .flatten()
                .filter_map(|listener| listener.bell.upgrade())
                .for_each(|bell| bell.notify_one());
        }
        let Some(listeners) = all.get_mut(&event.wd()) else { return };
        listeners.retain(|Listener { name_prefix, bell }| {
            let matters = event
                .file_name()
                .is_none_or(|name| name.to_bytes().starts_with(name_prefix.as_encoded_bytes()));
            bell.upgrade()
                .inspect(|bell| {
                    if matters {
                        bell.notify_one()
                    }
                })
                .is_some()
        });
        if listeners.is_empty() || event.events().contains(ReadFlags::IGNORED) {
            all.remove(&event.wd());
            let _ = inotify::remove_watch(&self.descriptor, event.wd());
        }
    }
}
