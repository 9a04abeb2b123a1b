//! Writes the Thrift values that Flume's service uses. Compact numbers are as in Avro.

use bytes::BufMut;
use millrace_avro::binary::{put_long, put_varint};

use super::{BINARY_MARK, COMPACT_MARK, COMPACT_VERSION, Message, Protocol, Type};

pub(super) struct Writer<'a> {
    pub protocol: Protocol,
    pub out: &'a mut Vec<u8>,
}

impl Writer<'_> {
    pub fn message(&mut self, message: Message<'_>) {
        match self.protocol {
            Protocol::Compact => {
                self.out.extend([COMPACT_MARK, message.kind << 5 | COMPACT_VERSION]);
                put_varint(self.out, message.sequence.into());
                self.bytes(message.name);
            }
            Protocol::Binary => {
                self.out.extend(BINARY_MARK);
                self.out.extend([0, message.kind]);
                self.bytes(message.name);
                self.out.put_u32(message.sequence);
            }
        }
    }

    /// Starts a field. Its id must be 0, or one more than the last of its struct.
    #[inline]
    pub fn field(&mut self, id: i16, kind: Type) {
        let number = kind.number(self.protocol);
        match self.protocol {
            Protocol::Compact if id == 0 => self.out.extend([number, 0]),
            Protocol::Compact => self.out.push(1 << 4 | number),
            Protocol::Binary => {
                self.out.push(number);
                self.out.put_i16(id);
            }
        }
    }

    #[inline]
    pub fn end_struct(&mut self) {
        self.out.push(0);
    }

    pub fn i32(&mut self, value: i32) {
        match self.protocol {
            Protocol::Compact => put_long(self.out, value.into()),
            Protocol::Binary => self.out.put_i32(value),
        }
    }

    #[inline]
    pub fn bytes(&mut self, bytes: &[u8]) {
        self.size(bytes.len());
        self.out.extend_from_slice(bytes);
    }

    pub fn list_of_structs(&mut self, count: usize) {
        let item = Type::Struct.number(self.protocol);
        match self.protocol {
            Protocol::Compact if count < 15 => return self.out.push((count as u8) << 4 | item),
            Protocol::Compact => self.out.push(15 << 4 | item),
            Protocol::Binary => self.out.push(item),
        }
        self.size(count);
    }

    #[inline]
    pub fn map_of_strings(&mut self, count: usize) {
        let string = Type::Bytes.number(self.protocol);
        if self.protocol == Protocol::Binary {
            self.out.extend([string, string]);
        }
        self.size(count);
        if self.protocol == Protocol::Compact && count > 0 {
            self.out.push(string << 4 | string);
        }
    }

    #[inline]
    fn size(&mut self, size: usize) {
        match self.protocol {
            Protocol::Compact => put_varint(self.out, size as u64),
            Protocol::Binary => self.out.put_u32(size as u32),
        }
    }
}
