//! An index, paged with a scroll: the one way that Elasticsearch 1 to 9 and OpenSearch all have.
//!
//! A scroll cannot repeat a page, so any failure ends the comparison. It never passes for the end.

use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;

use millrace_config::{Environment, Properties};
use millrace_sink::Remote;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{Collector, describe};
use crate::document::{ARRIVAL_TIMES, Fields, Rules};
use crate::{Result, time};

const KEEP_ALIVE: &str = "5m";
const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'*').remove(b',').remove(b'-').remove(b'_').remove(b'.');

pub struct Index {
    pub name: String,
    /// With its account.
    server: String,
    pattern: String,
    access: Option<PathBuf>,
    page_size: u16,
}

#[derive(Deserialize)]
struct Page<'a> {
    _scroll_id: Option<String>,
    #[serde(default)]
    timed_out: bool,
    _shards: Shards,
    #[serde(borrow)]
    hits: Hits<'a>,
}

#[derive(Deserialize)]
struct Shards {
    total: u64,
    successful: u64,
}

#[derive(Deserialize)]
struct Hits<'a> {
    /// A number, or from Elasticsearch 7 on an object that holds one.
    total: Value,
    #[serde(borrow)]
    hits: Vec<&'a RawValue>,
}

impl Index {
    pub fn new(url: &str, access: Option<PathBuf>, page_size: u16) -> Result<Self> {
        let (scheme, rest) = url.split_once("://").unwrap_or_default();
        // A password may hold a `/`.
        let (account, place) = rest.split_at(rest.rfind('@').map_or(0, |at| at + 1));
        let place = place.trim_end_matches('/');
        let place = place.strip_suffix("/_search").unwrap_or(place);
        if !["http", "https"].iter().any(|known| scheme.eq_ignore_ascii_case(known)) {
            return Err("a URL must start with http:// or https://".to_owned());
        }
        if place.contains(['?', '#']) {
            return Err("a URL can have no `?` or `#`; narrow it with --from and --to".to_owned());
        }
        let (host, pattern) = place
            .rsplit_once('/')
            .ok_or("the URL names no index; end it with one, as in http://es:9200/logs-*")?;
        let pattern = percent_decode_str(pattern).decode_utf8_lossy();
        Ok(Self {
            name: format!("{scheme}://{place}"),
            server: format!("{scheme}://{}{host}", account.replace(',', "%2C")),
            pattern: utf8_percent_encode(&pattern, ESCAPED).to_string(),
            access,
            page_size,
        })
    }

    pub fn read(&self, collector: &mut Collector<'_>) -> Result<()> {
        let environment = Environment::of_process();
        let keys = Properties::load(self.access.as_slice(), &environment).map_err(|errors| {
            errors.iter().map(|error| error.brief()).collect::<Vec<_>>().join("\n")
        })?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        runtime.map_err(|cause| cause.to_string())?.block_on(async {
            let remote = Remote::open(&self.server, &keys, &environment)?;
            let mut scroll =
                Scroll { is_bare: remote.is_elasticsearch_1().await?, remote, id: None };
            let result = self.read_pages(&mut scroll, collector).await;
            scroll.close().await;
            result
        })
    }

    async fn read_pages(&self, scroll: &mut Scroll, collector: &mut Collector<'_>) -> Result<()> {
        let query = self.query(&scroll.remote, collector.rules).await;
        let search = json!({ "size": self.page_size, "sort": ["_doc"], "query": query });
        let mut request =
            (format!("{}/_search?scroll={KEEP_ALIVE}", self.pattern), search.to_string());
        let (mut received, mut announced) = (0, None);
        while !collector.progress.is_called_off() {
            let body = scroll.remote.post(&request.0, request.1).await?;
            let page: Page = serde_json::from_slice(&body)
                .map_err(|_| "it does not answer a search as Elasticsearch does")?;
            scroll.id = page._scroll_id.or(scroll.id.take());
            let Shards { total: shards, successful } = page._shards;
            if shards == 0 && announced.is_none() {
                return Err("no index has such a name".to_owned());
            }
            if page.timed_out || successful < shards {
                return Err(
                    "some shards did not answer; try again when the cluster is well".to_owned()
                );
            }
            let total = page.hits.total.get("value").unwrap_or(&page.hits.total).as_u64();
            let total = *announced.get_or_insert(total.ok_or("its answer has no count of hits")?);
            page.hits.hits.iter().try_for_each(|hit| add_hit(hit, collector))?;
            received += page.hits.hits.len() as u64;
            collector.reading.total.store(total, Relaxed);
            collector.reading.done.store(received, Relaxed);
            if received >= total {
                break;
            }
            request =
                scroll.next_request().filter(|_| !page.hits.hits.is_empty()).ok_or_else(|| {
                    format!("it stopped after {received} of {total} documents; try again")
                })?;
        }
        Ok(())
    }

