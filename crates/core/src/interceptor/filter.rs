//! `regex_filter`.

use millrace_config::Component;

use super::InterceptorPlan;

pub static REGEX_FILTER: Component<InterceptorPlan> = Component {
    aliases: &["regex_filter"],
    classes: &["org.apache.flume.interceptor.RegexFilteringInterceptor$Builder"],
    summary: "Keeps or drops events by their bodies.",
    configure: |section| {
        let regex = section.key("regex", "Searched for in each body.").regex(".*");
        let exclude =
            section.key("excludeEvents", "Drop the events that match, not the others.").flag(false);
        let regex = regex?;
        Some(Box::new(move || {
            let mut matcher = regex.matcher();
            Box::new(move |events, findings| {
                for row in 0..events.len() {
                    match matcher.is_match(&events.body_text(row)) {
                        Ok(matched) if matched == exclude => findings.filtered.push(row),
                        Ok(_) => {}
                        Err(error) => findings.rejected.push((row, error.to_string())),
                    }
                }
            })
        }))
    },
};
