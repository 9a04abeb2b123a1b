use std::io::Read;

use super::*;
use crate::journal::FILE_NAME;

const VERSION_1: &str = include_str!("open-files.v1.ndjson");

fn write_journal(bench: &Bench, text: &str) {
    fs::create_dir_all(bench.path("state")).unwrap();
    fs::write(
        bench.path("state").join(FILE_NAME),
        text.replace("/data", bench.path("out").to_str().unwrap()),
    )
    .unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_journal_of_version_1_is_followed() {
    let bench = Bench::new();
    write_journal(&bench, &format!("{VERSION_1}\0\0\n{{\"version\":1,\"id\":"));
    fs::create_dir(bench.path("out")).unwrap();
    for (name, text) in [
        ("torn", "one\ntw"),
        ("unended", "one\n"),
        ("empty", ""),
        ("stale", "one\ntwo\nthree\n"),
        ("done", "theirs"),
    ] {
        fs::write(bench.path(&format!("out/{name}.1700000000000.tmp")), text).unwrap();
    }
    bench.crash("path = @/elsewhere", wait(1)).await;
    assert_eq!(
        bench.written(),
        ["done.N.tmp: theirs", "stale.N: one two three", "torn.N: one", "unended.N: one end"]
    );
}

#[test]
fn a_newer_journal_is_refused() {
    let bench = Bench::new();
    write_journal(&bench, "{\"version\":2}\n");
    let Err(error) = bench.open("rollCount = 1", &bench.context()) else { panic!("it was opened") };
    assert!(error.to_string().contains("newer Millrace"));
}

#[tokio::test(start_paused = true)]
async fn a_write_that_is_torn_anywhere_leaves_a_file_that_can_be_read() {
    for codec in ["gzip", "bzip2"] {
        let (bench, keys) = (Bench::new(), format!("fileType = CompressedStream; codeC = {codec}"));
        let mut first_length = 0;
        bench
            .crash(&keys, async {
                bench.put(&[("", "one")]).await;
                first_length = fs::read(&bench.files()[0]).unwrap().len();
                bench.put(&[("", "two")]).await;
            })
            .await;
        let (in_use, journal) = (bench.files().remove(0), bench.path("state").join(FILE_NAME));
        let (whole, entries) = (fs::read(&in_use).unwrap(), fs::read(&journal).unwrap());
        for length in first_length..=whole.len() {
            fs::write(&in_use, &whole[..length]).unwrap();
            fs::write(&journal, &entries).unwrap();
            bench.crash(&keys, wait(1)).await;
            let (file, mut text) = (fs::read(in_use.with_extension("")).unwrap(), String::new());
            match codec {
                "gzip" => flate2::read::MultiGzDecoder::new(&file[..]).read_to_string(&mut text),
                _ => bzip2::read::MultiBzDecoder::new(&file[..]).read_to_string(&mut text),
            }
            .unwrap();
            assert_eq!(text, if length == whole.len() { "one\ntwo\n" } else { "one\n" });
            fs::remove_file(in_use.with_extension("")).unwrap();
        }
    }
}

#[tokio::test(start_paused = true)]
async fn events_flow_when_the_journal_cannot_be_written() {
    let bench = Bench::new();
    bench
        .run("rollCount = 2", async {
            fs::write(bench.path("state"), "in the way").unwrap();
            bench.put(&[("", "a"), ("", "b"), ("", "c")]).await;
        })
        .await;
    assert_eq!(bench.written(), ["FlumeData.N: a b", "FlumeData.N: c"]);
}

#[tokio::test(start_paused = true)]
async fn a_file_that_someone_takes_away_is_followed_by_a_new_one() {
    let bench = Bench::new();
    bench
        .run("rollCount = 0", async {
            bench.put(&[("", "a")]).await;
            fs::rename(&bench.files()[0], bench.path("out/loaded")).unwrap();
            bench.put(&[("", "b")]).await;
        })
        .await;
    assert_eq!(bench.written(), ["FlumeData.N: b", "loaded: a"]);
}

#[tokio::test(start_paused = true)]
async fn the_journal_stays_small() {
    let bench = Bench::new();
    bench
        .run("filePrefix = %{h}; rollCount = 1; threadsPoolSize = 100", async {
            let headers: Vec<String> = (0..500).map(|n| format!("h={n}")).collect();
            bench
                .put(&headers.iter().map(|headers| (headers.as_str(), "")).collect::<Vec<_>>())
                .await;
        })
        .await;
    assert_eq!(bench.files().len(), 500);
    assert!(
        fs::read_to_string(bench.path("state").join(FILE_NAME)).unwrap().lines().count() < 1200
    );
}
