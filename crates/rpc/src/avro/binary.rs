//! Reads the primitives of Avro's binary encoding, within the bounds of a call.

use crate::wire::{Decoded, Input, Malformed};

#[inline]
pub(crate) fn bytes<'a>(input: &mut Input<'a>) -> Decoded<&'a [u8]> {
    let length = input.zigzag()?;
    input.take(input.bounded(length)?)
}

/// Calls `item` for each item of an array or entry of a map.
#[inline]
pub(crate) fn items<'a>(
    input: &mut Input<'a>,
    mut item: impl FnMut(&mut Input<'a>) -> Decoded<()>,
) -> Decoded<()> {
    loop {
        let count = input.zigzag()?;
        if count == 0 {
            return Ok(());
        }
        if count < 0 {
            let _size_in_bytes = input.zigzag()?;
        }
        for _ in 0..input.bounded(count.unsigned_abs())? {
            item(input)?;
        }
    }
}

/// A union of `null` and one other type, in that order.
pub(crate) fn optional<'a, T>(
    input: &mut Input<'a>,
    value: impl FnOnce(&mut Input<'a>) -> Decoded<T>,
) -> Decoded<Option<T>> {
    match input.zigzag()? {
        0 => Ok(None),
        1 => value(input).map(Some),
        _ => Err(Malformed("a union names a branch that it does not have")),
    }
}

/// The `map<bytes>` that plug-ins may add to a handshake, a call or a reply.
pub(crate) fn skip_metadata(input: &mut Input<'_>) -> Decoded<()> {
    items(input, |input| bytes(input).and_then(|_| bytes(input)).map(drop))
}
