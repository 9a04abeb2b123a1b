//! Sorts events by schema, and turns away those that would spoil a container file.

use std::collections::HashMap;
use std::sync::Arc;

use millrace_avro::Schema;
use millrace_core::dead_letter::{Letter, Stage};
use millrace_core::queue::Claim;
use millrace_core::{Error, Result};

use super::Run;
use super::fetch::{Cluster, LARGEST_SCHEMA_BYTES, Sources};

const URL_HEADER: &str = "flume.avro.schema.url";
const LITERAL_HEADER: &str = "flume.avro.schema.literal";
/// Events choose what is remembered, so it is all forgotten when it has grown to this.
const MOST_REMEMBERED_BYTES: usize = 4 << 20;

/// Events that can share a file.
pub struct Group {
    /// Set only for the serializer that takes its schema from events.
    pub schema: Option<Arc<Schema>>,
    pub runs: Vec<Run>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Named<'a> {
    Url(&'a str),
    Literal(&'a str),
    Nothing,
}

pub struct Screen {
    /// `None` if every event will do.
    sources: Option<Sources>,
    by_url: HashMap<String, Arc<Schema>>,
    remembered_bytes: usize,
}

impl Screen {
    pub(super) fn new(sources: Option<Sources>) -> Self {
        Self { sources, by_url: HashMap::new(), remembered_bytes: 0 }
    }

    /// Each event ends up in a group or in `letters`. An error means that a schema is out of reach.
    pub async fn sort(
        &mut self,
        claims: &[Claim],
        cluster: Option<&dyn Cluster>,
        letters: &mut Vec<Letter>,
    ) -> Result<Vec<Group>> {
        let whole = claims.iter().map(Claim::rows).enumerate();
        if self.sources.is_none() {
            let runs = whole.map(|(claim, rows)| Run { claim, rows }).collect();
            return Ok(vec![Group { schema: None, runs }]);
        }
        let (mut places, mut by_schema) = (HashMap::new(), HashMap::new());
        let mut sorted: Vec<(Result<Arc<Schema>, String>, _)> = Vec::new();
        for (claim, rows) in whole {
            let events = claims[claim].events();
            let columns = [URL_HEADER, LITERAL_HEADER].map(|name| events.column(name));
            let mut last = None;
            for row in rows {
                let named = match columns.map(|values| events.text(values?.at(row))) {
                    [Some(url), _] => Named::Url(url),
                    [None, Some(text)] => Named::Literal(text),
                    [None, None] => Named::Nothing,
                };
                let known = last.filter(|(other, _)| *other == named).map(|(_, place)| place);
                let place = match known.or_else(|| places.get(&named).copied()) {
                    Some(place) => place,
                    None => {
                        // A URL and a literal can give one schema.
                        let schema = self.schema(named, cluster).await?;
                        let place = *by_schema.entry(schema).or_insert_with_key(|schema| {
                            sorted.push((schema.clone(), Vec::new()));
                            sorted.len() - 1
                        });
                        *places.entry(named).or_insert(place)
                    }
                };
                last = Some((named, place));
                let (schema, runs) = &mut sorted[place];
                let refusal = match schema {
                    Ok(schema) => misfit(schema, events.body(row)).map(|why| ("avro_record", why)),
                    Err(why) => Some(("avro_schema", why.clone())),
                };
                match refusal {
                    None => Run { claim, rows: row..row + 1 }.add_to(runs),
                    Some((reason, why)) => {
                        letters.push(Letter::of_row(Stage::Sink, reason, why, events, row));
                    }
                }
            }
        }
        let usable = sorted.into_iter().filter(|(_, runs)| !runs.is_empty());
        Ok(usable.map(|(schema, runs)| Group { schema: schema.ok(), runs }).collect())
    }

    /// The inner error is the event's fault.
    async fn schema(
        &mut self,
        named: Named<'_>,
        cluster: Option<&dyn Cluster>,
    ) -> Result<Result<Arc<Schema>, String>> {
        let Some(sources) = &self.sources else { return Err(Error::failed("no schema is used")) };
        let url = match (named, &sources.fallback) {
            (Named::Literal(text), _) => {
                return Ok(parse(text.as_bytes()).map_err(|why| format!("{LITERAL_HEADER}: {why}")));
            }
            (Named::Url(url), _) => url,
            (Named::Nothing, Some(url)) => url,
            (Named::Nothing, None) => {
                return Ok(Err(format!(
                    "the event has no {URL_HEADER} or {LITERAL_HEADER} header; add one, or set `serializer.schemaURL`"
                )));
            }
        };
        if let Some(schema) = self.by_url.get(url) {
            return Ok(Ok(Arc::clone(schema)));
        }
        let schema = match sources.fetch(url, cluster).await?.and_then(|text| parse(&text)) {
            Ok(schema) => schema,
            // No event is to blame for the conf's own schema, so they wait for it.
            Err(why) if named == Named::Nothing => {
                return Err(Error::failed(format_args!("cannot use `schemaURL`: {why}")));
            }
            Err(why) => return Ok(Err(format!("{URL_HEADER}: {why}"))),
        };
        if self.remembered_bytes > MOST_REMEMBERED_BYTES {
            (self.by_url, self.remembered_bytes) = Default::default();
        }
        self.remembered_bytes += url.len() + schema.text().len();
        self.by_url.insert(url.to_owned(), Arc::clone(&schema));
        Ok(Ok(schema))
    }
}

fn parse(text: &[u8]) -> Result<Arc<Schema>, String> {
    if text.len() > LARGEST_SCHEMA_BYTES {
        return Err(format!("the schema is larger than {LARGEST_SCHEMA_BYTES} bytes"));
    }
    Schema::parse(text).map(Arc::new).map_err(|cause| cause.to_string())
}

/// Records have no length in a block, so one that is wrong would take the later ones with it.
fn misfit(schema: &Schema, body: &[u8]) -> Option<String> {
    let cause = match schema.record_length(body) {
        Ok(length) if length == body.len() => return None,
        Ok(length) => format!("{} bytes are left over", body.len() - length),
        Err(cause) => cause.to_string(),
    };
    Some(format!("the body is not one binary Avro record of its schema: {cause}"))
}
