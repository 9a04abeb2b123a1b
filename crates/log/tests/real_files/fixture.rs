//! Logs that released versions wrote must open for ever. Never regenerate these files.

use std::fs;
use std::path::Path;

use millrace_log::RecordId;

use crate::{Folders, commit, drain, files_in};

/// Records "one" to "five", of as many events as they say. The first three are released.
#[test]
fn format_version_1_opens() {
    let folders = Folders::new(1 << 20);
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/v1");
    for dir in ["checkpoint", "data-1", "data-2"] {
        let target = folders.root.path().join(dir);
        fs::create_dir(&target).unwrap();
        for file in files_in(&fixture.join(dir)) {
            fs::copy(&file, target.join(file.file_name().unwrap())).unwrap();
        }
    }

    let mut log = folders.open();
    assert_eq!(log.damage, []);
    assert_eq!(log.writer.appended_events(), 15);
    assert_eq!(log.writer.backlog().events, 9);
    commit(&mut log, "new");
    let drained = drain(&mut log);
    assert_eq!(drained.texts, ["four", "five", "new"]);
    let id = |first_event| RecordId { log_id: 0xbf4eafa33d51d711, first_event };
    let first_events = [(2 << 32) + 6, (3 << 32) + 10, (4 << 32) + 15];
    assert_eq!(drained.ids, first_events.map(id));
}
