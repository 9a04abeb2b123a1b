use millrace_java::{Charset, Malformed};

use crate::oracle::{self, ask, compare, hex, question, unhex};

const UNICODE: [&str; 4] = ["UTF-8", "UTF-16", "UTF-16BE", "UTF-16LE"];
const SINGLE_BYTE: &str = "US-ASCII ISO-8859-1 ISO-8859-2 ISO-8859-3 ISO-8859-4 ISO-8859-5 ISO-8859-6 ISO-8859-7 ISO-8859-8 \
    ISO-8859-9 ISO-8859-13 ISO-8859-15 ISO-8859-16 windows-1250 windows-1251 windows-1252 windows-1253 windows-1254 windows-1255 \
    windows-1256 windows-1257 windows-1258 x-windows-874 KOI8-R IBM866";
const MULTI_BYTE: [(&str, &str); 11] = [
    ("GBK", "订单：朱镕基，１２♁"),
    ("x-mswin-936", "订单€"),
    ("GB2312", "订单：朱镕基・―"),
    ("GB18030", "订单😀€한"),
    ("Big5", "訂單，功能"),
    ("x-windows-950", "訂單"),
    ("Shift_JIS", "注文ｱｲ表ソ—〜‖−¢£¬"),
    ("windows-31j", "注文①ｱ"),
    ("EUC-JP", "注文ｱｲ—〜‖−¢£¬"),
    ("EUC-KR", "주문똠"),
    ("x-windows-949", "주문똠"),
];

fn all_names<'a>() -> impl Iterator<Item = &'a str> {
    UNICODE
        .into_iter()
        .chain(SINGLE_BYTE.split_whitespace())
        .chain(MULTI_BYTE.map(|(name, _)| name))
}

fn decode(arguments: &[String]) -> Option<String> {
    let malformed = [Malformed::Fail, Malformed::Replace, Malformed::Ignore]
        .into_iter()
        .find(|policy| format!("{policy:?}") == arguments[2]);
    let mut out = String::new();
    Charset::for_name(&arguments[0])?.decode(&unhex(&arguments[1]), malformed?, &mut out).ok()?;
    Some(out)
}

fn encode(arguments: &[String]) -> Option<String> {
    let mut out = Vec::new();
    Charset::for_name(&arguments[0])?.encode(&arguments[1], &mut out);
    Some(hex(&out))
}

#[test]
fn every_alias_names_the_same_charset() {
    let Some(aliases) =
        ask(&all_names().map(|name| question(&["aliases", name])).collect::<Vec<_>>())
    else {
        return;
    };
    let names = aliases
        .iter()
        .flat_map(|list| list.split(' '))
        .chain(all_names())
        .chain(["utf_8", "UTF-8 ", ""]);
    let questions: Vec<_> = names
        .filter(|name| *name != "default")
        .map(|name| question(&["charset", &name.to_uppercase()]))
        .collect();
    compare(&questions, |arguments| Some(Charset::for_name(&arguments[0])?.name().to_owned()));
}

#[test]
fn text_encodes_as_in_java() {
    let european: String = ('\0'..'\u{500}').chain("€’中😀\u{fffd}".chars()).collect();
    let mut questions: Vec<_> = UNICODE
        .into_iter()
        .chain(SINGLE_BYTE.split_whitespace())
        .map(|name| question(&["encode", name, &european]))
        .collect();
    questions.extend(
        MULTI_BYTE.map(|(name, text)| question(&["encode", name, &format!("a\\{text}~😀")])),
    );
    questions.push(question(&["encode", "UTF-16", ""]));
    compare(&questions, encode);
}

#[test]
fn bytes_decode_as_in_java() {
    let mut questions = Vec::new();
    for name in SINGLE_BYTE.split_whitespace() {
        questions.extend((0..=255).map(|byte| question(&["decode", name, &hex(&[byte]), "Fail"])));
    }
    // The one byte of a code page that the web's tables have and Java's lack.
    questions.retain(|question| question[1..3] != ["windows-1255", "ca"]);
    let mut rng = oracle::rng();
    for policy in ["Fail", "Replace", "Ignore"] {
        for _ in 0..1000 {
            let bytes =
                [0x41, 0x80, 0x90, 0xA0, 0xBF, 0xC0, 0xC3, 0xE0, 0xE4, 0xED, 0xF0, 0xF4, 0xFF];
            let raw: Vec<u8> = (0..rng.usize(..7)).filter_map(|_| rng.choice(bytes)).collect();
            questions.push(question(&["decode", "UTF-8", &hex(&raw), policy]));
        }
        for name in &UNICODE[1..] {
            let samples = [
                "feff0041",
                "fffe4100",
                "004100",
                "d83dde00",
                "3dd800de",
                "0041dcdc0041",
                "0041d8d8",
                "",
            ];
            questions.extend(samples.map(|raw| question(&["decode", name, raw, policy])));
        }
        for (name, text) in MULTI_BYTE {
            let raw = encode(&[name.to_owned(), text.repeat(100)]).unwrap();
            questions.extend(
                [raw.clone(), raw + "e0"].map(|raw| question(&["decode", name, &raw, policy])),
            );
        }
    }
    compare(&questions, decode);
}
