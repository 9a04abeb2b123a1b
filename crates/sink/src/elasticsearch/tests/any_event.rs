//! What holds for every event.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use millrace_core::event::{Events, Existing, Rows};
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use super::{STOCK, render, render_text};

const LAYOUTS: &[&str] = &["", "serializer.flattenHeaders = true", "serializer = dynamic"];
const NAMES: &[&str] = &[
    "body",
    "body_1",
    "@message",
    "@message_1",
    "@fields",
    "@timestamp",
    "timestamp",
    "offset",
    "host",
    "@source_host",
    "type",
    "",
    "\"\n",
    "名",
];
const SCRAPS: &[&str] = &[
    "{",
    "}",
    "[",
    "]",
    ":",
    ",",
    " ",
    "\n",
    "\r",
    "\t",
    "\"",
    "\\",
    "\"a\"",
    "\"\\u0061\"",
    "\"\\n\"",
    "0",
    "1",
    "-",
    ".5",
    "true",
    "null",
    "é",
    "\u{1}",
    "{}",
    "\"b\":",
];

fn json_text() -> impl Strategy<Value = String> {
    let leaf = select(&["1", "-0.5e1", "null", "\"é\\n\"", "\"\\ud83d\\ude00\"", "[]"][..])
        .prop_map(str::to_owned);
    leaf.prop_recursive(3, 12, 3, |inner| {
        let member =
            (select(&["\"a\"", "\"\\u0061\"", "\n\"b\" ", "\"c\"", "\"\""][..]), inner.clone());
        let member = member.prop_map(|(key, value)| format!("{key}:{value}"));
        prop_oneof![
            3 => vec(member, 0..3).prop_map(|members| format!("{{{}}}", members.join(","))),
            1 => vec(inner, 0..3).prop_map(|items| format!("[{}]", items.join(",\r\n"))),
        ]
    })
}

fn text() -> impl Strategy<Value = String> {
    let damaged = (json_text(), any::<prop::sample::Index>(), select(SCRAPS)).prop_map(
        |(text, place, scrap)| {
            let mut characters: Vec<String> = text.chars().map(String::from).collect();
            *place.get_mut(&mut characters) = scrap.to_owned();
            characters.concat()
        },
    );
    let scraps = vec(select(SCRAPS), 0..6).prop_map(|scraps| scraps.concat());
    prop_oneof![
        json_text(),
        damaged,
        scraps,
        any::<i64>().prop_map(|number| number.to_string()),
        any::<String>()
    ]
}

fn headers() -> impl Strategy<Value = BTreeMap<&'static str, String>> {
    btree_map(select(NAMES), text(), 0..6)
}

/// Parses only if no object has a key twice.
struct UniqueKeys;

impl<'de> Deserialize<'de> for UniqueKeys {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(Self)
    }
}

macro_rules! accept {
    ($($method:ident($($kind:ty)?)),*) => {
        $(fn $method<E>(self $(, _: $kind)?) -> Result<Self, E> { Ok(self) })*
    };
}

impl<'de> Visitor<'de> for UniqueKeys {
    type Value = Self;

    accept!(
        visit_unit(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("JSON")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Self, A::Error> {
        let mut keys = BTreeSet::new();
        while let Some((key, Self)) = members.next_entry::<String, Self>()? {
            if !keys.insert(key) {
                return Err(A::Error::custom("duplicate key"));
            }
        }
        Ok(self)
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 400, ..Default::default() })]

    #[test]
    fn a_document_is_one_line_of_json_with_no_duplicate_key(
        layout in select(LAYOUTS),
        is_stream: bool,
        each in vec((headers(), prop_oneof![text().prop_map(String::into_bytes), vec(any::<u8>(), 0..40)]), 1..5),
        constant in headers(),
    ) {
        let mut rows = Rows::default();
        each.iter().for_each(|(headers, body)| rows.push(headers.iter(), body));
        let mut events = rows.finish().remove(0);
        constant.iter().for_each(|(name, value)| events.set_constant(&(*name).into(), value, Existing::Keep));
        let keys = format!("{STOCK}{layout}\ndataStream = {is_stream}\nindexName = i%{{host}}\nidHeader = type");
        let text = render_text(&keys, &events);
        prop_assert_eq!(text.split_terminator(['\n', '\r']).count(), each.len());
        for line in text.lines() {
            prop_assert!(serde_json::from_str::<UniqueKeys>(line).is_ok(), "{line}");
        }
    }

    #[test]
    fn a_constant_header_reads_like_any_other(layout in select(LAYOUTS), headers in headers(), body in text()) {
        let mut rows = Rows::default();
        rows.push(headers.iter(), body.as_bytes());
        let mut constant = Events::from_bodies([body]);
        headers.iter().for_each(|(name, value)| constant.set_constant(&(*name).into(), value, Existing::Keep));
        let keys = format!("{STOCK}{layout}\nindexName = i%{{host}}\nindexNameBuilder = simple");
        prop_assert_eq!(render_text(&keys, &constant), render_text(&keys, &rows.finish()[0]));
    }

    #[test]
    fn a_body_is_embedded_exactly_when_another_parser_takes_it(bodies in vec(text(), 1..20)) {
        for (line, body) in render(STOCK, &Events::from_bodies(&bodies)).iter().zip(&bodies) {
            let parsed = serde_json::from_str::<UniqueKeys>(body).and_then(|_| serde_json::from_str::<Value>(body));
            let expected = parsed.ok().filter(Value::is_object).unwrap_or_else(|| body.as_str().into());
            prop_assert_eq!(&line["_source"]["@message"], &expected);
        }
    }
}
