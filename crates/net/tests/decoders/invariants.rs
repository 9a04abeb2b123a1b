//! What must hold for any input. The property tests and the fuzz targets both call these.

use millrace_core::event::{Event, Events};
use millrace_java::{Charset, JodaParser, Regex, Zone};
use millrace_net::decode::netcat;
use millrace_net::decode::request::{Handler, Request};
use millrace_net::decode::syslog::{CustomFormat, Decoder, Dialect, Frames, KeepFields};

/// 2016-04-20T06:33:00Z.
pub const NOW: i64 = 1_461_133_980_000;

pub fn rows(batches: &[Events]) -> Vec<Event> {
    let rows = batches.iter().flat_map(|events| (0..events.len()).map(|row| events.event(row)));
    rows.map(|mut event| {
        event.headers.sort();
        event
    })
    .collect()
}

fn pick<T: Clone>(choice: u8, options: &[T]) -> T {
    options[usize::from(choice) % options.len()].clone()
}

fn charset(choice: u8) -> Charset {
    let names = ["UTF-8", "UTF-8", "UTF-8", "ISO-8859-1", "GB18030", "UTF-16", "UTF-16LE"];
    Charset::for_name(pick(choice, &names)).unwrap()
}

/// The events, the number of lines that are not text, and whether a line was too long.
pub fn read_lines(
    input: &[u8],
    charset: Charset,
    limit: usize,
    step: usize,
) -> (Vec<Event>, usize, bool) {
    let mut decoder = netcat::Decoder::new(charset, limit);
    let (mut events, mut rejected, mut used) = (Vec::new(), 0, 0);
    let reads = (0..input.len()).step_by(step).map(|start| (input.len().min(start + step), false));
    for (end, is_last) in reads.chain([(input.len(), true)]) {
        let lines = decoder.decode(&input[used..end], is_last);
        events.extend(rows(&[lines.events]));
        (rejected, used) = (rejected + lines.rejected.len(), used + lines.used);
        if lines.is_too_long {
            return (events, rejected, true);
        }
        assert!(end - used <= limit * 5 + 8, "an unfinished line outgrew its limit");
    }
    assert_eq!(used, input.len());
    (events, rejected, false)
}

/// The first three bytes choose the settings.
pub fn netcat_lines(data: &[u8]) {
    let [encoding, limit, step, input @ ..] = data else { return };
    let (charset, limit) = (charset(*encoding), usize::from(*limit) + 1);
    let whole = read_lines(input, charset, limit, input.len().max(1));
    assert_eq!(whole, read_lines(input, charset, limit, usize::from(*step % 16) + 1));
    let (events, rejected, is_too_long) = whole;
    if charset == Charset::UTF_8 && !is_too_long {
        let lines = input.split_inclusive(|byte| *byte == b'\n');
        let lines = lines.map(|line| line.strip_suffix(b"\n").unwrap_or(line));
        let (text, others): (Vec<&[u8]>, Vec<_>) =
            lines.partition(|line| str::from_utf8(line).is_ok());
        assert!(events.iter().map(|event| &event.body[..]).eq(text));
        assert_eq!(rejected, others.len());
    }
}

pub fn read_syslog(
    input: &[u8],
    decoder: &mut Decoder,
    charset: Charset,
    limit: usize,
    step: usize,
) -> Vec<Event> {
    let (mut frames, mut batches, mut used) = (Frames::new(limit), Vec::new(), 0);
    for end in (0..input.len()).step_by(step).map(|start| input.len().min(start + step)) {
        decoder.begin(NOW, charset);
        used +=
            frames.split(&input[used..end], |message, is_cut| decoder.push(message, is_cut, &[]));
        assert!(end - used < limit, "an unfinished message outgrew its limit");
        if end == input.len() && used < end {
            decoder.push(&input[used..], false, &[]);
        }
        batches.extend(decoder.finish().batches);
    }
    rows(&batches)
}

