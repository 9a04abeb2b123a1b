//! Random regexes and texts for tests, over so few characters that they often match.

use fastrand::Rng;

const CHARACTERS: [&str; 24] = [
    "a",
    "a",
    "b",
    "c",
    " ",
    "1",
    "A",
    "中",
    "é",
    r"\n",
    r"\r",
    ".",
    ".",
    r"\s",
    r"\S",
    r"\d",
    r"\w",
    r"\W",
    "[ab]",
    "[^a]",
    "[^ é]",
    "[a-c&&[^b]]",
    r"[\u4e00-\u9fa5]",
    r"\p{L}",
];
const ANCHORS: [&str; 9] = ["^", "$", "$", r"\b", r"\B", r"\z", r"\Z", "(?m:^)", "(?m:$)"];
const LOOKS: [&str; 5] = ["(?=a)", "(?! )", "(?<=b)", r"(?<!\s|ab)", "(?>a*|b)"];
const COUNTS: [&str; 9] = ["*", "*", "+", "+", "?", "{2}", "{1,3}", "{0,2}", "{2,}"];

fn pick(rng: &mut Rng, choices: &[&'static str]) -> &'static str {
    choices[rng.usize(..choices.len())]
}

pub fn pattern(rng: &mut Rng) -> String {
    pick(rng, &["", "", "", "", "", "(?i)", "(?s)", "(?dm)", "(?d)"]).to_owned()
        + &choice(rng, 2, true)
}

pub fn text(rng: &mut Rng) -> String {
    let pieces = [
        "a", "a", "b", "b", "c", " ", " ", "1", "A", "aaaaaaa", "ab", "中", "é", "\n", "\r",
        "\r\n", "\u{2028}", "—",
    ];
    let kinds = [11, 11, 13, pieces.len()][rng.usize(..4)];
    let length = [4, 10, 60][rng.usize(..3)];
    (0..rng.usize(..length)).map(|_| pick(rng, &pieces[..kinds])).collect()
}

fn choice(rng: &mut Rng, depth: u32, captures: bool) -> String {
    let branches = [1, 1, 1, 2, 3][rng.usize(..5)];
    let mut sequence =
        || (0..rng.usize(1..5)).map(|_| term(rng, depth, captures)).collect::<String>();
    (0..branches).map(|_| sequence()).collect::<Vec<_>>().join("|")
}

fn term(rng: &mut Rng, depth: u32, captures: bool) -> String {
    let open = if captures && rng.bool() { "(" } else { "(?:" };
    let count = pick(rng, &COUNTS).to_owned() + pick(rng, &["", "", "", "", "?", "?", "+"]);
    match rng.usize(..40) {
        0..4 => pick(rng, &ANCHORS).to_owned(),
        4 => pick(rng, &LOOKS).to_owned(),
        5..12 if depth > 0 => format!(
            "{open}{}){}",
            choice(rng, depth - 1, captures),
            pick(rng, &["", "", "?", "??"])
        ),
        // A repeated group is never empty and holds no other, for there Java's engine has quirks.
        12..14 if depth > 0 => {
            format!("(?:{}(?:{})){count}", pick(rng, &CHARACTERS), choice(rng, 0, false))
        }
        14..26 => pick(rng, &CHARACTERS).to_owned() + &count,
        _ => pick(rng, &CHARACTERS).to_owned(),
    }
}
