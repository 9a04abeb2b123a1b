//! The names that Kafka allows a topic.

const LONGEST_NAME: usize = 249;

pub fn check(name: &str) -> Result<(), &'static str> {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    match name {
        "" | "." | ".." => Err("a topic's name cannot be empty, `.` or `..`"),
        _ if name.len() > LONGEST_NAME => Err("a topic's name has at most 249 characters"),
        _ if !name.bytes().all(is_allowed) => {
            Err("a topic's name has only ASCII letters, digits, `.`, `_` and `-`")
        }
        _ => Ok(()),
    }
}

pub fn parse(name: &str) -> Result<String, &'static str> {
    check(name).map(|()| name.to_owned())
}
