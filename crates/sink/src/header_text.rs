//! Headers as Java prints a `HashMap`: `{a=1, b=2}`, in the order of its hash table.

use millrace_core::event::Events;
use millrace_java::hash_map_order;

pub(crate) struct HeaderText<'a> {
    events: &'a Events,
    /// The columns that the previous event had. The order is worked out again when they change.
    present: Vec<usize>,
    order: Vec<usize>,
}

impl<'a> HeaderText<'a> {
    pub fn new(events: &'a Events) -> Self {
        Self { events, present: Vec::new(), order: Vec::new() }
    }

    pub fn write(&mut self, row: usize, out: &mut Vec<u8>) {
        let columns = self.events.columns();
        let present =
            (0..columns.len()).filter(|index| columns[*index].values.at(row).is_present());
        if !present.clone().eq(self.present.iter().copied()) {
            self.present = present.collect();
            let names: Vec<&str> =
                self.present.iter().map(|index| &*columns[*index].name).collect();
            self.order = hash_map_order(&names);
        }
        out.push(b'{');
        for (place, index) in self.order.iter().enumerate() {
            let column = &columns[self.present[*index]];
            if place > 0 {
                out.extend_from_slice(b", ");
            }
            out.extend_from_slice(column.name.as_bytes());
            out.push(b'=');
            out.extend_from_slice(
                self.events.text(column.values.at(row)).unwrap_or_default().as_bytes(),
            );
        }
        out.push(b'}');
    }
}
