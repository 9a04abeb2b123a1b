//! `remove_header`.

use millrace_config::{Component, Section};

use super::InterceptorPlan;

pub static REMOVE_HEADER: Component<InterceptorPlan> = Component {
    aliases: &["remove_header"],
    classes: &["org.apache.flume.interceptor.RemoveHeaderInterceptor$Builder"],
    summary: "Removes headers by name.",
    configure,
};

fn configure(section: &Section<'_>) -> Option<InterceptorPlan> {
    let name = section.key("withName", "One header to remove.").text();
    let list_key = section.key("fromList", "Several headers to remove.");
    let list = list_key.text();
    let separator = section
        .key("fromListSeparator", "What separates the names in `fromList`.")
        .regex(r"\s*,\s*");
    let pattern =
        section.key("matching", "Remove each header whose whole name matches.").whole_regex("");
    let listed = list.map_or(Ok(Vec::new()), |list| {
        separator.map_or(Ok(Vec::new()), |separator| separator.split(list))
    });
    let listed = listed
        .map_err(|error| list_key.error(error.to_string(), "simplify `fromListSeparator`"))
        .ok()?;
    let names: Vec<String> = listed.into_iter().chain(name).map(str::to_owned).collect();
    Some(Box::new(move || {
        let (names, mut matcher) =
            (names.clone(), pattern.as_ref().map(millrace_java::Regex::matcher));
        Box::new(move |events, findings| {
            let mut unwanted = Vec::new();
            for column in events.columns() {
                let matched =
                    matcher.as_mut().map_or(Ok(false), |matcher| matcher.is_match(&column.name));
                match matched {
                    _ if names.iter().any(|name| **name == *column.name) => {
                        unwanted.push(column.name.clone())
                    }
                    Ok(true) => unwanted.push(column.name.clone()),
                    Ok(false) => {}
                    // The header may be one that must not be shipped.
                    Err(error) => findings.rejected.extend(
                        (0..events.len())
                            .filter(|row| column.values.at(*row).is_present())
                            .map(|row| (row, error.to_string())),
                    ),
                }
            }
            findings.rejected.sort_by_key(|(row, _)| *row);
            findings.rejected.dedup_by_key(|(row, _)| *row);
            unwanted.sort();
            events.remove_headers(|name| {
                unwanted.binary_search_by(|other| (**other).cmp(name)).is_ok()
            });
        })
    }))
}