thread_local! {
    static DIALECTS: [Dialect; 3] = {
        let zone = Zone::parse("Europe/Berlin").unwrap();
        let custom = CustomFormat {
            regex: Regex::whole(r"<(\d+)>(x)?\[([^\]]*)\] (\S+) (.*)").unwrap(),
            rewrite: None,
            date: JodaParser::parse("yyyy/MM/dd").ok(),
        };
        [
            Dialect::Multiport,
            Dialect::Standard { zone: zone.clone(), custom: None },
            Dialect::Standard { zone, custom: Some(custom) },
        ]
    };
}

/// The first four bytes choose the settings.
pub fn syslog_messages(data: &[u8]) {
    let [dialect, encoding, limit, step, input @ ..] = data else { return };
    let dialect = DIALECTS.with(|dialects| pick(*dialect, dialects));
    let (charset, limit) = (charset(*encoding), usize::from(*limit) + 1);
    let decoder = |keep| Decoder::new(&dialect, KeepFields::parse(keep));
    let read = |keep, step| read_syslog(input, &mut decoder(keep), charset, limit, step);
    let (all, some) = (input.len().max(1), "priority version timestamp hostname");
    assert_eq!(read(some, all), read(some, usize::from(*step % 16) + 1));

    let (whole, bare) = (read("all", all), read("none", all));
    assert_eq!(whole.len(), bare.len());
    if charset == Charset::UTF_8 {
        let bytes = whole.iter().flat_map(|event| &event.body);
        assert!(bytes.eq(input.iter().filter(|byte| **byte != b'\n')), "bytes were lost");
        for (whole, bare) in whole.iter().zip(&bare) {
            assert_eq!(whole.headers, bare.headers);
            assert!(whole.body.ends_with(&bare.body) && !bare.body.is_empty());
        }
    }
    // A datagram is one message, whatever is in it.
    let mut datagram = decoder("none");
    datagram.begin(NOW, Charset::UTF_8);
    datagram.push(input, false, &[("host", "sender")]);
    let batches = datagram.finish().batches;
    assert_eq!((rows(&batches).len(), batches[0].header(0, "host")), (1, Some("sender")));
}

/// The first byte chooses the content type.
pub fn http_requests(data: &[u8]) {
    let [kind, body @ ..] = data else { return };
    let types = [
        None,
        Some("application/json"),
        Some("application/x-www-form-urlencoded"),
        Some("application/json; charset=utf-16"),
        Some("text/plain;charset=\"UTF-32\""),
    ];
    let (content_type, text) = (pick(*kind, &types), String::from_utf8_lossy(body));
    let request = Request { query: "", content_type, body };
    let json = Handler::Json.events(&request).map(|batches| rows(&batches));
    if let Some(expected) = strict_events(body).filter(|_| content_type.is_none()) {
        assert_eq!(json.unwrap(), expected);
    }
    let blob = rows(&Handler::Blob { mandatory: Vec::new() }.events(&request).unwrap());
    assert_eq!(blob, [Event { headers: Vec::new(), body: body.to_vec() }]);
    let request = Request { query: &text, content_type: content_type.or(Some(&text)), body };
    if let Ok(batches) = Handler::MorphlineBlob.events(&request) {
        assert_eq!(rows(&batches).len(), 1);
    }
}

/// What another parser makes of plain JSON. It cannot see a field that a later one replaces.
fn strict_events(body: &[u8]) -> Option<Vec<Event>> {
    let parsed: Vec<serde_json::Map<String, serde_json::Value>> =
        serde_json::from_slice(body).ok()?;
    let colons = |json: &[u8]| json.iter().filter(|byte| **byte == b':').count();
    let has_escaped_colon = body.windows(5).any(|five| five.eq_ignore_ascii_case(b"u003a"));
    if has_escaped_colon || colons(body) != colons(&serde_json::to_vec(&parsed).ok()?) {
        return None;
    }
    let event = |object: &serde_json::Map<String, serde_json::Value>| {
        let mut event = Event::default();
        if let Some(body) = object.get("body") {
            event.body = body.as_str()?.into();
        }
        if let Some(headers) = object.get("headers") {
            for (name, value) in headers.as_object()? {
                event.headers.push((name.clone(), value.as_str()?.to_owned()));
            }
        }
        event.headers.sort();
        Some(event)
    };
    parsed.iter().map(event).collect()
}