    /// The range is applied again to what arrives, so this need only keep all that may be in it.
    async fn query(&self, remote: &Remote, rules: &Rules) -> Value {
        let field = rules.time_field.as_deref().unwrap_or(ARRIVAL_TIMES[0]);
        let range = match &rules.window {
            Some(window) if self.is_iso_date(remote, field).await => &window.widened,
            _ => return json!({ "match_all": {} }),
        };
        let ends = [("gte", range.start), ("lte", range.end)].into_iter();
        let ends: Fields = ends
            .filter_map(|(end, millis)| Some((end.to_owned(), time::to_iso(millis)?.into())))
            .collect();
        // Elasticsearch 1 has `exists` only as a filter.
        let has_time = json!({ "constant_score": { "filter": { "exists": { "field": field } } } });
        json!({ "bool": { "should": [{ "range": { field: ends } }, { "bool": { "must_not": has_time } }] } })
    }

    /// On a field of any other kind, a range would fail or quietly compare text.
    async fn is_iso_date(&self, remote: &Remote, field: &str) -> bool {
        fn all_are_dates(answer: &Value) -> bool {
            let Some(fields) = answer.as_object() else { return true };
            let format = answer["format"].as_str().map(|text| text.replace('_', "").to_lowercase());
            match answer["type"].as_str() {
                Some(kind) => {
                    kind.starts_with("date")
                        && format.is_none_or(|format| format.contains("dateoptionaltime"))
                        && !matches!(&answer["index"], index if index == false || index == "no")
                }
                None => fields.values().all(all_are_dates),
            }
        }
        let path =
            format!("{}/_mapping/field/{}", self.pattern, utf8_percent_encode(field, ESCAPED));
        let answer =
            remote.get(&path).await.ok().and_then(|body| serde_json::from_slice(&body).ok());
        answer.is_some_and(|answer| all_are_dates(&answer))
    }
}

fn add_hit(hit: &RawValue, collector: &mut Collector<'_>) -> Result<()> {
    #[derive(Default, Deserialize)]
    struct Place {
        _index: String,
        _id: String,
    }
    let Place { _index, _id } = serde_json::from_str(hit.get()).unwrap_or_default();
    let origin = format_args!("{_index}/{_id}");
    match serde_json::from_str::<Fields>(hit.get()) {
        Ok(found) if found.contains_key("_source") => collector.add(&origin, found),
        Ok(_) => Err(format!("{_index} keeps no `_source`, so its documents cannot be compared")),
        Err(error) => collector.add_unreadable(&origin, &describe(&error)),
    }
}

struct Scroll {
    remote: Remote,
    /// Elasticsearch 1 takes the id as the whole body, where later versions take JSON.
    is_bare: bool,
    id: Option<String>,
}

impl Scroll {
    fn next_request(&self) -> Option<(String, String)> {
        let id = self.id.clone()?;
        Some(match self.is_bare {
            true => (format!("_search/scroll?scroll={KEEP_ALIVE}"), id),
            false => (
                "_search/scroll".to_owned(),
                json!({ "scroll": KEEP_ALIVE, "scroll_id": id }).to_string(),
            ),
        })
    }

    async fn close(self) {
        let Some(id) = self.id else { return };
        let body = if self.is_bare { id } else { json!({ "scroll_id": [id] }).to_string() };
        // If this fails, the server forgets the scroll when its time is up.
        let _ = self.remote.delete("_search/scroll", body).await;
    }
}
