//! A delivery: sort the events into buckets, write those side by side, and confirm what is synced.

use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use futures_util::{StreamExt, stream};
use millrace_core::queue::{Claim, Load};
use millrace_core::sink::{Sink, SinkPlan};
use millrace_core::{Context, Error, Result};
use millrace_sink::serializer::{Run, Screen, confirm_except};
use tokio::sync::Mutex;

use crate::journal::Journal;
use crate::path::{Router, split_name};
use crate::repair::Repairs;
use crate::settings::Settings;
use crate::store::{Store, Stores};
use crate::writer::{Bucket, Writer};

/// How long the events of a failing bucket stand aside while other buckets are written. The time
/// grows, so that trying them again does not crowd the others out.
const SHORTEST_PARKING: Duration = Duration::from_secs(5);
const LONGEST_PARKING: Duration = Duration::from_secs(30);
/// A cluster that takes longer to say who may write in a folder counts as failing altogether.
const LONGEST_INQUIRY: Duration = Duration::from_secs(5);
/// How long files are still being closed once the time for a stop is over.
const LAST_MOMENT: Duration = Duration::from_secs(4);

impl Settings {
    /// The file systems, and the fixed folder in the main one.
    fn connect(&self) -> Result<(Stores, String)> {
        let stores = Stores::open(&self.access, &self.location.place)?;
        let (fixed, is_local) = (&self.location.fixed, matches!(*stores.main, Store::Local));
        if let Some(flaw) = self.template.flaw_for_any_event(&self.location, !is_local) {
            return Err(Error::Fatal(format!(
                "`hdfs.path` and `filePrefix` give a path that {flaw}"
            )));
        }
        // The next start, which may have to finish a file, can be in another working folder.
        let root = if is_local && !fixed.starts_with('/') {
            format!("{}/{fixed}", std::env::current_dir().map_err(Error::failed)?.display())
        } else {
            fixed.clone()
        };
        Ok((stores, root))
    }
}

impl SinkPlan for Settings {
    fn open(&self, context: &Context) -> Result<Box<dyn Sink>> {
        let (stores, root) = self.connect()?;
        let writer = Writer {
            settings: self.clone(),
            context: context.clone(),
            store: Rc::clone(&stores.main),
            journal: Journal::open(context)?,
            resting: Default::default(),
            rested: Default::default(),
        };
        Ok(Box::new(HdfsSink { screen: Mutex::new(self.format.screen()), stores, root, writer }))
    }

    fn probe(&self) -> LocalBoxFuture<'_, Result<Option<String>>> {
        Box::pin(async {
            let (stores, root) = self.connect()?;
            stores.main.check_writable(&root).await?;
            Ok(Some(format!("files can be written under {root} in {}", stores.main.url())))
        })
    }
}

struct HdfsSink {
    stores: Stores,
    root: String,
    screen: Mutex<Screen>,
    writer: Writer,
}

impl HdfsSink {
    /// Events that can go in no bucket are dead letters by the time that this returns.
    async fn sort(&self, claims: &[Claim]) -> Result<Vec<(Bucket, Vec<Run>)>> {
        let settings = &self.writer.settings;
        let router = Router {
            template: &settings.template,
            root: &self.root,
            on_cluster: matches!(*self.stores.main, Store::Cluster(_)),
            added_name_bytes: settings.names.added_bytes(),
        };
        let (mut buckets, mut letters) = (Vec::new(), Vec::new());
        let groups =
            self.screen.lock().await.sort(claims, Some(&self.stores), &mut letters).await?;
        for group in groups {
            for (path, runs) in router.sort(claims, &group.runs, &mut letters) {
                buckets.push((Bucket { path, schema: group.schema.clone() }, runs));
            }
        }
        self.writer.context.dead_letter(letters).await?;
        Ok(buckets)
    }

    async fn write(&self, claims: Vec<Claim>) -> Result<()> {
        let buckets = self.sort(&claims).await?;
        let first_path = buckets.first().map(|(bucket, _)| bucket.path.clone()).unwrap_or_default();
        let write = async |(bucket, runs)| {
            let mut runs = VecDeque::from(runs);
            (self.writer.write(bucket, &claims, &mut runs).await, runs)
        };
        let outcomes: Vec<_> = stream::iter(buckets)
            .map(write)
            .buffer_unordered(self.writer.settings.lanes)
            .collect()
            .await;
        let some_worked = outcomes.iter().any(|(result, _)| result.is_ok());
        let (mut result, mut failed) = (Ok(()), Vec::new());
        for (outcome, runs) in outcomes {
            result = result.and(outcome);
            failed.extend(runs);
        }
        let left = confirm_except(claims, failed);
        let Err(error) = result else { return Ok(()) };
        if (some_worked || self.is_closed_by_itself(&first_path).await)
            && left.into_iter().all(park)
        {
            self.writer
                .context
                .warn(format_args!("{error}; will try again, and other files go on"));
            return Ok(());
        }
        Err(error)
    }

    /// Whether the bucket's folder cannot be written in, although the fixed folder can.
    async fn is_closed_by_itself(&self, bucket: &str) -> bool {
        let (store, (folder, _)) = (&self.stores.main, split_name(bucket));
        let inquiry = async {
            folder != self.root
                && store.check_writable(&self.root).await.is_ok()
                && store.check_writable(folder).await.is_err()
        };
        tokio::time::timeout(LONGEST_INQUIRY, inquiry).await.unwrap_or(false)
    }

    fn repairs(&self) -> Repairs<'_> {
        let Writer { journal, context, settings, .. } = &self.writer;
        Repairs { journal, stores: &self.stores, context, lanes: settings.lanes }
    }
}

/// False if too much is parked already.
fn park(claim: Claim) -> bool {
    let waited = claim.parked_since().map_or(Duration::ZERO, |since| since.elapsed());
    claim.park(waited.clamp(SHORTEST_PARKING, LONGEST_PARKING)).is_ok()
}

impl Sink for HdfsSink {
    fn batch_limit(&self) -> Load {
        self.writer.settings.delivery_limit()
    }

    fn deliver(&self, claims: Vec<Claim>) -> LocalBoxFuture<'_, Result<()>> {
        Box::pin(self.write(claims))
    }

    fn maintain(&self) -> LocalBoxFuture<'_, ()> {
        Box::pin(async {
            let repairs = self.repairs();
            tokio::join!(self.writer.roll_on_time(), repairs.run());
        })
    }

    fn close(&self) -> LocalBoxFuture<'_, Result<()>> {
        Box::pin(async {
            let closing = async {
                self.writer.finish_where(|_| true).await;
                self.repairs().until_done(true).await;
            };
            let time_is_up = async {
                self.writer.context.abandon.cancelled().await;
                tokio::time::sleep(LAST_MOMENT).await;
            };
            tokio::select! { () = closing => {}, () = time_is_up => {} }
            self.writer.resting.borrow_mut().clear();
            self.writer.journal.sync();
            if self.writer.journal.has_orphans() {
                tracing::warn!("some files keep their in-use names until the next start");
            }
            Ok(())
        })
    }
}
