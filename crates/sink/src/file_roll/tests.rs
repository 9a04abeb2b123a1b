use std::fs;
use std::path::Path;
use std::sync::Arc;

use millrace_core::dead_letter::Folder;
use millrace_core::event::Events;
use millrace_core::queue::{Batch, Queue, Replay};
use millrace_core::{Mode, sink};
use tokio::time::sleep;

use super::*;
use crate::testing::plan;

/// Runs a sink on `folder` for as long as `script` takes.
async fn run(folder: &Path, keys: &str, script: impl AsyncFnOnce(&Queue)) {
    let context =
        Context::new("k1", Mode::Live, folder.into(), Arc::new(Folder::new(folder.into(), 0)));
    let sink = plan(&format!("type = file_roll\nsink.directory = {}\n{keys}", folder.display()))
        .open(&context)
        .unwrap();
    let queue = Queue::new(Load::UNLIMITED, usize::MAX, Arc::default());
    let (result, ()) = tokio::join!(sink::run(&*sink, &queue, &context), async {
        script(&queue).await;
        context.stop.cancel();
    });
    result.unwrap();
}

async fn put(queue: &Queue, body: &str, then_wait_seconds: u64) {
    queue.put(Batch::new(Arc::new(Events::from_bodies([body])), None, Replay::Impossible));
    sleep(Duration::from_secs(then_wait_seconds)).await;
}

fn contents(folder: &Path) -> Vec<String> {
    let mut paths: Vec<_> =
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths.iter().map(|path| fs::read_to_string(path).unwrap()).collect()
}

#[tokio::test(start_paused = true)]
async fn a_file_is_begun_at_each_interval_even_when_idle() {
    let folder = tempfile::tempdir().unwrap();
    run(folder.path(), "sink.rollInterval = 10", async |queue| {
        put(queue, "a", 1).await;
        put(queue, "b", 20).await;
        put(queue, "c", 1).await;
    })
    .await;
    assert_eq!(contents(folder.path()), ["a\nb\n", "", "c\n"]);
}

#[tokio::test(start_paused = true)]
async fn a_restart_within_the_same_second_overwrites_nothing() {
    let folder = tempfile::tempdir().unwrap();
    for body in ["a", "b", "c"] {
        run(folder.path(), "sink.pathManager = rolltime", async |queue| put(queue, body, 1).await)
            .await;
    }
    assert_eq!(contents(folder.path()), ["a\n", "b\n", "c\n"]);
}

#[tokio::test(start_paused = true)]
async fn events_wait_for_a_missing_folder() {
    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join("late");
    run(&folder, "sink.rollInterval = 0", async |queue| {
        put(queue, "a", 10).await;
        assert_eq!(queue.status().events(), 1);
        fs::create_dir(&folder).unwrap();
        sleep(Duration::from_secs(10)).await;
    })
    .await;
    assert_eq!(contents(&folder), ["a\n"]);
}

#[tokio::test(start_paused = true)]
async fn every_avro_file_is_a_container_even_with_no_event() {
    let folder = tempfile::tempdir().unwrap();
    run(folder.path(), "sink.rollInterval = 10\nsink.serializer = avro_event", async |queue| {
        put(queue, "a", 11).await;
    })
    .await;
    let block = |entry: std::io::Result<fs::DirEntry>| {
        let file = fs::read(entry.unwrap().path()).unwrap();
        let (container, start) = millrace_avro::Container::read_header(&file).unwrap();
        (start < file.len()).then(|| container.read_block(&file[start..]).unwrap().bytes.to_vec())
    };
    let mut blocks: Vec<_> = fs::read_dir(folder.path()).unwrap().map(block).collect();
    blocks.sort();
    assert_eq!(blocks, [None, Some(b"\0\x02a".to_vec())]);
}
