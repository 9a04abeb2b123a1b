//! Headers: one column for each name.

use std::sync::Arc;

use super::{Events, Span};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Column {
    pub name: Arc<str>,
    pub values: Values,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Values {
    /// Every event has this value.
    Constant(Span),
    /// One span for each event, which may be absent.
    Each(Vec<Span>),
}

impl Values {
    #[inline]
    pub fn at(&self, row: usize) -> Span {
        match self {
            Self::Constant(span) => *span,
            Self::Each(spans) => spans[row],
        }
    }
}

/// What becomes of a value that an event already has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Existing {
    Keep,
    Replace,
}

impl Events {
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// Look a name up once for a batch, then use [`Values::at`] and [`Events::text`].
    pub fn column(&self, name: &str) -> Option<&Values> {
        self.columns.iter().find(|column| &*column.name == name).map(|column| &column.values)
    }

    pub fn header(&self, row: usize, name: &str) -> Option<&str> {
        self.text(self.column(name)?.at(row))
    }

    /// The names and values that one event has.
    pub fn headers(&self, row: usize) -> impl Iterator<Item = (&str, &str)> {
        self.columns
            .iter()
            .filter_map(move |column| Some((&*column.name, self.text(column.values.at(row))?)))
    }

    pub fn set_constant(&mut self, name: &Arc<str>, value: &str, existing: Existing) {
        let span = self.store(value);
        self.set_values(name, Values::Constant(span), existing);
    }

    /// An absent span leaves what its event already has.
    pub fn set_values(&mut self, name: &Arc<str>, values: Values, existing: Existing) {
        let rows = self.len();
        let Some(column) = self.columns.iter_mut().find(|column| column.name == *name) else {
            self.columns.push(Column { name: Arc::clone(name), values });
            return;
        };
        let (first, second) = match existing {
            Existing::Keep => (&column.values, &values),
            Existing::Replace => (&values, &column.values),
        };
        column.values = match first {
            Values::Constant(span) => Values::Constant(*span),
            Values::Each(spans) => Values::Each(
                (0..rows)
                    .map(|row| if spans[row].is_present() { spans[row] } else { second.at(row) })
                    .collect(),
            ),
        };
    }

    pub fn set_numbers(&mut self, name: &Arc<str>, numbers: &[u64]) {
        let mut digits = itoa::Buffer::new();
        let spans = numbers.iter().map(|number| self.store(digits.format(*number))).collect();
        self.set_values(name, Values::Each(spans), Existing::Replace);
    }

    pub fn remove_headers(&mut self, mut unwanted: impl FnMut(&str) -> bool) {
        self.columns.retain(|column| !unwanted(&column.name));
    }
}
