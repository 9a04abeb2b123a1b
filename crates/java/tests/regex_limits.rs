//! No pattern and no text may stall or crash the agent.

use std::time::{Duration, Instant};

use millrace_java::{MatchError, Regex, Replacement};

/// Far above the limits, so that a busy machine passes, and far below a stall.
const PATIENCE: Duration = Duration::from_secs(20);

fn find(pattern: &str, text: &str) -> Result<Option<std::ops::Range<usize>>, MatchError> {
    let began = Instant::now();
    let mut matcher = Regex::new(pattern).unwrap().matcher();
    let found = matcher.find(text).map(|_| matcher.group(0));
    assert!(began.elapsed() < PATIENCE, "{pattern} took {:?}", began.elapsed());
    found
}

#[test]
fn a_repeated_group_crosses_a_long_record() {
    let text = "0123 5678\n".repeat(50_000);
    for pattern in [r"(.|\n)*", r"(.|\n)*$", r"(?:\d+|\s)*(?!x)"] {
        assert_eq!(find(pattern, &text), Ok(Some(0..text.len())), "{pattern}");
    }
}

#[test]
fn a_near_match_gets_the_right_answer() {
    assert_eq!(find("(a+)+$", &("a".repeat(5000) + "!")), Ok(None));
    assert_eq!(find("(a+)+$", &("a".repeat(5000) + "!aa")), Ok(Some(5001..5003)));
    assert_eq!(find(r"a.*a.*a.*\d", &"a".repeat(200_000)), Ok(None));
}

#[test]
fn a_search_that_no_engine_can_finish_is_an_error() {
    assert!(find(r"(a+)+\1$", &("a".repeat(5000) + "!")).is_err());
    assert!(find(r"a\w++(?=!)", &"a".repeat(1 << 20)).is_err());
}

#[test]
fn a_failed_replacement_appends_nothing() {
    let regex = Regex::new(r"b|(a+)+\1$").unwrap();
    let mut out = "kept".to_owned();
    let text = format!("b{}!", "a".repeat(100));
    assert!(
        regex
            .matcher()
            .replace_all(&text, &Replacement::parse("x", &regex).unwrap(), &mut out)
            .is_err()
    );
    assert_eq!(out, "kept");
}

#[test]
fn outsize_patterns_are_refused_quickly() {
    let began = Instant::now();
    for (pattern, cause) in [
        ("(".repeat(10_000), "nest more than 50"),
        ("[".repeat(10_000), "nest more than 50"),
        ("a".repeat(100_000), "longer than"),
        ("a{99999999999}".to_owned(), "above 65535"),
        ("(?:".repeat(20) + "ab" + &"){16}".repeat(20), "too large"),
        (r"\pL".repeat(10_000), "too large"),
    ] {
        let message = Regex::new(&pattern).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
    assert!(began.elapsed() < PATIENCE);
}

#[test]
fn the_deepest_pattern_allowed_runs() {
    assert_eq!(find(&("(x|".repeat(50) + "a" + &")?".repeat(50)), "a"), Ok(Some(0..1)));
    assert_eq!(find(&"a?".repeat(398), &"a".repeat(400)), Ok(Some(0..398)));
}

#[test]
fn any_pattern_is_refused_with_a_reason_or_runs() {
    let pieces: Vec<_> = r"( ) (? (?< (?x) (?i) [ ] [^ && - { } , 1 0 \ \Q \E \p \x \u \k < > = ! : | * + ? . ^ $ # a L 中 D800".split(' ').collect();
    let mut rng = fastrand::Rng::with_seed(3);
    let mut accepted = 0;
    for _ in 0..10_000 {
        let pattern: String =
            (0..rng.usize(..8)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
        match Regex::new(&pattern) {
            Ok(regex) => accepted += regex.split("a中 1,L<\n").unwrap().len().min(1),
            Err(error) => {
                assert!(error.to_string().contains("near character"), "{pattern}: {error}")
            }
        }
    }
    assert!(accepted > 1000);
}
