//! Puts questions to `Oracle.java`, and compares its answers with this crate's.

use std::env;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

/// The answer where Java throws.
const ERROR: &str = "error";
/// The answer where Java backtracks without end.
const GAVE_UP: &str = "gave up";

/// The kind of question, then its arguments.
pub type Question = Vec<String>;

pub fn question(words: &[&str]) -> Question {
    words.iter().map(|word| word.to_string()).collect()
}

/// `SEED` explores other cases than the usual ones.
pub fn rng() -> fastrand::Rng {
    fastrand::Rng::with_seed(
        env::var("SEED").map_or(1, |seed| seed.parse().expect("SEED is a number")),
    )
}

pub fn pick<'a>(rng: &mut fastrand::Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

/// Fails unless `ours` answers every question as Java does.
pub fn compare(questions: &[Question], ours: impl Fn(&[String]) -> Option<String>) {
    let Some(answers) = ask(questions) else { return };
    let differences: Vec<_> = questions
        .iter()
        .zip(answers)
        .filter(|(_, java)| java != GAVE_UP)
        .filter_map(|(question, java)| {
            let ours = ours(&question[1..]).unwrap_or_else(|| ERROR.to_owned());
            (ours != java).then(|| format!("{question:?}\n  Java: {java:?}\n  ours: {ours:?}"))
        })
        .collect();
    let shown = differences[..differences.len().min(15)].join("\n");
    assert!(
        differences.is_empty(),
        "{} of {} differ:\n{shown}",
        differences.len(),
        questions.len()
    );
}

/// Java's answers, or `None` if the test has to be skipped.
pub fn ask(questions: &[Question]) -> Option<Vec<String>> {
    let joda = env::var("JODA_JAR").unwrap_or_else(|_| "/usr/share/java/joda-time.jar".to_owned());
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/against_java/Oracle.java");
    let mut command = Command::new("java");
    command
        .args(["-XX:TieredStopAtLevel=1", "-cp", &joda, source])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    let Some(mut java) = Path::new(&joda).exists().then(|| command.spawn().ok()).flatten() else {
        let missing = format!("this test needs JDK 17 and {joda}");
        assert!(env::var("CI").as_deref() != Ok("true"), "{missing}");
        // Not `eprintln!`, which the harness hides for a test that passes.
        std::io::stderr().write_all(format!("skipped: {missing}\n").as_bytes()).unwrap();
        return None;
    };
    let line = |question: &Question| {
        question.iter().map(|word| hex(word.as_bytes())).collect::<Vec<_>>().join(" ") + "\n"
    };
    let input: String = questions.iter().map(line).collect();
    let mut stdin = java.stdin.take().unwrap();
    std::thread::spawn(move || stdin.write_all(input.as_bytes()));
    let output = String::from_utf8(java.wait_with_output().unwrap().stdout).unwrap();
    let answers: Vec<_> =
        output.lines().map(|line| String::from_utf8(unhex(line)).unwrap()).collect();
    assert_eq!(answers.len(), questions.len(), "Java stopped early");
    Some(answers)
}

pub fn hex(bytes: &[u8]) -> String {
    bytes
        .iter()
        .flat_map(|byte| [byte >> 4, byte & 15])
        .filter_map(|digit| char::from_digit(digit.into(), 16))
        .collect()
}

pub fn unhex(text: &str) -> Vec<u8> {
    (0..text.len())
        .step_by(2)
        .map(|at| u8::from_str_radix(&text[at..at + 2], 16).unwrap())
        .collect()
}
