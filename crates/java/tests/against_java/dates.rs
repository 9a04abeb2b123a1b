use millrace_java::{DateFormat, JodaParser, Zone};

use crate::oracle::{self, compare, pick, question};

const YEAR_MILLIS: i64 = 31_556_952_000;
const ZONES: [&str; 7] = [
    "UTC",
    "Asia/Shanghai",
    "America/New_York",
    "Europe/Berlin",
    "America/St_Johns",
    "Australia/Sydney",
    "Asia/Kolkata",
];

fn format(pattern: &str, millis: i64, zone: &str) -> Option<String> {
    let mut out = String::new();
    DateFormat::parse(pattern).ok()?.format(millis, &Zone::parse(zone)?, &mut out);
    Some(out)
}

#[test]
fn zone_ids_mean_what_they_do_in_java() {
    let ids = "GMT GMT0 UTC UT Z utc GMT+8 GMT-8 GMT+08 GMT+0800 GMT+530 GMT+5:30 GMT+05:7 GMT+24 GMT+23:59 GMT+8:60 GMT+ \
        GMT+-8 GMT8 GMT+0 GMT+008 GMT+8:00:00 UTC+8 +08:00 Etc/GMT+8 asia/shanghai Asia/Beijing PRC ROC EST5EDT CET EST MST HST \
        EDT ACT AET AGT ART AST BET BST CAT CNT CST CTT EAT ECT IET IST JST MIT NET NST PLT PNT PRT PST SST VST";
    let mut rng = oracle::rng();
    let mut questions = Vec::new();
    for id in ids.split_whitespace().chain([""]) {
        questions.extend(
            ["1420070400000", "1435708800000"].map(|millis| question(&["zone", id, millis])),
        );
    }
    for _ in 0..3000 {
        questions.push(question(&[
            "zone",
            pick(&mut rng, &ZONES),
            &rng.i64(0..500 * YEAR_MILLIS).to_string(),
        ]));
    }
    compare(&questions, |arguments| {
        Some(Zone::parse(&arguments[0])?.offset_seconds(arguments[1].parse().unwrap()).to_string())
    });
}

#[test]
fn dates_print_as_with_simple_date_format() {
    let mut rng = oracle::rng();
    let mut questions = Vec::new();
    for _ in 0..6000 {
        let mut pattern = String::new();
        for _ in 0..rng.usize(..6) {
            pattern += &rng
                .choice("GyYMLwWDdFEuaHkKhmsSZX".chars().collect::<Vec<_>>())
                .unwrap()
                .to_string()
                .repeat(rng.usize(1..5));
            pattern += pick(
                &mut rng,
                &["", "-", "-", " ", ".", "'T'", "''", "'o''c'", "年", "", ":", "'", "q"],
            );
        }
        let new_year = rng.i64(2..130) * YEAR_MILLIS + rng.i64(-YEAR_MILLIS / 40..YEAR_MILLIS / 40);
        let millis = [new_year, rng.i64(0..60 * YEAR_MILLIS), rng.i64(0..9000 * YEAR_MILLIS)]
            [rng.usize(..3)];
        questions.push(question(&[
            "format",
            &pattern,
            &millis.to_string(),
            pick(&mut rng, &ZONES),
        ]));
    }
    for zone in ZONES.into_iter().chain(["GMT", "GMT+8", "GMT-0:30", "CST"]) {
        questions.extend(
            ["1420070400000", "1435708800000"]
                .map(|millis| question(&["format", "z Z XXX", millis, zone])),
        );
    }
    questions.push(question(&[
        "format",
        "G yyyy-MM-dd HH:mm:ss.SSS",
        &i64::MAX.to_string(),
        "UTC",
    ]));
    questions.push(question(&["format", "G yyyy-MM-dd HH:mm:ss.SSS", "-1", "UTC"]));
    compare(&questions, |arguments| {
        format(&arguments[0], arguments[1].parse().unwrap(), &arguments[2])
    });
}

#[test]
fn dates_are_read_as_by_joda() {
    // Each pattern for Joda, with one that prints a text for it.
    let same = [
        "yyyy-MM-dd HH:mm:ss,SSS",
        "yyyy-MM-dd'T'HH:mm:ss.SSSZ",
        "dd/MMM/yyyy:HH:mm:ss Z",
        "yyyyMMddHHmmssSSS",
        "yyMMdd HHmmss",
        "MMM d HH:mm:ss",
        "EEE MMM dd HH:mm:ss z yyyy",
        "EEEE, MMMM d, yy h:mm a",
        "yyyy年M月d日 k时",
        "HH:mm",
        "yyyy DDD KK a",
        "yyyy-MM",
        "dd",
        "EEE",
        "hh:mm",
        "G yyyy-MM-dd",
        "yyyy-MM-dd HH a",
        "ss.S",
        "d/M/y",
        "YYYY-MM-dd",
        "yyyy ww",
    ];
    let others = [
        ("xxxx-'W'ww-e", "YYYY-'W'ww-u"),
        ("xx ww", "YY ww"),
        ("yyyy-MM-dd HH:mmZZ", "yyyy-MM-dd HH:mmXXX"),
        ("HH:mmZ", "HH:mmXXX:ss.SSS"),
        ("ss.SSSSSS", "ss.SSSmmm"),
        ("yyyy-MM-dd HH ZZZ", "yyyy-MM-dd HH 'Asia/Tokyo'"),
        ("yy-MM", "yyyy-MM"),
        ("yyyy 'at", "yyyy 'AT'"),
        ("yyyy-MM-dd EEE", "yyyy-MM-dd 'sun'"),
        ("", "yyyy"),
        ("yyyy X", "yyyy X"),
        ("yyyy zzzz", "yyyy z"),
    ];
    let mut rng = oracle::rng();
    let mut questions = Vec::new();
    for (pattern, printer) in same.map(|pattern| (pattern, pattern)).into_iter().chain(others) {
        for _ in 0..300 {
            let printed =
                format(printer, rng.i64(2 * YEAR_MILLIS..66 * YEAR_MILLIS), pick(&mut rng, &ZONES))
                    .unwrap();
            let mut text: Vec<char> = printed.chars().collect();
            let at = rng.usize(..text.len());
            match rng.usize(..6) {
                0 => drop(text.remove(at)),
                1 => text[at] = rng.choice(['0', '1', '3', '9', '-', '+', ' ', 'Z']).unwrap(),
                2 => text[at] = text[at].to_ascii_lowercase(),
                _ => {}
            }
            // A damaged year can be one for which releases of the zone database disagree.
            let is_intact = text.iter().copied().eq(printed.chars());
            let zone = if is_intact { pick(&mut rng, &ZONES) } else { "UTC" };
            questions.push(question(&["joda", pattern, &String::from_iter(text), zone]));
        }
    }
    for zone in ZONES {
        for day in ["03-08", "03-29", "04-05", "10-04", "10-25", "11-01"] {
            let half_hours =
                (0..9).map(|half| format!("2015-{day} {}:{}", half / 2, half % 2 * 30));
            questions
                .extend(half_hours.map(|text| question(&["joda", "yyyy-MM-dd H:m", &text, zone])));
        }
    }
    compare(&questions, |arguments| {
        Some(
            JodaParser::parse(&arguments[0])
                .ok()?
                .millis(&arguments[1], &Zone::parse(&arguments[2])?)?
                .to_string(),
        )
    });
}
