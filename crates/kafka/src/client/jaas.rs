//! Logins in the syntax of JAAS. No error quotes the text, which holds a password.

use millrace_config::Secret;

const MODULES: [&str; 2] = [
    "org.apache.kafka.common.security.plain.PlainLoginModule",
    "org.apache.kafka.common.security.scram.ScramLoginModule",
];
const MALFORMED: &str = "it is not of the form `MODULE required name=\"value\" …;`";

type Parsed<T> = Result<T, &'static str>;

#[derive(Clone, Debug)]
pub struct Account {
    pub username: String,
    pub password: Secret,
}

#[derive(PartialEq)]
enum Token {
    Text(String),
    Mark(char),
}

/// The value of `sasl.jaas.config`.
pub fn from_property(text: &str) -> Parsed<Account> {
    account(&tokens(text)?)
}

/// The `KafkaClient` entry of a login file.
pub fn from_file(text: &str) -> Parsed<Account> {
    let opening = [Token::Text("KafkaClient".to_owned()), Token::Mark('{')];
    let tokens = tokens(text.trim_start_matches('\u{feff}'))?;
    let start = tokens.windows(2).position(|pair| pair == opening);
    let entry = &tokens[start.ok_or("it has no `KafkaClient` entry")? + 2..];
    let end = entry.iter().position(|token| *token == Token::Mark('}')).ok_or(MALFORMED)?;
    account(&entry[..end])
}

fn account(tokens: &[Token]) -> Parsed<Account> {
    let [Token::Text(module), Token::Text(_flag), options @ .., Token::Mark(';')] = tokens else {
        return Err(MALFORMED);
    };
    if !MODULES.contains(&module.as_str()) {
        return Err("its module is neither Kafka's PlainLoginModule nor its ScramLoginModule");
    }
    let (mut username, mut password) = (None, None);
    for option in options.chunks(3) {
        let [Token::Text(name), Token::Mark('='), Token::Text(value)] = option else {
            return Err(MALFORMED);
        };
        match name.as_str() {
            "username" => username = Some(value.clone()),
            "password" => password = Some(Secret::new(value)),
            "tokenauth" if value.eq_ignore_ascii_case("true") => {
                return Err("Millrace cannot log in with a delegation token");
            }
            _ => {}
        }
    }
    let (username, password) = username.zip(password).ok_or("it lacks `username` or `password`")?;
    Ok(Account { username, password })
}

fn tokens(mut rest: &str) -> Parsed<Vec<Token>> {
    let is_mark = |c: char| "={};".contains(c);
    let mut tokens = Vec::new();
    loop {
        rest = rest.trim_start();
        let Some(first) = rest.chars().next() else { return Ok(tokens) };
        if let Some(comment) = rest.strip_prefix("/*") {
            rest = comment.split_once("*/").map_or("", |(_, after)| after);
        } else if first == '/' {
            rest = rest.split_once(['\n', '\r']).map_or("", |(_, after)| after);
        } else if first == '"' || first == '\'' {
            let (text, after) = quoted(&rest[1..], first)?;
            tokens.push(Token::Text(text));
            rest = after;
        } else if is_mark(first) {
            tokens.push(Token::Mark(first));
            rest = &rest[1..];
        } else {
            let ends_word = |c: char| c.is_whitespace() || is_mark(c) || "\"'/".contains(c);
            let (word, after) = rest.split_at(rest.find(ends_word).unwrap_or(rest.len()));
            tokens.push(Token::Text(word.to_owned()));
            rest = after;
        }
    }
}

/// With the escapes of Java's `StreamTokenizer`.
fn quoted(text: &str, quote: char) -> Parsed<(String, &str)> {
    let (mut value, mut chars) = (String::new(), text.chars());
    while let Some(c) = chars.next() {
        value.push(match c {
            _ if c == quote => return Ok((value, chars.as_str())),
            '\\' => escaped(&mut chars),
            _ => c,
        });
    }
    Err("a quotation mark is not closed")
}

fn escaped(chars: &mut std::str::Chars<'_>) -> char {
    match chars.next().unwrap_or_default() {
        'a' => '\x07',
        'b' => '\x08',
        'f' => '\x0c',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'v' => '\x0b',
        first @ '0'..='7' => {
            let mut code = first as u8 - b'0';
            for _ in 0..if first <= '3' { 2 } else { 1 } {
                let Some(digit) = chars.clone().next().and_then(|c| c.to_digit(8)) else { break };
                code = code * 8 + digit as u8;
                chars.next();
            }
            code.into()
        }
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_file_gives_its_client_entry_past_comments_and_other_entries() {
        let file = format!(
            "\u{feff}// KafkaClient {{\r\nClient {{ x.Krb5LoginModule required a=b; }};\r\n/* c */ KafkaClient {{\r\n {} required\r\n username=ann // me\r\n password='a\\101\\\\\"; }}//';\r\n}};",
            MODULES[1]
        );
        let account = from_file(&file).unwrap();
        assert_eq!((&*account.username, account.password.expose()), ("ann", "aA\\\"; }//"));
    }

    #[test]
    fn each_fault_is_named() {
        let plain = MODULES[0];
        for (text, cause) in [
            (format!("{plain} required username=\"a\" password=\"b\""), "not of the form"),
            (format!("{plain} required username=\"a\";"), "lacks"),
            (format!("{plain} required username=\"a\" password=\"b;"), "not closed"),
            (format!("{plain} required username=a password=b tokenauth=true;"), "token"),
            ("x.Krb5LoginModule required useKeyTab=true;".to_owned(), "its module"),
        ] {
            assert!(from_property(&text).unwrap_err().contains(cause), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), ..Default::default() })]

        #[test]
        fn any_quoted_password_comes_back(password in "[ -~é中]{0,20}") {
            let quoted = password.replace('\\', "\\\\").replace('"', "\\\"");
            let text = format!("{} required username=\"u\" password=\"{quoted}\";", MODULES[0]);
            let account = from_property(&text).unwrap();
            prop_assert_eq!(account.password.expose(), &password);
            for (cut, _) in text.char_indices() {
                prop_assert!(from_property(&text[..cut]).is_err());
            }
        }
    }
}
