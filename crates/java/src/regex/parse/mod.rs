//! Reads the syntax of `java.util.regex.Pattern` into a tree.

mod class;
mod cursor;
mod escape;
mod property;

use super::tree::{Anchor, Greed, LINE_TERMINATORS, Node, class_of, complement};
use crate::PatternError;
use cursor::Cursor;
use escape::Escape;

const MAX_PATTERN_BYTES: usize = 32 * 1024;
const MAX_DEPTH: usize = 50;
const MAX_COUNT: u32 = 65_535;

type Parsed<T> = Result<T, PatternError>;

/// A parsed regex.
#[derive(Debug)]
pub(super) struct Syntax {
    pub tree: Node,
    /// One entry for each capturing group, from group 1.
    pub group_names: Vec<Option<String>>,
}

pub(super) fn parse(pattern: &str) -> Parsed<Syntax> {
    if pattern.len() > MAX_PATTERN_BYTES {
        return Err(PatternError::new(
            format!("the regex is longer than {MAX_PATTERN_BYTES} bytes"),
            "shorten it",
        ));
    }
    let mut parser = Parser {
        cursor: Cursor::new(pattern),
        flags: Flags::default(),
        group_names: Vec::new(),
        depth: 0,
    };
    let tree = parser.choice()?;
    if parser.peek().is_some() {
        return Err(parser.error("a `)` closes no group", ESCAPE_IT));
    }
    Ok(Syntax { tree, group_names: parser.group_names })
}

const ESCAPE_IT: &str =
    "to match the character itself, put a backslash before it (two in a conf file)";

#[derive(Clone, Copy, Default)]
struct Flags {
    ignore_case: bool,
    unicode_case: bool,
    unicode_classes: bool,
    multiline: bool,
    dot_all: bool,
    unix_lines: bool,
    comments: bool,
}

struct Parser {
    cursor: Cursor,
    flags: Flags,
    group_names: Vec<Option<String>>,
    depth: usize,
}

impl Parser {
    fn choice(&mut self) -> Parsed<Node> {
        let mut branches = vec![self.sequence()?];
        while self.eat('|') {
            branches.push(self.sequence()?);
        }
        Ok(Node::choice(branches))
    }

    fn sequence(&mut self) -> Parsed<Node> {
        let mut nodes = Vec::new();
        while let Some(c) = self.peek().filter(|c| !matches!(c, '|' | ')')) {
            if let Some(atom) = self.atom(c)? {
                nodes.push(self.repeated(atom)?);
            }
        }
        Ok(Node::sequence(nodes))
    }

    /// `None` for a group that only sets flags.
    fn atom(&mut self, first: char) -> Parsed<Option<Node>> {
        // Java lets a count repeat nothing, as the second does in `a{2}{3}`.
        if first == '{' {
            return Ok(Some(Node::EMPTY));
        }
        self.next();
        let Flags { multiline, unix_lines, dot_all, .. } = self.flags;
        Ok(Some(match first {
            '(' => return self.nested(Self::group),
            '[' => Node::Class(self.nested(Self::class)?),
            '^' if multiline => Node::Anchor(Anchor::LineStart { unix_lines }),
            '^' => Node::Anchor(Anchor::TextStart),
            '$' if multiline => Node::Anchor(Anchor::LineEnd { unix_lines }),
            '$' => Node::Anchor(Anchor::LastLineEnd { unix_lines }),
            '.' if dot_all => Node::Class(complement(class_of(&[]))),
            '.' if unix_lines => Node::Class(complement(class_of(&[('\n', '\n')]))),
            '.' => Node::Class(complement(class_of(&LINE_TERMINATORS.map(|c| (c, c))))),
            '?' | '*' | '+' => {
                return Err(self.error(format!("`{first}` has nothing to repeat"), ESCAPE_IT));
            }
            '\\' => match self.escape()? {
                Escape::CodePoint(code) => Node::Class(self.range(code, code)),
                Escape::Class(class) => Node::Class(class),
                Escape::Other(node) => node,
            },
            c => Node::Class(self.range(c.into(), c.into())),
        }))
    }

