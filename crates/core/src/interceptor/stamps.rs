//! The interceptors that add one header without looking at the event.

use std::sync::{Arc, OnceLock};

use millrace_config::{Component, Section};
use uuid::Uuid;

use super::InterceptorPlan;
use crate::event::{Existing, Values};

pub static TIMESTAMP: Component<InterceptorPlan> = Component {
    aliases: &["timestamp"],
    classes: &["org.apache.flume.interceptor.TimestampInterceptor$Builder"],
    summary: "Adds the current time, in milliseconds.",
    configure: |section| {
        let (name, existing) = header(section, "headerName", "timestamp", false);
        Some(Box::new(move || {
            let name = Arc::clone(&name);
            Box::new(move |events, _| {
                events.set_constant(
                    &name,
                    itoa::Buffer::new().format(crate::now_millis()),
                    existing,
                )
            })
        }))
    },
};

pub static HOST: Component<InterceptorPlan> = Component {
    aliases: &["host"],
    classes: &["org.apache.flume.interceptor.HostInterceptor$Builder"],
    summary: "Adds this machine's address or name.",
    configure: |section| {
        let (name, existing) = header(section, "hostHeader", "host", false);
        let use_address =
            section.key("useIP", "Use the IP address, not the canonical name.").flag(true);
        let look_up = if use_address {
            millrace_java::host_address
        } else {
            millrace_java::canonical_host_name
        };
        // A second thread must give the same answer as the first.
        let found = OnceLock::new();
        Some(Box::new(move || {
            let host = found.get_or_init(look_up).clone();
            if host.is_none() {
                tracing::warn!(
                    "this machine's name does not resolve, so the `{name}` header is left out, as in Flume"
                );
            }
            let name = Arc::clone(&name);
            Box::new(move |events, _| {
                host.iter().for_each(|host| events.set_constant(&name, host, existing))
            })
        }))
    },
};

pub static STATIC: Component<InterceptorPlan> = Component {
    aliases: &["static"],
    classes: &["org.apache.flume.interceptor.StaticInterceptor$Builder"],
    summary: "Adds a fixed header.",
    configure: |section| {
        let (name, existing) = header(section, "key", "key", true);
        let value = section.key("value", "The header's value.").text_or("value");
        Some(Box::new(move || {
            let (name, value) = (Arc::clone(&name), value.clone());
            Box::new(move |events, _| events.set_constant(&name, &value, existing))
        }))
    },
};

pub static UUID: Component<InterceptorPlan> = Component {
    aliases: &[],
    classes: &["org.apache.flume.sink.solr.morphline.UUIDInterceptor$Builder"],
    summary: "Adds a random UUID.",
    configure: |section| {
        let (name, existing) = header(section, "headerName", "id", true);
        let prefix = section.key("prefix", "Text to put before each UUID.").text_or("");
        Some(Box::new(move || {
            let (name, mut text, prefix_length) = (Arc::clone(&name), prefix.clone(), prefix.len());
            Box::new(move |events, _| {
                let spans = (0..events.len()).map(|_| {
                    text.truncate(prefix_length);
                    text.push_str(
                        Uuid::new_v4().hyphenated().encode_lower(&mut Uuid::encode_buffer()),
                    );
                    events.store(&text)
                });
                let values = Values::Each(spans.collect());
                events.set_values(&name, values, existing);
            })
        }))
    },
};

fn header(section: &Section<'_>, key: &str, default: &str, preserve: bool) -> (Arc<str>, Existing) {
    let name = section.key(key, "The header's name.").text_or(default);
    let preserve =
        section.key("preserveExisting", "Keep a value that the event already has.").flag(preserve);
    (name.into(), if preserve { Existing::Keep } else { Existing::Replace })
}
