//! Hadoop's shell reads back every format. Each file is synced several times and spans blocks.

use millrace_test_support::Hdfs;
use serde_json::Value;

use crate::pipeline::{TIMESTAMP, agent, lines, send};

/// Hadoop 2 needs a native library for the last two.
const CODECS: [&str; 6] = ["gzip", "bzip2", "deflate", "default", "snappy", "lz4"];
const NATIVE: [&str; 2] = ["snappy", "lz4"];

/// Writes the same lines through a sink for each of `formats`, and checks what both shells print.
fn check(formats: &[String], to_line: impl Fn(&str, &str) -> String) {
    let Some(cluster) = Hdfs::connect() else { return };
    let sink = |(n, keys)| format!("hdfs.path = {}/{n}; {keys}", cluster.path());
    let mut agent = agent(&formats.iter().enumerate().map(sink).collect::<Vec<_>>());
    let small_blocks = "<configuration><property><name>dfs.blocksize</name><value>1m</value></property></configuration>";
    agent.scratch.write("hadoop/hdfs-site.xml", small_blocks);
    agent.start();
    let parts = [lines(0..1), lines(1..7000) + "\n", lines(7000..7003)];
    parts.iter().for_each(|part| send(&agent, part));
    agent.stop();
    assert_eq!(cluster.files().len(), formats.len());

    let sent = parts.concat();
    for shell in ["fs", "fs3"] {
        let needs_native =
            |keys: &str| NATIVE.iter().any(|codec| keys.contains(&format!("codeC = {codec}")));
        let readable: Vec<_> = formats
            .iter()
            .enumerate()
            .filter(|(_, keys)| shell == "fs3" || !needs_native(keys))
            .collect();
        let paths: Vec<String> =
            readable.iter().map(|(n, _)| format!("{}/{n}/*", cluster.folder)).collect();
        let arguments: Vec<&str> =
            [shell, "-text"].into_iter().chain(paths.iter().map(String::as_str)).collect();
        let printed = cluster.run(&arguments);
        let mut printed = printed.lines();
        for (_, keys) in readable {
            for line in sent.lines() {
                assert_eq!(
                    printed.next().map(|shown| to_line(keys, shown)).as_deref(),
                    Some(line),
                    "{shell}: {keys}"
                );
            }
        }
        assert_eq!(printed.next(), None);
    }
}

#[test]
fn plain_and_compressed_streams() {
    let compressed =
        CODECS.map(|codec| format!("hdfs.fileType = CompressedStream; hdfs.codeC = {codec}"));
    let formats = [&["hdfs.fileType = DataStream".to_owned()], &compressed[..]].concat();
    check(&formats, |_, line| line.to_owned());
}

#[test]
fn sequence_files() {
    let text = CODECS
        .iter()
        .chain(&["None"])
        .map(|codec| format!("hdfs.writeFormat = Text; hdfs.codeC = {codec}"));
    let formats: Vec<String> = text
        .chain(["hdfs.fileType = SequenceFile", "hdfs.codeC = gzip"].map(str::to_owned))
        .collect();
    check(&formats, |keys, line| {
        let (key, value) = line.split_once('\t').unwrap();
        assert_eq!(key, TIMESTAMP);
        if keys.contains("Text") {
            return value.to_owned();
        }
        let bytes = value.split_whitespace().map(|pair| u8::from_str_radix(pair, 16).unwrap());
        String::from_utf8(bytes.collect()).unwrap()
    });
}

#[test]
fn avro_events() {
    let formats = ["null", "deflate", "snappy", "bzip2"].map(|codec| {
        format!("hdfs.fileType = DataStream; serializer = avro_event; serializer.syncIntervalBytes = 100000; serializer.compressionCodec = {codec}")
    });
    check(&formats, |_, line| {
        let record: Value = serde_json::from_str(line).unwrap();
        assert_eq!(record["headers"]["timestamp"], TIMESTAMP);
        // Avro's JSON shows each byte as one character.
        String::from_utf8(record["body"].as_str().unwrap().chars().map(|c| c as u8).collect())
            .unwrap()
    });
}

#[test]
fn avro_records_with_a_schema_from_the_cluster() {
    let Some(cluster) = Hdfs::connect() else { return };
    let (path, class) = (cluster.path(), "org.apache.flume.sink.hdfs.AvroEventSerializer$Builder");
    let mut agent = agent(&[format!(
        "hdfs.path = {path}/out; hdfs.fileType = DataStream; serializer = {class}; serializer.schemaURL = {path}/user.avsc"
    )]);
    agent.scratch.write("user.avsc", r#"{"type":"record","name":"User","fields":[{"name":"name","type":"string"},{"name":"age","type":"int"}]}"#);
    agent.scratch.append("in.log", "\x06Ann\x54\nno record\n\x04Bo\x02\n");
    agent.start();
    agent.wait_for_log("cannot use `schemaURL`");
    cluster.run(&["fs", "-mkdir", "-p", &cluster.folder]);
    cluster.run(&[
        "fs",
        "-put",
        agent.scratch.path("user.avsc").to_str().unwrap(),
        &cluster.folder,
    ]);
    send(&agent, "");
    agent.stop();
    assert_eq!(
        cluster.text("out/*"),
        "{\"name\":\"Ann\",\"age\":42}\n{\"name\":\"Bo\",\"age\":1}\n"
    );
    assert_eq!(
        agent.dead_letters().iter().map(|letter| &letter["body"]).collect::<Vec<_>>(),
        ["no record"]
    );
}
