//! Syslog messages. Flume has two parsers, which differ in their headers and in what they accept.

mod clock;
mod custom;
mod frames;
mod keep;
mod multiport;
mod standard;

use millrace_core::event::{Events, Rows};
use millrace_java::{Charset, Malformed, Zone};

use self::clock::Clock;
use self::custom::CustomParser;
pub use self::custom::{CustomFormat, Rewrite};
pub use self::frames::Frames;
pub use self::keep::KeepFields;

const STATUS: &str = "flume.syslog.status";
/// Those of a message, and those that name its sender.
const MOST_HEADERS: usize = 10;

#[derive(Clone)]
pub enum Dialect {
    /// For `syslogtcp` and `syslogudp`. A time without a zone is in `zone`.
    Standard {
        zone: Zone,
        custom: Option<CustomFormat>,
    },
    Multiport,
}

/// The parts of a message that has been understood.
#[derive(Default)]
struct Fields<'a> {
    priority: Option<&'a str>,
    version: Option<&'a str>,
    stamp: Option<&'a str>,
    millis: Option<i64>,
    host: Option<&'a str>,
    body: &'a [u8],
}

struct Message<'a> {
    /// Facility and severity in one number.
    code: Option<u32>,
    fields: Option<Fields<'a>>,
    is_invalid: bool,
}

/// Gathers messages into batches. One serves all the connections of a source.
pub struct Decoder {
    is_multiport: bool,
    custom: Option<CustomParser>,
    keep: KeepFields,
    clock: Clock,
    charset: Charset,
    rows: Rows,
    finished: Vec<Events>,
    joined: Vec<u8>,
    invalid: usize,
}

/// What a decoder has made since it was last asked.
pub struct Decoded {
    pub batches: Vec<Events>,
    /// How many of the events are not syslog.
    pub invalid: usize,
}

impl Decoder {
    pub fn new(dialect: &Dialect, keep: KeepFields) -> Self {
        let (zone, custom) = match dialect {
            Dialect::Standard { zone, custom } => (zone.clone(), custom.clone()),
            Dialect::Multiport => (Zone::utc(), None),
        };
        Self {
            is_multiport: matches!(dialect, Dialect::Multiport),
            custom: custom.map(CustomParser::new),
            keep,
            clock: Clock::new(zone),
            charset: Charset::UTF_8,
            rows: Rows::default(),
            finished: Vec::new(),
            joined: Vec::new(),
            invalid: 0,
        }
    }

    /// The time decides the year of a date that has none.
    pub fn begin(&mut self, now_millis: i64, charset: Charset) {
        self.clock.set(now_millis);
        self.charset = charset;
    }

    /// Every message makes one event. `sender` is at most three more headers.
    pub fn push(&mut self, raw: &[u8], is_cut: bool, sender: &[(&str, &str)]) {
        if self.charset == Charset::UTF_8 {
            return self.push_text(raw, is_cut, sender);
        }
        let mut text = String::new();
        if self.charset.decode(raw, Malformed::Fail, &mut text).is_ok() {
            return self.push_text(text.as_bytes(), is_cut, sender);
        }
        // In a batch of its own, because its bytes must not be encoded with the others.
        self.finish_rows(self.charset);
        self.add(raw, &Message { code: None, fields: None, is_invalid: true }, is_cut, sender);
        self.finish_rows(Charset::UTF_8);
    }

    pub fn finish(&mut self) -> Decoded {
        self.finish_rows(self.charset);
        self.joined = Vec::new();
        let (batches, invalid) =
            (std::mem::take(&mut self.finished), std::mem::take(&mut self.invalid));
        Decoded { batches, invalid }
    }

    fn push_text(&mut self, line: &[u8], is_cut: bool, sender: &[(&str, &str)]) {
        let message = if self.is_multiport {
            multiport::parse(line, &mut self.clock)
        } else {
            standard::parse(line, self.custom.as_mut(), &mut self.clock)
        };
        self.add(line, &message, is_cut, sender);
    }

    fn add(&mut self, line: &[u8], message: &Message<'_>, is_cut: bool, sender: &[(&str, &str)]) {
        let [mut facility, mut severity, mut millis] = [itoa::Buffer::new(); 3];
        let (mut headers, mut count) = ([("", ""); MOST_HEADERS], 0);
        let mut set = |name, value| {
            if let (Some(value), Some(slot)) = (value, headers.get_mut(count)) {
                *slot = (name, value);
                count += 1;
            }
        };
        // Headers that most events have come first, where `Rows` finds them fastest.
        sender.iter().for_each(|(name, value)| set(*name, Some(*value)));
        set("Facility", message.code.map(|code| facility.format(code / 8)));
        set("Severity", message.code.map(|code| severity.format(code % 8)));
        let mut body = line;
        if let Some(fields) = &message.fields {
            let (priority, version) =
                if self.is_multiport { ("Priority", "Version") } else { ("priority", "version") };
            set(priority, fields.priority.filter(|text| !text.is_empty()));
            set("host", fields.host.filter(|text| self.is_multiport || !text.is_empty()));
            set("timestamp", fields.millis.map(|number| millis.format(number)));
            set(version, fields.version.filter(|text| !text.is_empty()));
            if !(self.is_multiport && fields.body.is_empty()) {
                body = self.keep.body(fields, &mut self.joined).unwrap_or(line);
            }
        }
        set(
            STATUS,
            if message.is_invalid { Some("Invalid") } else { is_cut.then_some("Incomplete") },
        );
        // A sender's header replaces one of the same name.
        let is_replaced = |(name, _): &(&str, &str)| sender.iter().any(|(other, _)| other == name);
        if headers[..count].iter().skip(sender.len()).any(is_replaced) {
            headers[..count].rotate_left(sender.len());
        }
        self.invalid += usize::from(message.is_invalid);
        self.rows.push(headers[..count].iter().copied(), body);
    }

    fn finish_rows(&mut self, charset: Charset) {
        for mut events in std::mem::take(&mut self.rows).finish() {
            events.encode_bodies(charset);
            self.finished.push(events);
        }
    }
}

/// The digits and the value of a leading `<165>`, and what follows it.
fn priority(line: &[u8], most_digits: usize) -> Option<(&str, u32, &[u8])> {
    let inside = line.strip_prefix(b"<")?;
    let length = inside.iter().take(most_digits).take_while(|byte| byte.is_ascii_digit()).count();
    let digits = str::from_utf8(&inside[..length]).ok()?;
    Some((digits, digits.parse().ok()?, inside[length..].strip_prefix(b">")?))
}

/// Java's `\s`.
fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}
