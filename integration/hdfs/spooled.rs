//! Spooled files that are not text, through to files again.

use std::fs;

use millrace_test_support::{Agent, Hdfs, wait_until};

const RECORDS: &str = "org.apache.flume.sink.hdfs.AvroEventSerializer$Builder";

fn spool_to_files(source: &str, sink: &str) -> Agent {
    let keys = |prefix, keys: &str| {
        keys.split(';').map(|key| format!("a1.{prefix}.{}\n", key.trim())).collect::<String>()
    };
    let conf = [
        "a1.sources = r1\na1.channels = c1\na1.sinks = k1\na1.channels.c1.type = memory\n"
            .to_owned(),
        keys("sources.r1", &format!("channels = c1; type = spooldir; spoolDir = in; {source}")),
        keys("sinks.k1", &format!("channel = c1; {sink}")),
    ];
    let agent = Agent::new(env!("CARGO_BIN_EXE_millrace"), &conf.concat());
    agent.scratch.create_folder("out");
    agent
}

fn run_until_completed(agent: &mut Agent) {
    agent.start();
    let is_waiting = |path: &std::path::PathBuf| path.extension().is_some_and(|end| end == "bin");
    wait_until("the files to be completed", || {
        !agent.scratch.files_under("in").iter().any(is_waiting)
    });
    agent.stop();
}

#[test]
fn blobs_arrive_byte_for_byte() {
    let mut agent = spool_to_files(
        "deserializer = org.apache.flume.sink.solr.morphline.BlobDeserializer$Builder; basenameHeader = true",
        "type = hdfs; hdfs.path = file://@DIR@/out; hdfs.filePrefix = %{basename}; hdfs.fileType = DataStream; serializer.appendNewline = false",
    );
    let mut random = fastrand::Rng::with_seed(5);
    let blobs = [b"\xEF\xBB\xBFa\r\nb".to_vec(), (0..3_000_000).map(|_| random.u8(..)).collect()];
    agent.scratch.spool("in/a.bin", &blobs[0]);
    agent.scratch.spool("in/b.bin", &blobs[1]);
    run_until_completed(&mut agent);
    assert!(agent.scratch.files_under("out").iter().map(|path| fs::read(path).unwrap()).eq(blobs));
}

#[test]
fn avro_records_pass_from_a_spooled_container_to_a_rolled_one() {
    let Some(cluster) = Hdfs::connect() else { return };
    let roll = "type = file_roll; sink.directory = out; sink.rollInterval = 0; sink.serializer";
    let mut first = spool_to_files(
        "fileSuffix = .DONE",
        &format!("{roll} = avro_event; sink.serializer.compressionCodec = deflate"),
    );
    first.scratch.spool("in/lines.bin", (0..50_000).map(|n| format!("{n}\n")).collect::<String>());
    run_until_completed(&mut first);

    let mut second = spool_to_files(
        "deserializer = AVRO; deserializer.schemaType = literal",
        &format!("{roll} = {RECORDS}"),
    );
    second.scratch.spool("in/records.bin", fs::read(&first.scratch.files_under("out")[0]).unwrap());
    run_until_completed(&mut second);
    let printed = cluster.run(&[
        "fs",
        "-text",
        &format!("file://{}/*", second.scratch.path("out").display()),
    ]);
    assert!(printed.lines().eq((0..50_000).map(|n| format!(r#"{{"headers":{{}},"body":"{n}"}}"#))));
}
