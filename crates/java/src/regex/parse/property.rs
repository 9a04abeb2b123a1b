//! The names in `\p{...}`, each defined by a class in the `regex` crate's syntax.

use regex_syntax::hir::{self, HirKind};

use super::Flags;
use crate::regex::tree::{Class, class_of};

const CASED: &str = r"\p{Lowercase}\p{Uppercase}\p{Lt}";
const CATEGORIES: &str = "C Cc Cf Cn Co L LC Ll Lm Lo Lt Lu M Mc Me Mn N Nd Nl No \
                          P Pc Pd Pe Pf Pi Po Ps S Sc Sk Sm So Z Zl Zp Zs";

pub(super) fn lookup(name: &str, flags: Flags) -> Option<Class> {
    let ignore_case = flags.ignore_case;
    if let Some((key, value)) = name.split_once('=') {
        match key.to_ascii_lowercase().as_str() {
            "sc" | "script" => script(value),
            "blk" | "block" => block(value),
            "gc" | "general_category" => category(value, ignore_case),
            _ => None,
        }
    } else if let Some(name) = name.strip_prefix("In") {
        block(name)
    } else if let Some(name) = name.strip_prefix("Is") {
        binary(name, ignore_case).or_else(|| category(name, ignore_case)).or_else(|| script(name))
    } else {
        let unicode = if flags.unicode_classes { unicode_posix(name, ignore_case) } else { None };
        unicode.or_else(|| category(name, ignore_case))
    }
}

pub(super) fn horizontal_space() -> Class {
    defined_as(r"\t\p{Zs}\x{180E}").expect("the definition is valid")
}

/// General categories, the ASCII-only POSIX names and the methods of `Character`.
fn category(name: &str, ignore_case: bool) -> Option<Class> {
    match name {
        "Lu" | "Ll" | "Lt" if ignore_case => defined_as(r"\p{LC}"),
        "Lower" | "Upper" if ignore_case => defined_as("[:alpha:]"),
        "javaLowerCase" | "javaUpperCase" | "javaTitleCase" if ignore_case => defined_as(CASED),
        "ASCII" | "Alnum" | "Alpha" | "Blank" | "Cntrl" | "Digit" | "Graph" | "Lower" | "Print"
        | "Punct" | "Space" | "Upper" | "XDigit" => {
            defined_as(&format!("[:{}:]", name.to_ascii_lowercase()))
        }
        "Cs" => Some(Class::empty()),
        "L1" => defined_as(r"\x00-\xFF"),
        "all" => defined_as(r"\p{Any}"),
        "LD" | "javaLetterOrDigit" => defined_as(r"\pL\p{Nd}"),
        "javaLetter" => defined_as(r"\pL"),
        "javaDigit" => defined_as(r"\p{Nd}"),
        "javaLowerCase" | "javaUpperCase" | "javaTitleCase" | "javaAlphabetic"
        | "javaIdeographic" => binary(&name["java".len()..], false),
        "javaDefined" => defined_as(r"\P{Cn}"),
        "javaSpaceChar" => defined_as(r"\pZ"),
        "javaWhitespace" => defined_as(r"\t-\r\x1C-\x1F[\pZ--[\xA0\u2007\u202F]]"),
        "javaISOControl" => defined_as(r"\p{Cc}"),
        "javaMirrored" => defined_as(r"\p{Bidi_Mirrored}"),
        _ if CATEGORIES.split(' ').any(|known| known == name) => {
            defined_as(&format!(r"\p{{gc={name}}}"))
        }
        _ => None,
    }
}

fn binary(name: &str, ignore_case: bool) -> Option<Class> {
    match name.to_ascii_lowercase().as_str() {
        "alphabetic" => unicode_posix("alpha", ignore_case),
        "lowercase" => unicode_posix("lower", ignore_case),
        "uppercase" => unicode_posix("upper", ignore_case),
        "control" => unicode_posix("cntrl", ignore_case),
        "punctuation" => unicode_posix("punct", ignore_case),
        "whitespace" | "white_space" => unicode_posix("space", ignore_case),
        "hexdigit" | "hex_digit" => unicode_posix("xdigit", ignore_case),
        "titlecase" => defined_as(if ignore_case { CASED } else { r"\p{Lt}" }),
        "letter" => defined_as(r"\pL"),
        "word" => defined_as(r"\w"),
        "assigned"
        | "ideographic"
        | "joincontrol"
        | "join_control"
        | "noncharactercodepoint"
        | "noncharacter_code_point" => defined_as(&format!(r"\p{{{name}}}")),
        _ => unicode_posix(name, ignore_case),
    }
}

fn unicode_posix(name: &str, ignore_case: bool) -> Option<Class> {
    defined_as(match name.to_ascii_lowercase().as_str() {
        "lower" | "upper" if ignore_case => CASED,
        "lower" => r"\p{Lowercase}",
        "upper" => r"\p{Uppercase}",
        "alpha" => r"\p{Alphabetic}",
        "alnum" => r"\p{Alphabetic}\p{Nd}",
        "digit" => r"\p{Nd}",
        "xdigit" => r"\p{Nd}\p{Hex_Digit}",
        "space" => r"\p{White_Space}",
        "blank" => r"\t\p{Zs}",
        "punct" => r"\pP",
        "cntrl" => r"\p{Cc}",
        "graph" => r"^\pZ\p{Cc}\p{Cn}",
        "print" => r"^\p{Zl}\p{Zp}\p{Cc}\p{Cn}",
        _ => return None,
    })
}

fn script(name: &str) -> Option<Class> {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_');
    if is_plain { defined_as(&format!(r"\p{{sc={name}}}")) } else { None }
}

fn block(name: &str) -> Option<Class> {
    let squeezed = |name: &str| name.replace([' ', '_', '-'], "").to_ascii_lowercase();
    let wanted = match squeezed(name).as_str() {
        "greek" => "greekandcoptic".to_owned(),
        other => other.to_owned(),
    };
    // Every block starts at a multiple of 16.
    let mut code = 0;
    while code <= char::MAX.into() {
        match char::from_u32(code).and_then(unicode_blocks::find_unicode_block) {
            Some(block) if squeezed(block.name()) == wanted => {
                return Some(class_of(&[(
                    char::from_u32(block.start())?,
                    char::from_u32(block.end())?,
                )]));
            }
            Some(block) => code = block.end() + 1,
            None => code += 16,
        }
    }
    None
}

fn defined_as(members: &str) -> Option<Class> {
    match regex_syntax::parse(&format!("[{members}]")).ok()?.into_kind() {
        HirKind::Class(hir::Class::Unicode(class)) => Some(class),
        HirKind::Literal(literal) => {
            str::from_utf8(&literal.0).ok()?.chars().next().map(|c| class_of(&[(c, c)]))
        }
        _ => None,
    }
}
