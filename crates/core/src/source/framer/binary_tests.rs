use std::collections::HashSet;

use millrace_avro::{Codec, Container, Schema};

use super::*;

fn framing(binary: Binary) -> Framing {
    Framing { binary: Some(binary), ..Framing::default() }
}

/// A file of strings, and where its header and each of its blocks end.
fn avro(codec: Codec, blocks: &[&[&str]]) -> (Vec<u8>, Vec<usize>) {
    let container = Container::new(Arc::new(Schema::parse(b"\"string\"").unwrap()), codec);
    let mut file = Vec::new();
    container.write_header(&mut file);
    let mut ends = vec![file.len()];
    for records in blocks {
        let bytes: Vec<u8> = records.iter().flat_map(|text| record(text)).collect();
        container.write_block(records.len(), &bytes, &mut file).unwrap();
        ends.push(file.len());
    }
    (file, ends)
}

fn record(text: &str) -> Vec<u8> {
    [&[text.len() as u8 * 2], text.as_bytes()].concat()
}

/// Reads as the follower does, from `offset` and in reads of `step` bytes.
fn read(framing: &Framing, file: &[u8], offset: usize, step: usize) -> Vec<Framed> {
    let mut framer = Framer::new(framing.clone());
    let mut stream = Stream::resume(framing, offset as u64, &[], &[]);
    let mut batches = Vec::new();
    for data in file[offset..].chunks(step) {
        stream
            .recall_header(framing, |length| Ok(file[..length.min(file.len())].to_vec()))
            .unwrap();
        framer.push(&mut stream, data);
        batches.push(framer.take(Some(Uuid::nil())));
        while framer.catch_up(&mut stream) > 0 {
            batches.push(framer.take(Some(Uuid::nil())));
        }
    }
    framer.finish(&mut stream);
    batches.push(framer.take(Some(Uuid::nil())));
    assert_eq!(stream.safe_offset(), file.len() as u64);
    batches.retain(|framed| !framed.is_empty());
    batches
}

fn bodies(batches: &[Framed]) -> Vec<Vec<u8>> {
    let of = |framed: &Framed| {
        (0..framed.events.len()).map(|row| framed.events.body(row).to_vec()).collect::<Vec<_>>()
    };
    batches.iter().flat_map(of).collect()
}

fn rejected(batches: &[Framed]) -> Vec<u8> {
    batches
        .iter()
        .flat_map(|framed| &framed.rejected)
        .flat_map(|letter| letter.event().unwrap().body)
        .collect()
}

#[test]
fn a_blob_keeps_every_byte_and_is_split_at_its_limit() {
    let file = "\u{feff}a\r\nžž\n".as_bytes();
    for step in 1..=file.len() {
        assert_eq!(bodies(&read(&framing(Binary::Blob(file.len())), file, 0, step)), [file]);
        assert_eq!(
            bodies(&read(&framing(Binary::Blob(7)), file, 0, step)),
            [&file[..7], &file[7..]]
        );
    }
}

#[test]
fn records_are_the_same_for_any_read_size_and_from_any_saved_position() {
    let wanted = ["a", "", "bc", "d"].map(record);
    let (file, ends) = avro(Codec::Snappy, &[&["a", ""], &[], &["bc", "d"]]);
    for step in 1..=file.len() {
        for (offset, skipped) in [(0, 0), (ends[0], 0), (ends[1], 2), (ends[1] - 16, 2)] {
            let batches = read(&framing(Binary::Avro(false)), &file, offset, step);
            assert_eq!((&bodies(&batches)[..], rejected(&batches)), (&wanted[skipped..], vec![]));
            assert_eq!(
                batches[0].events.header(0, "flume.avro.schema.hash"),
                Some("c70345637248018f")
            );
        }
    }
}

#[test]
fn only_a_damaged_or_cut_block_is_a_dead_letter() {
    let (mut file, ends) = avro(Codec::Snappy, &[&["a"], &["b"], &["c"], &["d"]]);
    file[ends[2] - 17] ^= 1;
    file.pop();
    for step in 1..=file.len() {
        let batches = read(&framing(Binary::Avro(true)), &file, 0, step);
        assert_eq!(bodies(&batches), ["a", "c"].map(record));
        assert_eq!(rejected(&batches), [&file[ends[1]..ends[2]], &file[ends[3]..]].concat());
    }
}

#[test]
fn a_file_that_is_not_avro_is_kept_whole_in_dead_letters() {
    let file = b"plain text\n".repeat(300_000);
    let batches = read(&framing(Binary::Avro(true)), &file, 0, READ_BYTES);
    assert!(bodies(&batches).is_empty() && rejected(&batches) == file);
    assert!(batches.len() > 2 && batches[0].rejected[0].detail.contains("Avro container"));
}

#[test]
fn blocks_that_expand_a_lot_come_in_bounded_batches_with_distinct_places() {
    let block = vec!["aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"; 5000];
    let (file, _) = avro(Codec::Deflate, &[&block[..]; 20]);
    let batches = read(&framing(Binary::Avro(false)), &file, 0, READ_BYTES);
    assert!(batches.iter().all(|framed| framed.events.len() <= 10_000));
    let places: HashSet<_> =
        batches.iter().flat_map(|framed| &framed.events.origin().unwrap().offsets).collect();
    assert_eq!(places.len(), 100_000);
}
