//! Sinks from a few lines of conf, for tests.

use millrace_config::{Diagnostic, Environment, Properties, Reader};
use millrace_core::sink::SinkPlan;

use crate::SINKS;

/// Each line of `keys` is a key of the sink, unless it starts with the agent's name, `a1`.
pub fn configure(keys: &str) -> (Option<Box<dyn SinkPlan>>, Vec<Diagnostic>) {
    let full = |line: &str| {
        format!("{}{line}\n", if line.starts_with("a1.") { "" } else { "a1.sinks.k1." })
    };
    let conf: String =
        keys.lines().map(str::trim).filter(|line| !line.is_empty()).map(full).collect();
    let mut environment = Environment::default();
    environment.properties.insert("user.timezone".to_owned(), "GMT+8".to_owned());
    let properties = Properties::parse(&[("test.conf", conf)], &environment).unwrap();
    let reader = Reader::new(&properties, &environment);
    let sink = reader.section("a1.sinks.k1");
    let plan = sink.key("type", "").required().configure(SINKS, &sink);
    (plan, reader.finish("a1"))
}

pub fn plan(keys: &str) -> Box<dyn SinkPlan> {
    let (plan, diagnostics) = configure(keys);
    assert!(!diagnostics.iter().any(Diagnostic::is_error), "{diagnostics:#?}");
    plan.unwrap()
}
