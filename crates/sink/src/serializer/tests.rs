use std::io::{Read, Write};
use std::net::TcpListener;

use millrace_config::{Environment, Properties, Reader};
use millrace_core::event::Rows;
use millrace_core::queue::{Appetite, Batch, Claim, Load, Queue, Replay, Taker};

use super::*;

const RECORDS: &str = "k.serializer = org.apache.flume.sink.hdfs.AvroEventSerializer$Builder";
const URL: &str = "flume.avro.schema.url";
const LITERAL: &str = "flume.avro.schema.literal";

fn serializer(conf: &str) -> Serializer {
    let environment = Environment::default();
    let properties = Properties::parse(&[("test.conf", conf.to_owned())], &environment).unwrap();
    let reader = Reader::new(&properties, &environment);
    let sink = reader.section("k");
    sink.key("serializer", "").configure(SERIALIZERS, &sink.sub("serializer")).unwrap()
}

type Event<'a> = (&'a [(&'a str, &'a str)], &'a [u8]);

async fn claims(events: &[Event<'_>]) -> (Vec<Claim>, Arc<Queue>) {
    let mut rows = Rows::default();
    events.iter().for_each(|(headers, body)| rows.push(headers.iter().copied(), body));
    let queue = Queue::new(Load::UNLIMITED, usize::MAX, Arc::default());
    queue.put(Batch::new(rows.finish().remove(0).into(), None, Replay::Impossible));
    let taker = Taker::new(Arc::clone(&queue), Arc::default());
    (taker.take(Appetite { most: Load::UNLIMITED, only_full: false }).await, queue)
}

/// A file for each schema, and the details of the dead letters.
async fn write(
    conf: &str,
    events: &[Event<'_>],
) -> millrace_core::Result<(Vec<Vec<u8>>, Vec<String>)> {
    let (serializer, (claims, _), mut letters) =
        (serializer(conf), claims(events).await, Vec::new());
    let groups = serializer.screen().sort(&claims, None, &mut letters).await?;
    let file = |group: Group| {
        let (stream, mut out) = (serializer.stream(group.schema.as_ref()).unwrap(), Vec::new());
        stream.write_header(&mut out);
        stream.write(group.runs.iter().map(|run| run.of(&claims)), &mut out).unwrap();
        out
    };
    Ok((
        groups.into_iter().map(file).collect(),
        letters.into_iter().map(|letter| letter.detail).collect(),
    ))
}

/// The schema and the bytes of the first block.
fn contents(file: &[u8]) -> (String, Vec<u8>) {
    let (container, start) = Container::read_header(file).unwrap();
    (
        container.schema().text().to_owned(),
        container.read_block(&file[start..]).unwrap().bytes.into(),
    )
}

#[tokio::test]
async fn each_event_shows_its_own_headers_in_javas_order() {
    let events: [Event<'_>; 3] =
        [(&[("b", "2"), ("a", "1")], b"one"), (&[("b", "3")], b"\xff"), (&[], b"")];
    let (files, _) = write("k.serializer = header_and_text", &events).await.unwrap();
    assert_eq!(files, [b"{a=1, b=2} one\n{b=3} \xff\n{} \n"]);
}

#[tokio::test]
async fn bodies_run_together_without_the_newline() {
    let (files, _) =
        write("k.serializer.appendNewline = false", &[(&[], b"a"), (&[], b"b")]).await.unwrap();
    assert_eq!(files, [b"ab"]);
}

#[tokio::test]
async fn records_are_sorted_by_schema_and_misfits_are_turned_away() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("int.avsc"), "\"int\"\r\n").unwrap();
    let url = |name| format!("file://{}/{name}", folder.path().display());
    let events: [Event<'_>; 8] = [
        (&[(LITERAL, "\"int\"")], b"\x02"),
        (&[(LITERAL, "\"string\"")], b"\x02a"),
        (&[(LITERAL, "\"string\""), (URL, &url("int.avsc"))], b"\x04"),
        (&[(LITERAL, "\"string\"")], b"\x04a"),
        (&[(LITERAL, "\"int\"")], b"\x02\x02"),
        (&[(LITERAL, "{")], b""),
        (&[(URL, &url("missing.avsc"))], b""),
        (&[], b""),
    ];
    let (files, letters) = write(RECORDS, &events).await.unwrap();
    assert_eq!(contents(&files[0]), ("\"int\"".to_owned(), b"\x02\x04".to_vec()));
    assert_eq!(contents(&files[1]), ("\"string\"".to_owned(), b"\x02a".to_vec()));
    let causes = ["middle of a value", "left over", "not JSON", "no file", "serializer.schemaURL"];
    assert_eq!((files.len(), letters.len()), (2, causes.len()));
    for (letter, cause) in letters.iter().zip(causes) {
        assert!(letter.contains(cause), "{letter}");
    }
}

#[tokio::test]
async fn a_header_can_send_the_agent_only_where_the_conf_allows() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let root = format!("http://{}", server.local_addr().unwrap());
    let requests = std::thread::spawn(move || {
        ["503 Busy", "200 OK"].map(|status| {
            let (mut peer, mut request) = (server.accept().unwrap().0, [0; 1000]);
            let length = peer.read(&mut request).unwrap();
            write!(peer, "HTTP/1.1 {status}\r\nContent-Length: 5\r\n\r\n\"int\"").unwrap();
            String::from_utf8_lossy(&request[..length]).split(' ').nth(1).unwrap().to_owned()
        })
    });
    let conf = format!("{RECORDS}\nk.serializer.trustedSchemaURLs = {root}/avro/");
    let events: [Event<'_>; 2] = [
        (&[(URL, &format!("{root}/avro/../admin"))], b"\x02"),
        (&[(URL, &format!("{root}/avro/int?token=secret"))], b"\x04"),
    ];
    let error = write(&conf, &events).await.unwrap_err().to_string();
    assert!(error.contains("503") && !error.contains("secret"), "{error}");
    let (files, letters) = write(&conf, &events).await.unwrap();
    assert_eq!(contents(&files[0]).1, b"\x04");
    assert!(letters[0].contains("trustedSchemaURLs"), "{letters:?}");
    assert_eq!(requests.join().unwrap(), ["/avro/int?token=secret"; 2]);
}

#[tokio::test]
async fn only_the_failed_runs_are_left() {
    let (claims, queue) = claims(&[(&[][..], &b""[..]); 6]).await;
    let failed = [4..5, 1..2, 2..3].map(|rows| Run { claim: 0, rows });
    let left = confirm_except(claims, failed.into());
    assert_eq!(left.iter().map(Claim::rows).collect::<Vec<_>>(), [1..3, 4..5]);
    assert_eq!(queue.status().confirmed, 3);
}
