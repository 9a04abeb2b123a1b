//! `search_replace`.

use std::borrow::Cow;

use millrace_config::{Component, Section};
use millrace_java::{Charset, Malformed, Matcher, Replacement};

use super::{Findings, InterceptorPlan};
use crate::event::Events;

/// Replacements may add this much to one batch, which keeps it within what spans can address.
const MOST_GROWTH: usize = 256 << 20;

pub static SEARCH_REPLACE: Component<InterceptorPlan> = Component {
    aliases: &["search_replace"],
    classes: &["org.apache.flume.interceptor.SearchAndReplaceInterceptor$Builder"],
    summary: "Replaces every match of a regex in the body.",
    configure,
};

fn configure(section: &Section<'_>) -> Option<InterceptorPlan> {
    let regex = section.key("searchPattern", "What to replace.").required().regex("");
    let replacement_key =
        section.key("replaceString", "What to put in its place; `$1` is the first group.");
    let replacement = replacement_key.text_or("");
    let charset = section.key("charset", "The charset of the bodies.").charset();
    let regex = regex?;
    let replacement = Replacement::parse(&replacement, &regex)
        .map_err(|error| {
            let message = format!("`{}` is not valid: {error}", replacement_key.name());
            replacement_key.error(message, "write `\\\\$` for a plain dollar sign");
        })
        .ok()?;
    Some(Box::new(move || {
        let mut replacer =
            Replacer { matcher: regex.matcher(), replacement: replacement.clone(), charset };
        Box::new(move |events, findings| replacer.apply(events, findings))
    }))
}

struct Replacer {
    matcher: Matcher,
    replacement: Replacement,
    charset: Charset,
}

impl Replacer {
    fn apply(&mut self, events: &mut Events, findings: &mut Findings) {
        let (mut decoded, mut replaced, mut encoded) = (String::new(), String::new(), Vec::new());
        let mut growth = 0;
        for row in 0..events.len() {
            let body = if self.charset == Charset::UTF_8 {
                events.body_text(row)
            } else {
                decoded.clear();
                // Replacing cannot fail.
                let _ = self.charset.decode(events.body(row), Malformed::Replace, &mut decoded);
                Cow::Borrowed(decoded.as_str())
            };
            replaced.clear();
            match self.matcher.replace_all(&body, &self.replacement, &mut replaced) {
                Ok(false) => {}
                Ok(true) if growth + replaced.len() > MOST_GROWTH => {
                    findings.rejected.push((
                        row,
                        "its replacements would grow a batch by more than 256 MiB".to_owned(),
                    ));
                }
                Ok(true) => {
                    growth += replaced.len();
                    encoded.clear();
                    self.charset.encode(&replaced, &mut encoded);
                    events.set_body(row, &encoded);
                }
                Err(error) => findings.rejected.push((row, error.to_string())),
            }
        }
    }
}
