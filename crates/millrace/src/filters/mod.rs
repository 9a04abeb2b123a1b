//! Config filters, which put a value where a component's key says `${filter['name']}`.

mod external;

use std::collections::BTreeMap;

use millrace_config::{
    Component, Diagnostic, Environment, Location, Properties, Reader, Rewritten, Section, Severity,
};
use millrace_java::java_trim;

use crate::secrets;
use external::External;

const FILTERED: [&str; 4] = ["sources", "channels", "sinks", "sinkgroups"];

pub static FILTERS: &[&Component<Filter>] = &[&ENV, &external::EXTERNAL];

static ENV: Component<Filter> = Component {
    aliases: &["env"],
    classes: &["org.apache.flume.configfilter.EnvironmentVariableConfigFilter"],
    summary: "Gives the environment variable of that name.",
    configure: |_| Some(Filter::Env),
};

pub enum Filter {
    Env,
    External(External),
}

/// What becomes of a filter that needs a command.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Commands {
    Run,
    /// The value is taken to be good.
    Assume,
    Refuse,
}

#[derive(Default)]
pub struct Outcome {
    warnings: Vec<Diagnostic>,
    /// Some values are not known, so a plan can be judged but not used.
    pub has_assumed: bool,
}

/// Reads an agent's filters, and runs nothing. One that cannot be read has reported an error.
pub fn read(agent: &Section<'_>) -> Vec<(String, Option<Filter>)> {
    let read_one = |name: &str| {
        let section = agent.sub("configfilters").sub(name);
        if section.peek("type").is_none() {
            let message = format!("`{}` is dropped, as in Flume: it has no type", section.path());
            section.warn(message, format!("add `{}.type`", section.path()));
            section.discard();
            return None;
        }
        let key = section.key("type", "The kind of filter.").required();
        Some((name.to_owned(), key.configure(FILTERS, &section)))
    };
    let names = agent.key("configfilters", "The names of the agent's config filters.").list();
    names.into_iter().filter_map(read_one).collect()
}

pub fn apply(
    properties: &mut Properties,
    environment: &Environment,
    agent: &str,
    commands: Commands,
) -> Outcome {
    // Making the plan reads the filters again, and reports what is wrong with them.
    let filters = read(&Reader::new(properties, environment).section(agent));
    let mut outcome = Outcome::default();
    for (name, filter) in &filters {
        let mut answers = BTreeMap::new();
        let mut ask = |key: &str| {
            let answer = answers.entry(key.to_owned());
            answer
                .or_insert_with(|| answer_for(filter.as_ref(), key, environment, commands))
                .clone()
        };
        for kind in FILTERED {
            properties.rewrite_values(&format!("{agent}.{kind}."), |at, value| {
                outcome.fill_in(name, at, value, &mut ask)
            });
        }
    }
    outcome
}

#[derive(Clone)]
enum Answer {
    Value(String),
    /// With the reason and a fix.
    Nothing(String, &'static str),
    Assumed,
    Failed(String, &'static str),
}

fn answer_for(
    filter: Option<&Filter>,
    key: &str,
    environment: &Environment,
    commands: Commands,
) -> Answer {
    let found = match (filter, commands) {
        (Some(Filter::Env), _) => match environment.variable(key) {
            Some(value) => value.to_owned(),
            None => return Answer::Nothing(format!("the variable {key} is not set"), "export it"),
        },
        (None, _) | (_, Commands::Assume) => return Answer::Assumed,
        (_, Commands::Refuse) => {
            let cause = "its value comes from a command, and a shadow run starts none";
            return Answer::Failed(cause.to_owned(), "pass --run-commands");
        }
        (Some(Filter::External(external)), Commands::Run) => match external.ask(key) {
            Ok(value) => value,
            Err(cause) => {
                let fix = "run that command by hand, with the name as its last argument";
                return Answer::Failed(format!("the filter's command for `{key}` {cause}"), fix);
            }
        },
    };
    secrets::remember(java_trim(&found));
    Answer::Value(found)
}

impl Outcome {
    /// Adds the filters' warnings to those of the plan, and takes the filters' values out of all.
    pub fn add_to(&self, diagnostics: &mut Vec<Diagnostic>) {
        diagnostics.extend_from_slice(&self.warnings);
        diagnostics.sort_by(|a, b| a.location.cmp(&b.location));
        for Diagnostic { message, fix, class, .. } in diagnostics {
            for text in [Some(message), fix.as_mut(), class.as_mut()].into_iter().flatten() {
                *text = secrets::hide(&text);
            }
        }
    }

    fn fill_in(
        &mut self,
        filter: &str,
        at: &Location,
        value: &mut String,
        ask: &mut impl FnMut(&str) -> Answer,
    ) -> Rewritten {
        let opening = format!("${{{filter}[");
        let mut pieces = value.split(&opening);
        let (mut filled, mut result) =
            (pieces.next().unwrap_or_default().to_owned(), Rewritten::Known);
        let mut warn = |message: String, fix: &str| {
            self.warnings
                .push(Diagnostic::new(Severity::Warning, Some(at.clone()), message).with_fix(fix));
        };
        for piece in pieces {
            match key_and_rest(piece).map(|(key, rest)| (ask(key), rest)) {
                Some((Answer::Value(found), rest)) => {
                    filled.extend([&found, rest]);
                    continue;
                }
                Some((Answer::Failed(cause, fix), _)) => {
                    return Rewritten::Unusable { cause, fix: fix.to_owned() };
                }
                Some((Answer::Nothing(cause, fix), _)) => {
                    warn(
                        format!(
                            "filter `{filter}` has no value, so the lookup stays as written: {cause}"
                        ),
                        fix,
                    );
                }
                Some((Answer::Assumed, _)) => {
                    let message =
                        format!("this value is not checked, because filter `{filter}` was not run");
                    warn(
                        message,
                        "`millrace agent --dryrun` runs it; `--live` tries nothing of this agent",
                    );
                    (self.has_assumed, result) = (true, Rewritten::Unknown);
                }
                None => {}
            }
            filled.extend([&opening, piece]);
        }
        if filled != *value {
            *value = java_trim(&filled).to_owned();
        }
        result
    }
}

/// Reads `'name']}`, where the quotes may also be double or absent.
fn key_and_rest(text: &str) -> Option<(&str, &str)> {
    let (quoted, rest) = text.split_once("]}")?;
    let unquoted = |quote: char| quoted.strip_prefix(quote)?.strip_suffix(quote);
    let key = unquoted('\'').or(unquoted('"')).unwrap_or(quoted);
    let is_name = key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    (is_name && !key.is_empty()).then_some((key, rest))
}
