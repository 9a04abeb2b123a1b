//! Reads Thrift's values, in the compact or the binary protocol.

use super::{BINARY_MARK, COMPACT_MARK, COMPACT_VERSION, Message, Protocol, Type};
use crate::wire::{Decoded, Input, Malformed};

const DEEPEST_NESTING: usize = 64;
const NOT_THRIFT: Malformed =
    Malformed("it is in neither of Thrift's compact and binary protocols");

pub(super) struct Reader<'a> {
    pub protocol: Protocol,
    input: Input<'a>,
}

impl<'a> Reader<'a> {
    /// Reads the head of a message, whose first byte tells its protocol.
    pub fn open(payload: &'a [u8]) -> Decoded<(Self, Message<'a>)> {
        let binary = |rest| Self { protocol: Protocol::Binary, input: Input(rest) };
        match payload {
            [COMPACT_MARK, flags, rest @ ..] if flags & 0x1f == COMPACT_VERSION => {
                let mut reader = Self { protocol: Protocol::Compact, input: Input(rest) };
                let (sequence, name) = (reader.input.varint()? as u32, reader.bytes()?);
                Ok((reader, Message { name, kind: flags >> 5, sequence }))
            }
            [_, _, _, kind, rest @ ..] if payload.starts_with(&BINARY_MARK) => {
                let mut reader = binary(rest);
                let (name, sequence) = (reader.bytes()?, reader.i32()? as u32);
                Ok((reader, Message { name, kind: *kind, sequence }))
            }
            // The binary protocol's old form has no mark, and starts with the name's length.
            [0, ..] => {
                let mut reader = binary(payload);
                let name = reader.bytes().map_err(|_| NOT_THRIFT)?;
                let (kind, sequence) = (reader.input.byte()?, reader.i32()? as u32);
                Ok((reader, Message { name, kind, sequence }))
            }
            _ => Err(NOT_THRIFT),
        }
    }

    /// Reads a struct. `field` returns false for a field that it does not want, which is skipped.
    #[inline]
    pub fn fields(
        &mut self,
        mut field: impl FnMut(&mut Self, i16, Type) -> Decoded<bool>,
    ) -> Decoded<()> {
        let mut id = 0;
        while let Some(kind) = self.next_field(&mut id)? {
            if !field(self, id, kind)? {
                self.skip_field(kind, DEEPEST_NESTING)?;
            }
        }
        Ok(())
    }

    #[inline]
    pub fn i32(&mut self) -> Decoded<i32> {
        match self.protocol {
            Protocol::Compact => Ok(self.input.zigzag()? as i32),
            Protocol::Binary => Ok(i32::from_be_bytes(self.input.array()?)),
        }
    }

    #[inline]
    pub fn bytes(&mut self) -> Decoded<&'a [u8]> {
        let length = self.size()?;
        self.input.take(length)
    }

    /// The number of items, and their type unless there are none.
    pub fn list(&mut self) -> Decoded<Option<(usize, Type)>> {
        let head = self.input.byte()?;
        let (count, item) = match self.protocol {
            Protocol::Compact if head >> 4 < 15 => (usize::from(head >> 4), head & 15),
            Protocol::Compact => (self.size()?, head & 15),
            Protocol::Binary => (self.size()?, head),
        };
        Ok(if count == 0 { None } else { Some((count, self.kind(item)?)) })
    }

    /// The number of entries, and the types of their keys and values unless there are none.
    #[inline]
    pub fn map(&mut self) -> Decoded<Option<(usize, [Type; 2])>> {
        let ([key, value], count) = match self.protocol {
            Protocol::Binary => (self.input.array()?, self.size()?),
            Protocol::Compact => match self.size()? {
                0 => return Ok(None),
                count => (self.input.byte().map(|both| [both >> 4, both & 15])?, count),
            },
        };
        Ok(if count == 0 { None } else { Some((count, [self.kind(key)?, self.kind(value)?])) })
    }

    #[inline]
    fn size(&mut self) -> Decoded<usize> {
        match self.protocol {
            Protocol::Compact => self.input.varint().and_then(|size| self.input.bounded(size)),
            Protocol::Binary => self.i32().and_then(|size| self.input.bounded(size)),
        }
    }

    #[inline]
    fn kind(&self, number: u8) -> Decoded<Type> {
        Type::of_number(number, self.protocol).ok_or(Malformed("it names a type that Thrift lacks"))
    }

    /// The compact protocol gives an id as a step from the one before.
    #[inline]
    fn next_field(&mut self, id: &mut i16) -> Decoded<Option<Type>> {
        let head = self.input.byte()?;
        let number;
        (*id, number) = match self.protocol {
            _ if head == 0 => return Ok(None),
            Protocol::Binary => (i16::from_be_bytes(self.input.array()?), head),
            Protocol::Compact if head < 16 => (self.input.zigzag()? as i16, head),
            Protocol::Compact => (id.wrapping_add((head >> 4).into()), head & 15),
        };
        self.kind(number).map(Some)
    }

    fn skip_field(&mut self, kind: Type, depth: usize) -> Decoded<()> {
        let is_in_the_head = kind == Type::Bool && self.protocol == Protocol::Compact;
        if is_in_the_head { Ok(()) } else { self.skip(kind, depth) }
    }

    /// Every value takes at least a byte, so the time that this takes is bounded by the input.
    fn skip(&mut self, kind: Type, depth: usize) -> Decoded<()> {
        let depth = depth.checked_sub(1).ok_or(Malformed("it is nested more than 64 deep"))?;
        match kind {
            Type::I16 | Type::I32 | Type::I64 if self.protocol == Protocol::Compact => {
                self.input.varint().map(drop)
            }
            Type::Bool | Type::Byte => self.input.take(1).map(drop),
            Type::I16 => self.input.take(2).map(drop),
            Type::I32 => self.input.take(4).map(drop),
            Type::I64 | Type::Double => self.input.take(8).map(drop),
            Type::Uuid => self.input.take(16).map(drop),
            Type::Bytes => self.bytes().map(drop),
            Type::Struct => {
                while let Some(kind) = self.next_field(&mut 0)? {
                    self.skip_field(kind, depth)?;
                }
                Ok(())
            }
            Type::List | Type::Set => {
                let Some((count, item)) = self.list()? else { return Ok(()) };
                (0..count).try_for_each(|_| self.skip(item, depth))
            }
            Type::Map => {
                let Some((count, entry)) = self.map()? else { return Ok(()) };
                (0..count * 2).try_for_each(|place| self.skip(entry[place % 2], depth))
            }
        }
    }
}
