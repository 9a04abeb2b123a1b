//! Decides which documents belong together when several with one key have no equal.
//!
//! If every `host` differs and two lines have the same text, only their `offset` says which is
//! which. So documents pair first by the values that occur on both sides.

use std::collections::{HashMap, HashSet};
use std::io;

use serde_json::Value;

use crate::document::{Fields, hash};
use crate::matching::Copies;
use crate::store::{Entry, Store};

/// A document of A, one of B, and how many such pairs there are.
type Pair = (Entry, Entry, u64);

/// Takes pairs out of the two lists until one of them is empty.
pub fn pair([a, b]: [&mut Vec<Copies>; 2], stores: &[Store; 2]) -> io::Result<Vec<Pair>> {
    let mut pairs = Vec::new();
    if a.len() > 1 || b.len() > 1 {
        let values = [values_of(a, &stores[0])?, values_of(b, &stores[1])?];
        let mut alike: HashMap<u64, [Vec<Copies>; 2]> = HashMap::new();
        for (side, list) in [&mut *a, &mut *b].into_iter().enumerate() {
            let opposite: HashSet<&u64> = values[1 - side].iter().flatten().collect();
            for (copies, own) in list.drain(..).zip(&values[side]) {
                let shared: Vec<_> = own.iter().filter(|value| opposite.contains(value)).collect();
                alike.entry(hash(shared)).or_default()[side].push(copies);
            }
        }
        for [mut in_a, mut in_b] in alike.into_values() {
            pair_in_order(&mut in_a, &mut in_b, &mut pairs);
            a.append(&mut in_a);
            b.append(&mut in_b);
        }
        // A hash map has no fixed order, and the report must have one.
        a.sort_unstable_by_key(|copies| copies.first);
        b.sort_unstable_by_key(|copies| copies.first);
        pairs.sort_unstable();
    }
    pair_in_order(a, b, &mut pairs);
    Ok(pairs)
}

fn pair_in_order(a: &mut Vec<Copies>, b: &mut Vec<Copies>, pairs: &mut Vec<Pair>) {
    while let (Some(in_a), Some(in_b)) = (a.last_mut(), b.last_mut()) {
        let count = in_a.count.min(in_b.count);
        pairs.push((in_a.first, in_b.first, count));
        (in_a.count, in_b.count) = (in_a.count - count, in_b.count - count);
        a.pop_if(|copies| copies.count == 0);
        b.pop_if(|copies| copies.count == 0);
    }
}

/// For each document, a hash of each of its fields with its path.
fn values_of(list: &[Copies], store: &Store) -> io::Result<Vec<Vec<u64>>> {
    fn collect(parent: u64, fields: &Fields, values: &mut Vec<u64>) {
        for (name, value) in fields {
            match value {
                Value::Object(inner) => collect(hash((parent, name)), inner, values),
                _ => values.push(hash((parent, name, value))),
            }
        }
    }
    let values = |copies: &Copies| {
        let mut values = Vec::new();
        collect(0, &store.load(&copies.first)?.fields, &mut values);
        Ok(values)
    };
    list.iter().map(values).collect()
}
