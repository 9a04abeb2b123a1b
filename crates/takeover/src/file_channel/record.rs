//! The content of one record in a log: a header, a message of the header's kind, an empty footer.

use super::{Event, proto};

const PUT: i32 = 1;
const TAKE: i32 = 2;
const ROLLBACK: i32 = 3;
const COMMIT: i32 = 4;

/// Every record's content starts so: the header's length, then the tag of its first field.
pub const SIGNATURE: [u8; 2] = [23, 0x0d];

/// Where an event's put record starts. Within a transaction, pointers sort in the order of the puts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pointer {
    pub log: u32,
    pub offset: u32,
}

impl From<u64> for Pointer {
    fn from(packed: u64) -> Self {
        Self { log: (packed >> 32) as u32, offset: packed as u32 }
    }
}

#[derive(Debug)]
pub struct Record {
    pub transaction: i64,
    /// From one counter for all logs and checkpoints, which Flume starts at the time of day.
    pub write_order: i64,
    pub action: Action,
}

#[derive(Debug)]
pub enum Action {
    Put(Event),
    Take(Pointer),
    CommitPuts,
    CommitTakes,
    Rollback,
}

impl Record {
    /// `None` unless `content` is exactly one well-formed record, with a body that checks out.
    pub fn decode(mut content: &[u8]) -> Option<Self> {
        let input = &mut content;
        let header: proto::RecordHeader = proto::next(input)?;
        let action = match header.kind? {
            PUT => Action::Put(event(proto::next(input)?)?),
            TAKE => {
                let proto::Take { log, offset } = proto::next(input)?;
                let (log, offset) = log.zip(offset)?;
                Action::Take(Pointer { log, offset })
            }
            ROLLBACK => proto::next(input).map(|()| Action::Rollback)?,
            COMMIT => match proto::next::<proto::Commit>(input)?.kind? {
                PUT => Action::CommitPuts,
                TAKE => Action::CommitTakes,
                _ => return None,
            },
            _ => return None,
        };
        (content == [0]).then_some(Self {
            transaction: header.transaction?,
            write_order: header.write_order?,
            action,
        })
    }
}

fn event(put: proto::Put) -> Option<Event> {
    let proto::Event { headers, body } = put.event?;
    let body = body?;
    if (put.checksum).is_some_and(|stored| stored != u64::from(crc32fast::hash(&body))) {
        return None;
    }
    let headers = headers.into_iter();
    let headers = headers.map(|header| (text(header.name), text(header.value)));
    Some(Event { headers: headers.collect(), body })
}

fn text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes)
        .unwrap_or_else(|invalid| String::from_utf8_lossy(invalid.as_bytes()).into_owned())
}
