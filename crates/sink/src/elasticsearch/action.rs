//! Where a document goes: its index, type and id.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use json_escape_simd::escape_into;
use millrace_core::event::{Events, Values};

use super::clock::{Clock, filled, is_constant};
use super::cluster::Version;
use super::encoder::Unfit;
use super::index_name::Name;

pub(super) struct Addressing {
    pub index: Name,
    pub mapping_type: Name,
    pub ttl_millis: Option<u64>,
    pub id_header: Option<String>,
    pub deduplicate: bool,
    pub data_stream: bool,
}

impl Addressing {
    /// Whether a document with an id is created, and so never overwritten.
    pub fn creates(&self) -> bool {
        self.deduplicate || self.data_stream
    }
}

/// Addresses the events of one batch. Names are written again only when what they depend on changes.
pub(super) struct Actions<'a> {
    addressing: &'a Addressing,
    events: &'a Events,
    version: Version,
    clock: Clock<'a>,
    /// The headers in the names that may differ from event to event.
    varying: Vec<&'a Values>,
    /// Set if the names may differ with each event's time.
    period_millis: Option<i64>,
    /// The row and the period that `target` was written for.
    cached: Option<(usize, i64)>,
    target: Vec<u8>,
    name: String,
    ids: Option<&'a Values>,
    /// The stream of the events, as the start of an id, and their offsets in it.
    origin: Option<(String, &'a [u64])>,
}

impl<'a> Actions<'a> {
    pub fn new(
        addressing: &'a Addressing,
        version: Version,
        events: &'a Events,
        clock: Clock<'a>,
    ) -> Self {
        let names = [&addressing.index, &addressing.mapping_type];
        let names = &names[..1 + usize::from(version.takes_types())];
        let headers = names
            .iter()
            .flat_map(|name| name.header_names())
            .filter_map(|name| events.column(name));
        let origin = events.origin().filter(|_| addressing.deduplicate);
        Self {
            addressing,
            events,
            version,
            clock,
            varying: headers.filter(|values| !is_constant(Some(values))).collect(),
            period_millis: (names.iter().map(|name| name.resolution_millis()).min())
                .filter(|period| *period != i64::MAX && !clock.is_constant()),
            cached: None,
            target: Vec::with_capacity(128),
            name: String::with_capacity(64),
            ids: addressing.id_header.as_deref().and_then(|name| events.column(name)),
            origin: origin
                .map(|origin| (BASE64_URL_SAFE_NO_PAD.encode(origin.stream), &origin.offsets[..])),
        }
    }

    /// Whether every event of the batch has the same action line.
    pub fn are_uniform(&self) -> bool {
        self.varying.is_empty()
            && self.period_millis.is_none()
            && self.ids.is_none()
            && self.origin.is_none()
    }

    /// Old servers refuse a `create` without an id, and data streams refuse anything else.
    #[inline]
    pub fn creates(&self, row: usize) -> bool {
        let has_id = || self.origin.is_some() || filled(self.events, self.ids, row).is_some();
        self.addressing.data_stream || (self.addressing.deduplicate && has_id())
    }

    /// Writes `"_index":…` and whichever of `_type`, `_ttl` and `_id` apply.
    #[inline]
    pub fn write_fields(&mut self, row: usize, out: &mut Vec<u8>) -> Result<(), Unfit> {
        let period =
            self.period_millis.map_or(0, |length| self.clock.index_millis(row).div_euclid(length));
        if !self.cached.is_some_and(|(other, its_period)| {
            its_period == period && self.have_same_headers(row, other)
        }) {
            self.cached = None;
            self.write_target(row)?;
            self.cached = Some((row, period));
        }
        out.extend_from_slice(&self.target);
        self.write_id(row, out);
        Ok(())
    }

    #[inline]
    fn have_same_headers(&self, row: usize, other: usize) -> bool {
        self.varying
            .iter()
            .all(|values| self.events.text(values.at(row)) == self.events.text(values.at(other)))
    }

    fn write_target(&mut self, row: usize) -> Result<(), Unfit> {
        self.target.clear();
        self.write_name(br#""_index":"#, &self.addressing.index, row);
        // No server takes this, so none need be asked.
        if self.name.is_empty() {
            return Err(Unfit::new("invalid_index_name_exception", "the name is empty"));
        }
        if self.version.takes_types() {
            self.write_name(br#","_type":"#, &self.addressing.mapping_type, row);
            if self.name.is_empty() {
                return Err(Unfit::new(
                    "invalid_type_name_exception",
                    "the name of the type is empty",
                ));
            }
        }
        if let Some(millis) = self.addressing.ttl_millis.filter(|_| self.version.takes_ttl()) {
            self.target.extend_from_slice(br#","_ttl":"#);
            escape_into(itoa::Buffer::new().format(millis), &mut self.target);
        }
        Ok(())
    }

    fn write_name(&mut self, key: &[u8], name: &Name, row: usize) {
        self.name.clear();
        name.write(self.events, row, self.clock.index_millis(row), &mut self.name);
        self.target.extend_from_slice(key);
        escape_into(&self.name, &mut self.target);
    }

    #[inline]
    fn write_id(&self, row: usize, out: &mut Vec<u8>) {
        if let Some(id) = filled(self.events, self.ids, row) {
            out.extend_from_slice(br#","_id":"#);
            escape_into(id, out);
        } else if let Some((stream, offsets)) = &self.origin {
            out.extend_from_slice(br#","_id":""#);
            out.extend_from_slice(stream.as_bytes());
            // With the length, a record that was first shipped cut short cannot pass for the whole.
            for number in [offsets[row], self.events.body(row).len() as u64] {
                out.push(b'-');
                out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
            }
            out.push(b'"');
        }
    }
}
