//! The sink on the local disk, with a paused clock.

mod keys;
mod paths;
mod recovery;
mod rolling;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use millrace_config::{Diagnostic, Environment, Properties, Reader};
use millrace_core::dead_letter::{Folder, Letter};
use millrace_core::event::Rows;
use millrace_core::queue::{Batch, Load, Queue, Replay};
use millrace_core::sink::{self, SinkPlan};
use millrace_core::{Context, Mode};
use tempfile::TempDir;

/// The sink's keys under `hdfs.`, with `;` between them.
fn configure(keys: &str) -> (Option<Box<dyn SinkPlan>>, Vec<Diagnostic>) {
    configure_with(keys, &[("user.timezone", "UTC")])
}

fn configure_with(
    keys: &str,
    properties: &[(&str, &str)],
) -> (Option<Box<dyn SinkPlan>>, Vec<Diagnostic>) {
    let conf: String =
        keys.split(';').map(|key| format!("a1.sinks.k1.hdfs.{}\n", key.trim())).collect();
    let mut environment = Environment::default();
    environment.properties.extend(properties.iter().map(|&(a, b)| (a.to_owned(), b.to_owned())));
    let properties = Properties::parse(&[("test.conf", conf)], &environment).unwrap();
    let reader = Reader::new(&properties, &environment);
    ((crate::SINKS[0].configure)(&reader.section("a1.sinks.k1")), reader.finish("a1"))
}

struct Bench {
    folder: TempDir,
    queue: Arc<Queue>,
}

impl Bench {
    fn new() -> Self {
        let queue = Queue::new(Load::UNLIMITED, usize::MAX, Arc::default());
        Self { folder: tempfile::tempdir().unwrap(), queue }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn context(&self) -> Context {
        Context::new(
            "k1",
            Mode::Live,
            self.path("state"),
            Arc::new(Folder::new(self.path("dead"), u64::MAX)),
        )
    }

    /// It writes plain files that never roll, unless `keys` say otherwise. `@` is the folder `out`.
    fn open(&self, keys: &str, context: &Context) -> millrace_core::Result<Box<dyn sink::Sink>> {
        let keys = format!(
            "path = @; fileType = DataStream; rollInterval = 0; rollSize = 0; rollCount = 0; {keys}"
        );
        let (plan, diagnostics) =
            configure(&keys.replace('@', &format!("file://{}", self.path("out").display())));
        assert!(!diagnostics.iter().any(Diagnostic::is_error), "{diagnostics:#?}");
        plan.unwrap().open(context)
    }

    /// Runs a sink for as long as `script` takes, and then stops it.
    async fn run(&self, keys: &str, script: impl Future<Output = ()>) {
        let context = self.context();
        let sink = self.open(keys, &context).unwrap();
        let (result, ()) = tokio::join!(sink::run(&*sink, &self.queue, &context), async {
            script.await;
            context.stop.cancel();
        });
        result.unwrap();
    }

    /// As [`Self::run`], but the sink is dropped where it stands.
    async fn crash(&self, keys: &str, script: impl Future<Output = ()>) {
        let context = self.context();
        let sink = self.open(keys, &context).unwrap();
        tokio::select! { _ = sink::run(&*sink, &self.queue, &context) => unreachable!(), () = script => {} }
    }

    /// Each event is its headers, as `a=1,b=2`, and its body. The sink then gets a second.
    async fn put(&self, events: &[(&str, &str)]) {
        let mut rows = Rows::default();
        for (headers, body) in events {
            let headers: Vec<_> =
                headers.split(',').filter_map(|header| header.split_once('=')).collect();
            rows.push(headers.into_iter(), body.as_bytes());
        }
        for events in rows.finish() {
            self.queue.put(Batch::new(events.into(), None, Replay::Impossible));
        }
        wait(1).await;
    }

    fn files(&self) -> Vec<PathBuf> {
        fn under(path: &Path) -> Vec<PathBuf> {
            let Ok(entries) = fs::read_dir(path) else {
                return path.is_file().then(|| path.to_owned()).into_iter().collect();
            };
            entries.flat_map(|entry| under(&entry.unwrap().path())).collect()
        }
        let mut files = under(&self.path("out"));
        files.sort();
        files
    }

    /// Each file's path with `N` for its number, a colon, and its lines with spaces between them.
    fn written(&self) -> Vec<String> {
        let show = |path: PathBuf| {
            let name = path.strip_prefix(self.path("out")).unwrap().to_str().unwrap();
            let is_number = |part: &str| part.len() == 13 && part.parse::<u64>().is_ok();
            let parts: Vec<_> =
                name.split('.').map(|part| if is_number(part) { "N" } else { part }).collect();
            format!(
                "{}: {}",
                parts.join("."),
                fs::read_to_string(&path).unwrap().replace('\n', " ").trim_end()
            )
        };
        self.files().into_iter().map(show).collect()
    }

    fn dead_letters(&self) -> Vec<Letter> {
        let text = fs::read_to_string(self.path("dead/current.ndjson")).unwrap_or_default();
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

async fn wait(seconds: u64) {
    tokio::time::sleep(Duration::from_secs(seconds)).await;
}
