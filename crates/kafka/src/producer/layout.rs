//! How an event becomes a record.

use std::borrow::Cow;

use millrace_config::Section;
use millrace_core::event::{Events, Values};
use millrace_java::{Escapes, Zone};

use crate::{KEY_HEADER, topic};

#[derive(Clone)]
pub enum Topic {
    Fixed(String),
    Escaped(Escapes, Zone),
}

#[derive(Clone)]
pub struct Layout {
    pub topic: Topic,
    pub topic_header: Option<String>,
    pub partition: Option<i32>,
    pub partition_header: Option<String>,
    pub timestamp_header: Option<String>,
    /// An event header, and the record header that it becomes.
    pub headers: Vec<(String, String)>,
    /// The value is an `AvroFlumeEvent`, and not only the body.
    pub as_flume_event: bool,
}

pub struct Record<'a> {
    pub topic: &'a str,
    pub partition: Option<i32>,
    pub key: Option<&'a str>,
    pub timestamp: Option<i64>,
    pub value: &'a [u8],
    /// Its own headers chose where it goes, so others may get through while it cannot.
    pub is_routed: bool,
    events: &'a Events,
    row: usize,
    headers: &'a [(&'a Values, &'a str)],
}

/// Why an event can never be a record.
pub struct Flaw {
    pub reason: &'static str,
    pub detail: String,
}

impl Layout {
    /// Reads the keys that a sink and a channel share.
    pub fn read(section: &Section<'_>, topic: Topic, as_flume_event: bool) -> Self {
        let help = "The partition for every event that `partitionIdHeader` does not place.";
        let partition = section.key("defaultPartitionId", help).parsed("number", "", partition);
        let help = "The header that holds the number of an event's partition.";
        let partition_header = section.key("partitionIdHeader", help).text().map(str::to_owned);
        Self {
            topic,
            topic_header: None,
            partition,
            partition_header,
            timestamp_header: None,
            headers: Vec::new(),
            as_flume_event,
        }
    }

    pub fn fixed_topic(&self) -> Option<&String> {
        match &self.topic {
            Topic::Fixed(name) => Some(name),
            Topic::Escaped(..) => None,
        }
    }

    pub fn over<'a>(&'a self, events: &'a Events) -> Records<'a> {
        let column = |name: &Option<String>| events.column(name.as_ref()?);
        let escaped_names = match &self.topic {
            Topic::Fixed(_) => &[],
            Topic::Escaped(escapes, _) => escapes.header_names(),
        };
        let header = |(name, to): &'a (String, String)| Some((events.column(name)?, to.as_str()));
        Records {
            layout: self,
            events,
            topics: column(&self.topic_header),
            partitions: column(&self.partition_header),
            timestamps: column(&self.timestamp_header),
            keys: events.column(KEY_HEADER),
            times: events.column("timestamp"),
            escaped: escaped_names.iter().map(|name| events.column(name)).collect(),
            headers: self.headers.iter().filter_map(header).collect(),
            topic: String::new(),
            value: Vec::new(),
        }
    }
}

/// The records of one batch, whose columns are looked up once.
pub struct Records<'a> {
    layout: &'a Layout,
    events: &'a Events,
    topics: Option<&'a Values>,
    partitions: Option<&'a Values>,
    timestamps: Option<&'a Values>,
    keys: Option<&'a Values>,
    times: Option<&'a Values>,
    escaped: Vec<Option<&'a Values>>,
    headers: Vec<(&'a Values, &'a str)>,
    topic: String,
    value: Vec<u8>,
}

impl Records<'_> {
    pub fn at(&mut self, row: usize) -> Result<Record<'_>, Flaw> {
        let (layout, events) = (self.layout, self.events);
        let header = |column: Option<&Values>| events.text(column?.at(row));
        let topic = match (header(self.topics), &layout.topic) {
            (Some(name), _) => checked(name)?,
            (None, Topic::Fixed(name)) => name,
            (None, Topic::Escaped(escapes, zone)) => {
                let millis = if escapes.uses_time() { time(header(self.times))? } else { 0 };
                self.topic.clear();
                escapes.expand(|index| header(self.escaped[index]), millis, zone, &mut self.topic);
                checked(&self.topic)?
            }
        };
        let own_partition = header(self.partitions).map(|text| {
            partition(text).map_err(|cause| Flaw::new("invalid_partition", text, cause))
        });
        let own_partition = own_partition.transpose()?;
        let value = if layout.as_flume_event {
            self.value.clear();
            millrace_rpc::avro::event::encode(events, row, &mut self.value);
            &self.value
        } else {
            events.body(row)
        };
        let timestamp = header(self.timestamps).and_then(|text| text.parse().ok());
        Ok(Record {
            topic,
            partition: own_partition.or(layout.partition),
            key: header(self.keys),
            timestamp: timestamp.filter(|millis| *millis > 0),
            value,
            is_routed: own_partition.is_some() || layout.fixed_topic().is_none_or(|t| t != topic),
            events,
            row,
            headers: &self.headers,
        })
    }
}

impl Record<'_> {
    pub fn headers(&self) -> impl Iterator<Item = (&str, &str)> {
        let headers = self.headers.iter();
        headers.filter_map(|(column, name)| Some((*name, self.events.text(column.at(self.row))?)))
    }

    pub fn destination(&self) -> Cow<'_, str> {
        match self.partition {
            Some(partition) => format!("{}, partition {partition}", self.topic).into(),
            None => self.topic.into(),
        }
    }
}

impl Flaw {
    fn new(reason: &'static str, text: &str, cause: &str) -> Self {
        let shown: String = text.chars().take(100).collect();
        Self { reason, detail: format!("{shown:?}: {cause}") }
    }
}

fn checked(name: &str) -> Result<&str, Flaw> {
    topic::check(name).map(|()| name).map_err(|cause| Flaw::new("invalid_topic", name, cause))
}

fn time(header: Option<&str>) -> Result<i64, Flaw> {
    let text = header.unwrap_or_default();
    let cause = "the topic's name needs a `timestamp` header in milliseconds";
    text.parse().map_err(|_| Flaw::new("invalid_timestamp", text, cause))
}

fn partition(text: &str) -> Result<i32, &'static str> {
    text.parse().ok().filter(|number| *number >= 0).ok_or("a partition is a number from 0 up")
}