    fn repeated(&mut self, node: Node) -> Parsed<Node> {
        let (min, max) = match self.next_if(|c| "?*+{".contains(c)) {
            None => return Ok(node),
            Some('?') => (0, Some(1)),
            Some('*') => (0, None),
            Some('+') => (1, None),
            Some(_) => self.counts()?,
        };
        let greed = match self.next_if(|c| "?+".contains(c)) {
            None => Greed::Greedy,
            Some('?') => Greed::Lazy,
            Some(_) => Greed::Possessive,
        };
        Ok(Node::Repeat { node: Box::new(node), min, max, greed })
    }

    fn counts(&mut self) -> Parsed<(u32, Option<u32>)> {
        let starts_with_digit = self.cursor.ahead(0).is_some_and(|c| c.is_ascii_digit());
        let min = self.number(10, usize::MAX).filter(|_| starts_with_digit);
        let max = if self.eat(',') { self.number(10, usize::MAX) } else { min };
        match min {
            Some(min) if self.eat('}') => match max.unwrap_or(min) {
                largest if largest < min => {
                    Err(self.error("a count's limits are reversed", "put the smaller first"))
                }
                largest if largest > MAX_COUNT => {
                    Err(self.error(format!("a count is above {MAX_COUNT}"), "use * or +"))
                }
                _ => Ok((min, max)),
            },
            _ => Err(self.error("`{` starts no count such as {2,5}", ESCAPE_IT)),
        }
    }

    fn group(&mut self) -> Parsed<Option<Node>> {
        let outer_flags = self.flags;
        let node = if !self.eat('?') {
            self.capture(None)?
        } else if self.eat('>') {
            Node::Atomic(Box::new(self.choice()?))
        } else {
            let behind = self.eat('<');
            if let Some(kind) = self.next_if(|c| "=!".contains(c)) {
                Node::Look { behind, negated: kind == '!', node: Box::new(self.choice()?) }
            } else if behind {
                let name = self.group_name()?;
                self.capture(Some(name))?
            } else if self.set_flags()? == ':' {
                self.choice()?
            } else {
                return Ok(None);
            }
        };
        if !self.eat(')') {
            return Err(self.error("a `(` is not closed", ESCAPE_IT));
        }
        self.flags = outer_flags;
        Ok(Some(node))
    }

    fn capture(&mut self, name: Option<String>) -> Parsed<Node> {
        if name.is_some() && self.group_names.contains(&name) {
            return Err(self.error("two groups have the same name", "rename one"));
        }
        self.group_names.push(name);
        Ok(Node::Capture { group: self.group_names.len(), node: Box::new(self.choice()?) })
    }

    /// Reads `name>`.
    fn group_name(&mut self) -> Parsed<String> {
        let name: String =
            std::iter::from_fn(|| self.next_if(|c| c.is_ascii_alphanumeric())).collect();
        if name.starts_with(|c: char| c.is_ascii_alphabetic()) && self.eat('>') {
            return Ok(name);
        }
        Err(self.error(
            "a group's name is not valid",
            "use a letter, then letters and digits, between < and >",
        ))
    }

    /// Reads flags up to a `:` or `)`, and returns which it was.
    fn set_flags(&mut self) -> Parsed<char> {
        let mut on = true;
        loop {
            match self.next() {
                Some(end @ (':' | ')')) => return Ok(end),
                Some('-') if on => on = false,
                Some('i') => self.flags.ignore_case = on,
                Some('u') => self.flags.unicode_case = on,
                Some('U') => (self.flags.unicode_classes, self.flags.unicode_case) = (on, on),
                Some('m') => self.flags.multiline = on,
                Some('s') => self.flags.dot_all = on,
                Some('d') => self.flags.unix_lines = on,
                Some('x') => self.flags.comments = on,
                _ => {
                    return Err(self.error(
                        "`(?` starts no supported kind of group",
                        "the flags are idmsuxU, and a named group is (?<name>...)",
                    ));
                }
            }
        }
    }

    fn nested<T>(&mut self, read: fn(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == MAX_DEPTH {
            return Err(self.error(
                format!("groups and classes nest more than {MAX_DEPTH} deep"),
                "flatten them",
            ));
        }
        self.depth += 1;
        let inner = read(self);
        self.depth -= 1;
        inner
    }
}
