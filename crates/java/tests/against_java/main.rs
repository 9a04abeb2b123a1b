//! Differential tests: the JDK and Joda-Time say what is right.

mod charsets;
mod dates;
mod oracle;
#[path = "../../src/regex/samples.rs"]
mod regex_samples;
mod regexes;

use millrace_java::{canonical_host_name, hash_map_order, host_address, host_name};
use oracle::{compare, question};

#[test]
fn headers_come_in_the_order_of_a_hash_map() {
    let mut rng = oracle::rng();
    let mut questions =
        vec![question(&["order", "timestamp", "host", "file", "basename", "级别", "😀", ""])];
    // These share a bucket, which makes the table grow early.
    questions.push(question(&[
        "order", "0", "@", "P", "`", "p", " ", "\u{80}", "\u{90}", "\u{a0}", "a",
    ]));
    for _ in 0..300 {
        let keys = (0..rng.usize(..60))
            .map(|_| (0..rng.usize(1..9)).map(|_| rng.alphanumeric()).collect());
        questions.push(["order".to_owned()].into_iter().chain(keys).collect());
    }
    compare(&questions, |keys| {
        Some(format!("{:?}", hash_map_order(&keys.iter().map(String::as_str).collect::<Vec<_>>())))
    });
}

#[test]
fn the_host_has_the_names_that_java_finds() {
    compare(&[question(&["host"])], |_| {
        Some(format!("{} {} {}", host_name(), host_address()?, canonical_host_name()?))
    });
}
