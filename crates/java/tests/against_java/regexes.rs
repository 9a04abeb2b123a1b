use millrace_java::{Regex, Replacement};

use crate::oracle::{self, Question, compare, pick, question};
use crate::regex_samples as samples;

/// What `matches`, `find`, `replaceAll` and `split` make of a text.
fn observe(arguments: &[String]) -> Option<String> {
    let [pattern, text] = arguments else { unreachable!() };
    let regex = Regex::new(pattern).ok()?;
    let mut matcher = regex.matcher();
    let mut out = format!("{} ", Regex::whole(pattern).ok()?.matcher().is_match(text).unwrap());
    let is_match = matcher.is_match(text).unwrap();
    assert_eq!(matcher.find(text).unwrap(), is_match, "{arguments:?}");
    for index in (0..=regex.group_count()).filter(|_| is_match) {
        out += &matcher.group(index).map_or("- ".to_owned(), |range| format!("{range:?} "));
    }
    let pieces = regex.split(text).unwrap();
    Some(format!("{out}{} {}{}", replace(&regex, text, "<$0>")?, pieces.len(), pieces.join(";")))
}

fn replace(regex: &Regex, text: &str, replacement: &str) -> Option<String> {
    let mut out = String::new();
    let changed = regex
        .matcher()
        .replace_all(text, &Replacement::parse(replacement, regex).ok()?, &mut out)
        .unwrap();
    Some(if changed { out } else { out + text })
}

fn each_on_each(patterns: &str, texts: &[&str]) -> Vec<Question> {
    patterns
        .split_whitespace()
        .flat_map(|pattern| texts.iter().map(move |text| question(&["regex", pattern, text])))
        .collect()
}

#[test]
fn random_regexes_match_as_in_java() {
    let mut rng = oracle::rng();
    let questions: Vec<_> = (0..2500)
        .map(|_| question(&["regex", &samples::pattern(&mut rng), &samples::text(&mut rng)]))
        .collect();
    compare(&questions, observe);
}

#[test]
fn corners_of_the_syntax_are_read_as_in_java() {
    let patterns = r"
        a++a a*+b \<a\> [a-z&&[^b]] [^a[b]] [^a-c&&b-d] []a] [^]a] [a-] [-a] [\d-x] [a-\d] [b-a] [a&b] [&&a]
        [a-c&&b-d&&c] [[:alpha:]] [\Qa-c\E] \Qa.b\E+ \Q[a \Q\\E a\Q\E+ \Q1\E \0141 \0477 \08 \x61 \x{4e2d} \x6
        \x{110000} \u0061 \uD83D\uDE00 [\uD800-\uDFFF] [\u0000-\uD7FF]+ \cJ \e \a \h \H \v \V [\v-\r] \R \R\n
        \X \y \E \ a{2}{3} {2} a{,2} a{2,1} a{ a{1 a} a] * a** a?* ( ) (?) (?i (?z) (?P<n>a) (?<1>a) (?#a)
        (?<n>a)\k<n> (?<n>a)(?<n>b) \k<n> (a)\1 (a)\11 (a)|\2 (?i)(a)\1 (a)?\1b (a(?i)b)b a(?i)b|c (?i)É (?iu)É
        (?i)[^a] (?i)[A-C]+ (?i-i)A (?x)a#b (?x)[a#] (?U)\w+ (?U)\d (?U)\s (?<=a{1,3})b (?<!^|a)b \Ga \Aa [\b]
        [\A] [\1] (a|b)*c (a*)*b (a*)+ (?:a|ab)+c (\w+\s?)+$ (a){2} ((a)|b)+ (?:(a)|b){2} (a){0}b | () (|a) a|
        (?m)^ (?m)$ $ ^ \b \B (?:a|ab){2}+c (a|ab){2}+c (\w\.){2}\w (?:){3} ^* $+ \b+a (?=a)*a
    ";
    let texts = [
        "",
        "aab abc aAB",
        "<a> a.b.c [a ]-&:\\ 1a1 aa1 '7",
        "é中１\u{3000}\u{a0}\t\x0b\x1b\x07x",
        "a\r\nb\n\r",
        "abac",
    ];
    let mut questions = each_on_each(patterns, &texts);
    questions.extend(each_on_each(r"b\n?(?>a*|b)\n a*(?:é\r){0,2}+\B", &["b\n", "aaa\r"]));
    questions.extend(each_on_each(r"\uD83D\uDE00 . [^a] \x{1F600}+ ^.{3}$", &["a😀😀"]));
    questions.push(question(&["regex", "(?x) a b + # c\n [ c d ] \\  ", "abbd "]));
    compare(&questions, observe);
}

#[test]
fn character_properties_are_javas() {
    let names = "Lower Upper ASCII Alpha Digit Alnum Punct Graph Print Blank Cntrl XDigit Space L Lu Ll Lo N Nd P Pd S Sc Z Zl Zs C Cc Cs M \
        LD L1 all IsL IsLu IsHan IsLatin IsHani IsAlphabetic IsAlpha IsDigit IsLetter IsIdeographic IsPunctuation IsPunct IsControl \
        IsWhite_Space IsHex_Digit IsAssigned IsLowercase IsTitlecase IsJoin_Control IsWord InCJKUnifiedIdeographs InGreek InHiragana \
        InCJK_Symbols_And_Punctuation InBasicLatin InLatin-1Supplement sc=Han block=Cyrillic gc=Lu javaLowerCase javaUpperCase \
        javaWhitespace javaDigit javaLetter javaLetterOrDigit javaMirrored javaSpaceChar Han alpha IsNothing InNothing";
    let text: String = ('\0'..='\u{ff}')
        .chain("ǅΩωЖあ中，。１€\u{301}\u{2007}\u{2028}\u{200d}\u{3000}".chars())
        .collect();
    let patterns: String = names
        .split_whitespace()
        .map(|name| format!(r"\p{{{name}}}+ (?i)\P{{{name}}}+ (?U)[\p{{{name}}}]+ "))
        .collect();
    compare(&each_on_each(&patterns, &[&text]), observe);
}

#[test]
fn replacements_are_read_as_in_java() {
    let mut rng = oracle::rng();
    let pieces =
        ["$", "$1", "$2", "$3", "0", "1", "x", "\\", "\\$", "${n}", "${m}", "${", "}", "中"];
    let patterns = ["(a)(?<n>b)?", "(((((((((((a))))))))))b?)", "a*"];
    let questions: Vec<_> = (0..1000)
        .map(|_| {
            let replacement: String =
                (0..rng.usize(..4)).map(|_| pick(&mut rng, &pieces)).collect();
            question(&["replace", pick(&mut rng, &patterns), "中ab a", &replacement])
        })
        .collect();
    compare(&questions, |arguments| {
        replace(&Regex::new(&arguments[0]).ok()?, &arguments[1], &arguments[2])
    });
}
