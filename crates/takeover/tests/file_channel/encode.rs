//! Flume's encodings, written out by hand so that they share nothing with the readers.

use md5::{Digest, Md5};

pub fn fixed32(tag: u8, value: u32) -> Vec<u8> {
    [&[tag << 3 | 5][..], &value.to_le_bytes()].concat()
}

pub fn fixed64(tag: u8, value: u64) -> Vec<u8> {
    [&[tag << 3 | 1][..], &value.to_le_bytes()].concat()
}

pub fn nested(tag: u8, bytes: &[u8]) -> Vec<u8> {
    [vec![tag << 3 | 2], delimited(bytes)].concat()
}

pub fn delimited(bytes: &[u8]) -> Vec<u8> {
    let (mut out, mut len) = (Vec::new(), bytes.len());
    while len >= 0x80 {
        out.push(len as u8 | 0x80);
        len >>= 7;
    }
    out.push(len as u8);
    [&out, bytes].concat()
}

pub fn record(kind: u32, transaction: u64, order: u64, message: &[u8]) -> Vec<u8> {
    let header = [fixed32(1, kind), fixed64(2, transaction), fixed64(3, order)].concat();
    let content = [delimited(&header), delimited(message), delimited(&[])].concat();
    [&[0x7f][..], &(content.len() as u32).to_be_bytes(), &content].concat()
}

/// A put with the header `host = 主机` and the header `null`, which has no value.
pub fn put(body: &[u8]) -> Vec<u8> {
    let host = [nested(1, b"host"), nested(2, "主机".as_bytes())].concat();
    let null = nested(1, b"null");
    let event = [nested(1, &host), nested(1, &null), nested(2, body)].concat();
    [nested(1, &event), fixed64(2, crc32fast::hash(body).into())].concat()
}

pub fn words(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_be_bytes()).collect()
}

pub fn in_flight<'a>(open: impl IntoIterator<Item = (&'a u64, &'a Vec<u64>)>) -> Vec<u8> {
    let mut content = Vec::new();
    for (transaction, pointers) in open {
        content.extend([*transaction, pointers.len() as u64]);
        // Flume keeps them in a hash set.
        content.extend(pointers.iter().rev());
    }
    content.extend([0, 0]);
    let content = words(&content);
    [&Md5::digest(&content)[..], &content].concat()
}
