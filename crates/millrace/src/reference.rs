//! The reference page, made from the components' own declarations.

use millrace_config::{Component, Declaration};
use millrace_core::{interceptor, selector, sink, source};

use crate::{catalogue, filters};

const OPENING: &str = "# Components and keys

`millrace reference` prints this page from the declarations in the code. Short names match in any case, and class names
exactly. A key marked \"no effect\" is accepted because Flume reads it.
";

pub fn page() -> String {
    [
        OPENING.to_owned(),
        chapter("Sources", &catalogue::sources()),
        chapter("Deserializers of `spooldir`", source::DESERIALIZERS),
        chapter("Interceptors", interceptor::INTERCEPTORS),
        chapter("Serializers of `regex_extractor`", interceptor::EXTRACTOR_SERIALIZERS),
        chapter("Channel selectors", selector::SELECTORS),
        chapter("Channels", &catalogue::channels()),
        chapter("Sinks", &catalogue::sinks()),
        chapter("Sink processors", sink::PROCESSORS),
        chapter("Config filters", filters::FILTERS),
    ]
    .concat()
}

fn chapter<T>(title: &str, components: &[&Component<T>]) -> String {
    let entries =
        components.iter().map(|component| entry(component.name(), &component.declaration()));
    format!("\n## {title}\n{}", entries.collect::<String>())
}

fn entry(name: &str, declaration: &Declaration) -> String {
    let mut text = format!("\n### {name}\n\n{}\n", declaration.summary);
    let names =
        declaration.aliases.iter().chain(declaration.classes).filter(|other| **other != name);
    let names: Vec<String> = names.map(|name| format!("`{name}`")).collect();
    if !names.is_empty() {
        text += &format!("\nAlso called {}.\n", names.join(", "));
    }
    if !declaration.keys.is_empty() {
        text += "\n| Key | Type | Default | Meaning |\n|---|---|---|---|\n";
    }
    for key in &declaration.keys {
        let default = match key.default.as_deref() {
            None => "required".to_owned(),
            Some("") => String::new(),
            Some(default) => format!("`{default}`"),
        };
        let cells = [&format!("`{}`", key.name), &key.kind, &default, key.help];
        text += &format!("| {} |\n", cells.map(|cell| cell.replace('|', "\\|")).join(" | "));
    }
    text
}
