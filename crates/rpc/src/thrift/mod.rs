//! Thrift: Flume's `ThriftSourceProtocol` on the framed transport.

mod client;
mod reader;
mod server;
mod writer;

pub use client::Client;
pub use server::Server;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Compact,
    Binary,
}

/// The kinds of message.
const CALL: u8 = 1;
const REPLY: u8 = 2;
const EXCEPTION: u8 = 3;

/// How a message starts.
const COMPACT_MARK: u8 = 0x82;
const COMPACT_VERSION: u8 = 1;
const BINARY_MARK: [u8; 2] = [0x80, 0x01];

/// The field ids of `ThriftFlumeEvent`.
const HEADERS: i16 = 1;
const BODY: i16 = 2;

#[derive(Clone, Copy)]
struct Message<'a> {
    name: &'a [u8],
    kind: u8,
    sequence: u32,
}

/// Each has the binary protocol's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Type {
    Bool = 2,
    Byte = 3,
    Double = 4,
    I16 = 6,
    I32 = 8,
    I64 = 10,
    Bytes = 11,
    Struct = 12,
    Map = 13,
    Set = 14,
    List = 15,
    Uuid = 16,
}

impl Type {
    /// By the compact protocol's numbers, from 1. It has one for true and one for false.
    const COMPACT: [Self; 13] = [
        Self::Bool,
        Self::Bool,
        Self::Byte,
        Self::I16,
        Self::I32,
        Self::I64,
        Self::Double,
        Self::Bytes,
        Self::List,
        Self::Set,
        Self::Map,
        Self::Struct,
        Self::Uuid,
    ];

    #[inline]
    fn number(self, protocol: Protocol) -> u8 {
        match protocol {
            Protocol::Binary => self as u8,
            Protocol::Compact => {
                Self::COMPACT.iter().take_while(|other| **other != self).count() as u8 + 1
            }
        }
    }

    #[inline]
    fn of_number(number: u8, protocol: Protocol) -> Option<Self> {
        match protocol {
            Protocol::Binary => Self::COMPACT.into_iter().find(|known| *known as u8 == number),
            Protocol::Compact => Self::COMPACT.get(usize::from(number).checked_sub(1)?).copied(),
        }
    }
}
