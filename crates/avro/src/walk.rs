//! Finding the end of an encoded record.

use crate::binary::Input;
use crate::schema::{Id, Shape};
use crate::{Result, Schema, invalid};

const DEEPEST: usize = 1000;

impl Schema {
    /// The length of the record that `bytes` starts with.
    pub fn record_length(&self, bytes: &[u8]) -> Result<usize> {
        let mut input = Input(bytes);
        self.pass(self.root, &mut input, 0)?;
        Ok(bytes.len() - input.0.len())
    }

    fn pass(&self, id: Id, input: &mut Input<'_>, depth: usize) -> Result<()> {
        if depth > DEEPEST {
            return Err(invalid("a record is nested more than 1,000 deep"));
        }
        let inner = |id, input: &mut Input<'_>| self.pass(id, input, depth + 1);
        match &self.shapes[id] {
            Shape::Width(width) => input.take(*width).map(drop),
            Shape::Long => input.long().map(drop),
            Shape::Bytes => input.bytes().map(drop),
            Shape::Enum(symbols) => index(input, *symbols).map(drop),
            Shape::Array(items) => input.items(|input| inner(*items, input)),
            Shape::Map(values) => {
                input.items(|input| input.bytes().and_then(|_| inner(*values, input)))
            }
            Shape::Union(branches) => inner(branches[index(input, branches.len())?], input),
            Shape::Record(fields) => fields.iter().try_for_each(|field| inner(*field, input)),
        }
    }
}

fn index(input: &mut Input<'_>, choices: usize) -> Result<usize> {
    let index = input.size()?;
    if index < choices { Ok(index) } else { Err(invalid("an enum or a union has no such member")) }
}
