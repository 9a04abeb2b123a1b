//! `regex_extractor`. An extracted header is a span of the body, not a copy.

use std::sync::Arc;

use millrace_config::{Component, Section};
use millrace_java::{JodaParser, Matcher, Zone};

use super::{Findings, InterceptorPlan};
use crate::event::{Events, Existing, Span, Values};

pub static REGEX_EXTRACTOR: Component<InterceptorPlan> = Component {
    aliases: &["regex_extractor"],
    classes: &["org.apache.flume.interceptor.RegexExtractorInterceptor$Builder"],
    summary: "Copies the groups of a regex into headers. Each name in `serializers` takes the keys \
              `serializers.NAME.name` (the header) and `serializers.NAME.type`.",
    configure,
};

pub static SERIALIZERS: &[&Component<Conversion>] = &[
    &Component {
        aliases: &["default"],
        classes: &["org.apache.flume.interceptor.RegexExtractorInterceptorPassThroughSerializer"],
        summary: "Uses the group as it is.",
        configure: |_| Some(Conversion::None),
    },
    &Component {
        aliases: &[],
        classes: &["org.apache.flume.interceptor.RegexExtractorInterceptorMillisSerializer"],
        summary: "Turns a date into milliseconds. A date that does not parse is left out, and counted.",
        configure: |section| {
            let key = section.key("pattern", "The date's Joda pattern.").required();
            let parser = key.parsed("date pattern", "", JodaParser::parse)?;
            key.differs("a date that does not parse leaves its header out, where Flume's source would fail for ever");
            Some(Conversion::Millis(parser, section.environment().zone()))
        },
    },
];

#[derive(Clone)]
pub enum Conversion {
    None,
    Millis(JodaParser, Zone),
}

type Target = (Arc<str>, Conversion);

fn configure(section: &Section<'_>) -> Option<InterceptorPlan> {
    let regex_key = section.key("regex", "Searched for in each body.").required();
    let regex = regex_key.regex("");
    let names = section.key("serializers", "One name for each group, in order.").required().list();
    let targets: Vec<_> =
        names.iter().map(|name| read_target(&section.sub("serializers").sub(name))).collect();
    let mut targets: Vec<Target> = targets.into_iter().collect::<Option<_>>()?;
    let regex = regex?;
    if targets.len() > regex.group_count() {
        let message = format!(
            "the regex has {} group(s) for {} serializers",
            regex.group_count(),
            targets.len()
        );
        regex_key.warn(message, "add a group for each serializer; the others set no header");
        targets.truncate(regex.group_count());
    }
    Some(Box::new(move || {
        let (mut matcher, targets) = (regex.matcher(), targets.clone());
        Box::new(move |events, findings| extract(&mut matcher, &targets, events, findings))
    }))
}

fn read_target(section: &Section<'_>) -> Option<Target> {
    let header = section.key("name", "The header to set.").required().text();
    let conversion =
        section.key("type", "How the group becomes a header.").configure(SERIALIZERS, section);
    Some((header?.into(), conversion?))
}

fn extract(
    matcher: &mut Matcher,
    targets: &[Target],
    events: &mut Events,
    findings: &mut Findings,
) {
    let mut columns = vec![vec![Span::ABSENT; events.len()]; targets.len()];
    for row in 0..events.len() {
        let body = events.body_span(row).unwrap_or_else(|| {
            let decoded = events.body_text(row).into_owned();
            events.store(&decoded)
        });
        match matcher.find(events.text(body).unwrap_or_default()) {
            Ok(true) => {}
            Ok(false) => continue,
            Err(error) => {
                findings.rejected.push((row, error.to_string()));
                continue;
            }
        }
        for (index, ((name, conversion), column)) in targets.iter().zip(&mut columns).enumerate() {
            let group = matcher.group(index + 1).map(|range| body.part(range));
            match group.and_then(|group| convert(conversion, group, events)) {
                Some(span) => column[row] = span,
                None => {
                    findings.dropped_headers += 1;
                    let cause = if group.is_some() {
                        "its date does not fit the pattern"
                    } else {
                        "its group took no part in the match"
                    };
                    findings.warning.get_or_insert_with(|| {
                        format!("the header `{name}` is left out of an event: {cause}")
                    });
                }
            }
        }
    }
    for ((name, _), column) in targets.iter().zip(columns) {
        events.set_values(name, Values::Each(column), Existing::Replace);
    }
}

#[inline]
fn convert(conversion: &Conversion, group: Span, events: &mut Events) -> Option<Span> {
    match conversion {
        Conversion::None => Some(group),
        Conversion::Millis(parser, zone) => {
            let millis = parser.millis(events.text(group)?, zone)?;
            Some(events.store(itoa::Buffer::new().format(millis)))
        }
    }
}
