//! Every engine must give the same answer, whichever one a search ends up with.

use super::*;

#[test]
fn the_engines_agree() {
    let mut rng =
        fastrand::Rng::with_seed(std::env::var("SEED").map_or(7, |seed| seed.parse().unwrap()));
    let mut answers_by_engine = [0; 4];
    for _ in 0..600 {
        let regex = Regex::new(&samples::pattern(&mut rng)).unwrap();
        let (compiled, mut scratch) = (&*regex.0, None);
        for _ in 0..10 {
            let text = &samples::text(&mut rng);
            let start = text.char_indices().nth(rng.usize(..4) / 3).map_or(0, |(at, _)| at);
            let run = |engine: &mut dyn FnMut(&mut [usize]) -> Option<Outcome>| {
                let mut slots = vec![0; 2 * regex.group_count() + 2];
                let outcome = engine(&mut slots).filter(|outcome| *outcome != Outcome::GaveUp)?;
                Some((outcome == Outcome::Match).then_some(slots))
            };
            let Some(expected) =
                run(&mut |slots| Some(compiled.pcre.search(&mut scratch, text, start, slots)))
            else {
                continue;
            };
            let tested =
                run(&mut |slots| Some(compiled.tester.as_ref()?.search(text, start, slots)));
            let answers = [
                run(&mut |slots| Some(compiled.finder.as_ref()?.search(text, start, slots))),
                run(&mut |slots| Some(compiled.automaton()?.search(text, start, slots))),
                run(&mut |slots| {
                    Some(compiled.pcre.search_timed(&mut scratch, text, start, slots))
                }),
                tested.map(|found| found.map(|slots| expected.clone().unwrap_or(slots))),
            ];
            for (engine, answer) in answers.into_iter().enumerate() {
                if let Some(answer) = answer {
                    assert_eq!(
                        answer, expected,
                        "engine {engine}, {regex:?} on {text:?} from {start}"
                    );
                    answers_by_engine[engine] += 1;
                }
            }
        }
    }
    assert!(answers_by_engine.iter().all(|count| *count > 1500), "{answers_by_engine:?}");
}

#[test]
fn the_scanner_takes_typical_log_regexes() {
    for pattern in [
        r"\s?\d{4}-\d\d-\d\d\s\d\d:\d\d:\d\d,\d\d\d",
        r"^(?:\n)?(.+)\s(INFO|ERROR|WARN)\s(.+)$",
        r#"(\d{1,3}\.){3}\d+ \[(.*?)\] "([^"]*)"(?: (\S+))?"#,
        r"用户([\u4e00-\u9fa5]{2,4})登录",
    ] {
        let regex = Regex::new(pattern).unwrap();
        assert!(regex.0.finder.is_some() && regex.0.tester.is_some(), "{pattern}");
    }
}
