use std::sync::Arc;

use super::*;

const ORDER: &str = r#"{"type": "record", "name": "Order", "namespace": "shop", "doc": "x", "fields": [
    {"name": "id", "type": {"type": "long", "logicalType": "timestamp-millis"}},
    {"name": "state", "type": {"type": "enum", "name": "State", "symbols": ["NEW", "PAID"]}},
    {"name": "tags", "type": {"type": "map", "values": {"type": "array", "items": "string"}}},
    {"name": "key", "type": {"type": "fixed", "name": "other.Key", "size": 2}},
    {"name": "next", "type": ["null", "Order"], "default": null}]}"#;
/// With a tag whose array is one block that states its size, and a second order inside.
const AN_ORDER: &[u8] = b"\x80\x01\x02\x02\x02k\x01\x04\x02v\0\0ab\x02\x02\0\0cd\0";

fn schema(text: &str) -> Schema {
    Schema::parse(text.as_bytes()).unwrap()
}

fn file(codec: Codec) -> Vec<u8> {
    let (container, mut file) = (Container::new(Arc::new(schema(ORDER)), codec), Vec::new());
    container.write_header(&mut file);
    container.write_block(3, &AN_ORDER.repeat(3), &mut file).unwrap();
    file
}

fn records(file: &[u8]) -> Result<Vec<Vec<u8>>> {
    let (container, start) = Container::read_header(file)?;
    let block = container.read_block(&file[start..])?;
    assert!(container.block_length(&file[start..])? <= file.len() - start);
    Ok(block.records.into_iter().map(|record| block.bytes[record].to_vec()).collect())
}

/// The expected values are those of Java's `SchemaNormalization`.
#[test]
fn fingerprints_are_javas() {
    assert_eq!(schema("\u{feff} {\"type\": \"int\"}\r\n").fingerprint(), "8f5c393f1ad57572");
    assert_eq!(schema(ORDER).fingerprint(), "84c05e62f272e531");
}

#[test]
fn comments_are_dropped_outside_strings() {
    let json = r#"{"doc": "\" http://a/*b*/ \\", "type": "int"}"#;
    let commented = json.replace(r#" "type""#, r#"/* " */"type""#);
    assert_eq!(schema(&format!("/** Licence */\n// note\n{commented} // end")).text(), json);
}

#[test]
fn every_codec_gives_the_records_back() {
    for (_, codec) in Codec::NAMED {
        assert_eq!(records(&file(codec)).unwrap(), [AN_ORDER; 3]);
    }
}

#[test]
fn a_file_that_is_cut_anywhere_asks_for_more() {
    let file = file(Codec::Snappy);
    for length in 0..file.len() {
        assert_eq!(records(&file[..length]), Err(Error::CutShort), "{length}");
    }
}

#[test]
fn damage_gives_an_error_or_as_many_records() {
    let mut random = fastrand::Rng::with_seed(1);
    for (_, codec) in Codec::NAMED {
        let sound = file(codec);
        for _ in 0..500 {
            let mut file = sound.clone();
            file[random.usize(..sound.len())] = random.u8(..);
            assert!(records(&file).map_or(true, |records| records.len() == 3));
        }
    }
}

#[test]
fn a_few_bytes_cannot_ask_for_endless_work() {
    let nulls = schema(r#"{"type": "array", "items": "null"}"#);
    assert_eq!(nulls.record_length(b"\xfe\xff\xff\xff\xff\xff\xff\xff\x7f\0"), Ok(10));

    let doubling =
        (1..40).fold(r#"{"type":"record","name":"r0","fields":[]}"#.to_owned(), |inner, n| {
            let fields =
                format!(r#"[{{"name":"a","type":{inner}}},{{"name":"b","type":"r{}"}}]"#, n - 1);
            format!(r#"{{"type":"record","name":"r{n}","fields":{fields}}}"#)
        });
    assert_eq!(schema(&doubling).record_length(b""), Ok(0));

    let list =
        schema(r#"{"type":"record","name":"L","fields":[{"name":"n","type":["null","L"]}]}"#);
    assert!(matches!(list.record_length(&[2; 100_000]), Err(Error::Invalid(_))));
    assert!(Schema::parse("[".repeat(100_000).as_bytes()).is_err());
}
