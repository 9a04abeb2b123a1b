//! What counts as the same, different, missing, extra and repeated.

use serde_json::{Value, json};

use super::{compare, counts, fields, line};
use crate::report::Verdict;

#[test]
fn each_finding_has_its_verdict() {
    let [x, y] = [line("x"), line("y")];
    let verdict = |a: &[&Value], b: &[&Value]| {
        let owned = |side: &[&Value]| side.iter().copied().cloned().collect::<Vec<_>>();
        let report = compare(&owned(a), &owned(b), &[]);
        (report.verdict, counts(&report))
    };
    assert_eq!(verdict(&[&x, &y, &x], &[&y, &x, &x]), (Verdict::Same, [3, 0, 0, 0, 0, 0]));
    assert_eq!(verdict(&[&x, &y], &[&x]), (Verdict::Different, [1, 0, 1, 0, 0, 0]));
    assert_eq!(verdict(&[], &[&x]), (Verdict::Different, [0, 0, 0, 1, 0, 0]));
    assert_eq!(
        verdict(&[&x, &x, &y], &[&x, &y, &y, &y]),
        (Verdict::OnlyRepeats, [2, 0, 0, 0, 1, 2])
    );
    assert_eq!(verdict(&[], &[]).0, Verdict::Inconclusive);
}

#[test]
fn arrival_times_and_metadata_count_only_on_request() {
    let hit = |index: &str, millis: u64| {
        let source =
            json!({ "@message": "x", "@timestamp": millis, "@fields": { "timestamp": millis } });
        [json!({ "_index": index, "_id": index, "_source": source })]
    };
    let (a, b) = (hit("old", 1), hit("new", 2));
    assert_eq!(compare(&a, &b, &[]).verdict, Verdict::Same);
    assert_eq!(compare(&a, &[line("x")], &[]).verdict, Verdict::Same);
    assert_eq!(
        fields(&compare(&a, &b, &["--include", "*timestamp,_index"])),
        [("@fields.timestamp", 1), ("@timestamp", 1), ("_index", 1)]
    );
}

#[test]
fn fields_differ_by_value_type_and_presence() {
    let a = [json!({ "body": "x", "n": 1, "h": { "gone": null, "list": [1, 2], "same": 1 } })];
    let b =
        [json!({ "body": "x", "n": "1", "h": { "list": [2, 1], "same": 1 }, "new": { "k": 1 } })];
    let report = compare(&a, &b, &[]);
    assert_eq!(fields(&report), [("h.gone", 1), ("h.list", 1), ("n", 1), ("new.k", 1)]);
    assert!(report.to_string().contains("  A  null  (a:1)\n  B  (absent)  (b:1)\n"), "{report}");
    assert_eq!(compare(&a, &b, &["--ignore", "h, n", "--ignore", "*.k"]).verdict, Verdict::Same);
}

#[test]
fn documents_without_a_body_pair_by_a_given_key() {
    let document = |total| [json!({ "order": { "id": 7 }, "total": total })];
    let unkeyed = compare(&document(1), &document(2), &[]);
    assert_eq!(counts(&unkeyed), [0, 0, 1, 1, 0, 0]);
    assert!(unkeyed.to_string().contains("--key"));
    assert_eq!(
        fields(&compare(&document(1), &document(2), &["--key", "order.id"])),
        [("total", 1)]
    );
}

#[test]
fn lines_with_one_text_pair_by_what_else_they_share() {
    let side = |host: &str, count: u64| -> Vec<Value> {
        (0..count).map(|offset| json!({ "body": "ping", "host": host, "offset": offset })).collect()
    };
    let report = compare(&side("a", 50), &side("b", 49), &[]);
    assert_eq!((counts(&report), fields(&report)), ([0, 49, 1, 0, 0, 0], vec![("host", 49)]));
    assert_eq!(report.missing.samples[0].document["offset"], 49);

    let report = compare(&side("a", 3000), &side("b", 3000), &[]);
    assert_eq!(counts(&report), [0, 3000, 0, 0, 0, 0]);
    assert!(report.different.unexamined > 0);
    assert_eq!(report.different.fields["host"].count + report.different.unexamined, 3000);
}

#[test]
fn a_copy_that_arrived_just_outside_the_range_is_found() {
    let at = |text: &str, time: &str| json!({ "body": text, "@timestamp": format!("2024-05-01T{time}Z") });
    let a = [
        at("edge", "10:00:01"),
        at("near", "09:59:58"),
        at("lost", "10:30:00"),
        at("far", "11:30:00"),
    ];
    let b = [at("edge", "09:59:59"), at("other", "11:00:00")];
    let range = ["--from", "2024-05-01T10:00", "--to", "2024-05-01T11:00"];
    assert_eq!(counts(&compare(&a, &b, &range)), [1, 0, 1, 0, 0, 0]);
    assert_eq!(
        counts(&compare(&a, &b, &[&range[..], &["--slack", "0"]].concat())),
        [0, 0, 2, 0, 0, 0]
    );
    let timeless = compare(&[line("x")], &[], &range);
    assert_eq!((timeless.missing.count, timeless.a.without_time), (1, 1));
}

#[test]
fn samples_show_where_long_values_part_and_hold_no_control_character() {
    let document = |middle: &str| {
        [
            json!({ "body": "x", "\u{1b}[2J": format!("{}{middle}\u{9b}{}", "é".repeat(5000), "z".repeat(5000)) }),
        ]
    };
    let text = compare(&document("one"), &document("two"), &[]).to_string();
    assert!(text.contains("éone") && text.contains("étwo") && text.len() < 1500, "{text}");
    assert!(!text.contains(['\u{1b}', '\u{9b}']));
}

#[test]
fn planted_faults_are_counted_exactly() {
    for seed in 0..100 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut a, mut b, mut expected) = (Vec::new(), Vec::new(), [0; 6]);
        for number in 0..random.usize(1..60) {
            let document = |host: &str| json!({ "@message": number, "@fields": { "host": host } });
            let (fault, usual, more) = (random.usize(..6), random.usize(..3), random.usize(1..4));
            let usual = match fault {
                2 | 3 => 0,
                4 | 5 => usual + 1,
                _ => usual,
            };
            let to_a = usual + if [0, 1, 2, 4].contains(&fault) { more } else { 0 };
            let to_b = usual + if [0, 3, 5].contains(&fault) { more } else { 0 };
            a.extend(vec![document("h"); to_a]);
            b.extend(vec![document("h"); to_b]);
            b.extend(vec![document("other"); if fault == 1 { more } else { 0 }]);
            expected[0] += usual as u64;
            expected[fault] += more as u64;
        }
        random.shuffle(&mut a);
        random.shuffle(&mut b);
        let report = compare(&a, &b, &[]);
        assert_eq!(counts(&report), expected, "seed {seed}");
        assert_eq!(fields(&report).first().map_or(0, |(_, count)| *count), expected[1]);
    }
}
