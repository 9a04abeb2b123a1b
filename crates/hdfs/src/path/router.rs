//! Sorts the events of a delivery into buckets.

use std::collections::HashMap;

use millrace_core::dead_letter::{Letter, Stage};
use millrace_core::event::{Events, Values};
use millrace_core::now_millis;
use millrace_core::queue::Claim;
use millrace_sink::serializer::Run;

use super::Template;

const LONGEST_NAME_BYTES: usize = 255;
/// HDFS takes 1,000 folders, and each needs two bytes.
const LONGEST_PATH_BYTES: usize = 1900;

pub(crate) struct Router<'a> {
    pub template: &'a Template,
    /// The fixed folder.
    pub root: &'a str,
    pub on_cluster: bool,
    pub added_name_bytes: usize,
}

impl Router<'_> {
    /// The buckets in the order of their first events. An event that has none goes to `letters`.
    pub fn sort(
        &self,
        claims: &[Claim],
        runs: &[Run],
        letters: &mut Vec<Letter>,
    ) -> Vec<(String, Vec<Run>)> {
        let Template { escapes, zone, rounding, uses_clock } = self.template;
        let now = now_millis();
        let reads_header = escapes.uses_time() && !uses_clock;
        let slot_millis = escapes.resolution_millis().min(1000);
        let mut buckets = Buckets::default();
        let (mut columns, mut text) = (Vec::new(), String::new());
        for run in runs {
            let (events, rows) = run.of(claims);
            let stamps = events.column("timestamp");
            columns.clear();
            columns.extend(escapes.header_names().iter().map(|name| events.column(name)));
            let header = |index: usize, row| events.text(columns[index]?.at(row));
            let mut last: Option<(i64, usize, Result<usize, &str>)> = None;
            for row in rows {
                let Some(millis) =
                    (if reads_header { timestamp(events, stamps, row) } else { Some(now) })
                else {
                    let detail = "the path has a time escape, and the `timestamp` header is missing or not a number of milliseconds; add a timestamp interceptor, or set `hdfs.useLocalTimeStamp`";
                    letters.push(Letter::of_row(Stage::Sink, "no_timestamp", detail, events, row));
                    continue;
                };
                let slot = millis.div_euclid(slot_millis);
                let same = last.filter(|(other_slot, other, _)| {
                    *other_slot == slot
                        && (0..columns.len())
                            .all(|index| header(index, row) == header(index, *other))
                });
                let found = same.map(|(_, _, found)| found).unwrap_or_else(|| {
                    let rounded = rounding.map_or(millis, |rounding| rounding.apply(millis, zone));
                    text.clear();
                    escapes.expand_rounded(
                        |index| header(index, row),
                        millis,
                        rounded,
                        zone,
                        &mut text,
                    );
                    self.find(&text, &mut buckets)
                });
                last = Some((slot, row, found));
                match found {
                    Ok(place) => Run { claim: run.claim, rows: row..row + 1 }
                        .add_to(&mut buckets.list[place].1),
                    Err(flaw) => {
                        let detail = format!("the event's headers give a path that {flaw}");
                        letters.push(Letter::of_row(Stage::Sink, "bad_path", detail, events, row));
                    }
                }
            }
        }
        buckets.list
    }

    fn find(&self, text: &str, buckets: &mut Buckets) -> Result<usize, &'static str> {
        if let Some(place) = buckets.by_text.get(text) {
            return Ok(*place);
        }
        if let Some(flaw) = flaw(text, self.on_cluster, self.added_name_bytes) {
            return Err(flaw);
        }
        let (folders, name) = text.rsplit_once('/').unwrap_or(("", text));
        let folders = folders.split('/').filter(|part| !matches!(*part, "" | "."));
        let path = folders.fold(self.root.to_owned(), |path, part| path + part + "/") + name;
        // An empty header makes two texts mean one path.
        let place = *buckets.by_path.entry(path).or_insert_with_key(|path| {
            buckets.list.push((path.clone(), Vec::new()));
            buckets.list.len() - 1
        });
        buckets.by_text.insert(text.to_owned(), place);
        Ok(place)
    }
}

#[derive(Default)]
struct Buckets {
    list: Vec<(String, Vec<Run>)>,
    by_text: HashMap<String, usize>,
    by_path: HashMap<String, usize>,
}

/// `stamps` is the column of the `timestamp` header.
#[inline]
pub(crate) fn timestamp(events: &Events, stamps: Option<&Values>, row: usize) -> Option<i64> {
    events.text(stamps?.at(row))?.trim_ascii().parse().ok()
}

/// Why a path below the fixed folder must not be used. It completes "a path that".
pub(super) fn flaw(path: &str, on_cluster: bool, added_name_bytes: usize) -> Option<&'static str> {
    let parts = || path.split('/');
    let name_bytes = parts().next_back().map_or(0, str::len) + added_name_bytes;
    Some(if parts().any(|part| part == "..") {
        "has `..`, which would leave the folder"
    } else if path.contains(char::is_control) {
        "has a control character"
    } else if parts().map(str::len).chain([name_bytes]).any(|bytes| bytes > LONGEST_NAME_BYTES) {
        "has a name of more than 255 bytes"
    } else if path.len() > LONGEST_PATH_BYTES {
        "is longer than 1,900 bytes"
    } else if on_cluster && path.contains(':') {
        "has a colon, which HDFS does not allow"
    } else if on_cluster && parts().any(|part| matches!(part, ".snapshot" | ".reserved")) {
        "has a name that HDFS reserves"
    } else {
        return None;
    })
}
