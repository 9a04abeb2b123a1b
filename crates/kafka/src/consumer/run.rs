//! Consecutive records of one partition, copied out of the library's buffers.

use std::ffi::CStr;
use std::ops::Range;
use std::rc::Rc;

use rdkafka::Message;
use rdkafka::message::BorrowedMessage;

use super::member::Holding;

/// A part of [`Run::bytes`]; `None` is a null.
pub type Field = Option<Range<usize>>;

pub struct Run {
    pub holding: Rc<Holding>,
    pub bytes: Vec<u8>,
    pub records: Vec<Record>,
    /// For each record in turn, one field for each header that is asked for.
    pub headers: Vec<Field>,
}

pub struct Record {
    pub offset: i64,
    /// -1 if it has none, as in Java.
    pub timestamp: i64,
    pub key: Field,
    pub value: Field,
}

impl Run {
    pub fn new(holding: Rc<Holding>) -> Self {
        Self { holding, bytes: Vec::new(), records: Vec::new(), headers: Vec::new() }
    }

    pub fn push<'a>(
        &mut self,
        message: &BorrowedMessage<'_>,
        names: impl Iterator<Item = &'a CStr>,
    ) {
        let record = Record {
            offset: message.offset(),
            timestamp: message.timestamp().to_millis().unwrap_or(-1),
            key: self.store(message.key()),
            value: self.store(message.payload()),
        };
        self.records.push(record);
        for name in names {
            let field = self.store(last_header(message, name));
            self.headers.push(field);
        }
    }

    pub fn field(&self, field: &Field) -> Option<&[u8]> {
        field.clone().map(|range| &self.bytes[range])
    }

    fn store(&mut self, bytes: Option<&[u8]>) -> Field {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(bytes?);
        Some(start..self.bytes.len())
    }
}

#[allow(unsafe_code, reason = "the safe accessors panic on a header whose name is not UTF-8")]
fn last_header<'a>(message: &'a BorrowedMessage<'_>, name: &CStr) -> Option<&'a [u8]> {
    use rdkafka::bindings::{rd_kafka_header_get_last, rd_kafka_message_headers};
    use rdkafka::types::RDKafkaRespErr::RD_KAFKA_RESP_ERR_NO_ERROR as FOUND;

    let (mut headers, mut value, mut length) = (std::ptr::null_mut(), std::ptr::null(), 0);
    // SAFETY: the message owns its headers and their values, and is borrowed for as long as the
    // result. Each pointer is used only after the call that sets it has succeeded.
    unsafe {
        let is_found = rd_kafka_message_headers(message.ptr(), &mut headers) == FOUND
            && rd_kafka_header_get_last(headers, name.as_ptr(), &mut value, &mut length) == FOUND
            && !value.is_null();
        is_found.then(|| std::slice::from_raw_parts(value.cast(), length))
    }
}
