//! The declaration of a component: its names, and the function that reads its keys.

use crate::reader::nearest;
use crate::{DeclaredKey, Diagnostic, Environment, Key, Properties, Reader, Section};

pub struct Component<T> {
    /// Short names, matched in any case.
    pub aliases: &'static [&'static str],
    /// Java class names, matched exactly.
    pub classes: &'static [&'static str],
    pub summary: &'static str,
    /// Opens nothing. It asks for every key before it gives up, because asking is what declares a
    /// key, and it returns `None` only after reporting an error.
    pub configure: fn(&Section<'_>) -> Option<T>,
}

/// A component as the reference page shows it.
pub struct Declaration {
    pub aliases: &'static [&'static str],
    pub classes: &'static [&'static str],
    pub summary: &'static str,
    pub keys: Vec<DeclaredKey>,
}

impl<T> Component<T> {
    pub fn name(&self) -> &'static str {
        self.aliases.iter().chain(self.classes).next().copied().unwrap_or_default()
    }

    pub fn is_called(&self, name: &str) -> bool {
        self.classes.contains(&name)
            || self.aliases.iter().any(|alias| alias.eq_ignore_ascii_case(name))
    }

    pub fn declaration(&self) -> Declaration {
        let (properties, environment) = (Properties::default(), Environment::default());
        let reader = Reader::new(&properties, &environment);
        (self.configure)(&reader.section(""));
        Declaration {
            aliases: self.aliases,
            classes: self.classes,
            summary: self.summary,
            keys: reader.declared_keys(),
        }
    }
}

impl Key<'_> {
    /// The component that this key names. Unless the key is required, the first is the default.
    pub fn component<'c, T>(&self, known: &[&'c Component<T>]) -> Option<&'c Component<T>> {
        let names: Vec<&str> = known.iter().map(|component| component.name()).collect();
        let Some(written) = self.read(&names.join(" or "), names.first().unwrap_or(&"")) else {
            return known.first().copied().filter(|_| !self.is_required() && !self.is_set());
        };
        let aliases = &self.section().environment().aliases;
        let name = aliases.get(written).map_or(written, String::as_str);
        let found = known.iter().find(|component| component.is_called(name));
        if found.is_none() {
            let candidates = known
                .iter()
                .flat_map(|component| component.aliases.iter().chain(component.classes));
            self.refuse_class(written, nearest(name, candidates.copied()), &names);
        }
        found.copied()
    }

    /// Reads the component that this key names from the keys in `section`.
    pub fn configure<T>(&self, known: &[&Component<T>], section: &Section<'_>) -> Option<T> {
        let component = self.component(known);
        if component.is_none() {
            section.discard();
        }
        (component?.configure)(section)
    }

    fn refuse_class(&self, written: &str, nearest: Option<&str>, names: &[&str]) {
        let is_class = written.contains('.');
        let fix = match nearest {
            Some(nearest) if is_class => {
                format!("if it is a copy of `{nearest}`, pass `--alias '{written}={nearest}'`")
            }
            Some(nearest) => format!("did you mean `{nearest}`?"),
            None if is_class => format!(
                "Millrace runs no Java plug-ins. If this is a copy of one of {}, pass `--alias '{written}=TYPE'`",
                names.join(", ")
            ),
            None => format!("use one of {}", names.join(", ")),
        };
        let message = format!("`{}` names `{written}`, which Millrace does not have", self.name());
        let error = Diagnostic::error(self.location(), message).with_fix(fix);
        self.report(Diagnostic { class: Some(written.to_owned()), ..error });
    }
}
