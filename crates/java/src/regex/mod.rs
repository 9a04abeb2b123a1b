//! Regexes with the syntax and meaning of `java.util.regex`.
//!
//! A pattern is parsed once, into a tree that every engine is built from. A search goes to the
//! scanner, then PCRE2 within a step count, then an automaton, then PCRE2 within a time. An engine
//! either has Java's answer or gives up; giving up is never taken for "no match".

mod ahead;
mod automaton;
mod matcher;
mod parse;
mod pcre;
mod probe;
mod replacement;
#[cfg(test)]
mod samples;
mod scan;
#[cfg(test)]
mod tests;
mod tree;

use std::fmt;
use std::sync::{Arc, OnceLock};

use crate::{MatchError, PatternError};
use automaton::Automaton;
pub use matcher::Matcher;
use pcre::Pcre;
pub use replacement::Replacement;
use scan::Scanner;
use tree::{Anchor, Node};

/// In a slot, which holds the start or the end of a group: the group took no part in the match.
const UNSET: usize = usize::MAX;

/// What an engine made of a text.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Outcome {
    Match,
    NoMatch,
    GaveUp,
}

/// A compiled regex. Clones share it.
#[derive(Clone)]
pub struct Regex(Arc<Compiled>);

struct Compiled {
    pattern: String,
    tree: Node,
    group_names: Vec<Option<String>>,
    finder: Option<Scanner>,
    /// Says only whether there is a match.
    tester: Option<Scanner>,
    pcre: Pcre,
    automaton: OnceLock<Option<Automaton>>,
}

impl Regex {
    /// A regex that matches anywhere in a text, as for `Matcher.find`.
    pub fn new(pattern: &str) -> Result<Regex, PatternError> {
        Regex::compile(pattern, |tree| tree)
    }

    /// A regex that matches only a whole text, as for `Matcher.matches`.
    pub fn whole(pattern: &str) -> Result<Regex, PatternError> {
        Regex::compile(pattern, |tree| {
            Node::sequence([Node::Anchor(Anchor::TextStart), tree, Node::Anchor(Anchor::TextEnd)])
        })
    }

    fn compile(pattern: &str, frame: fn(Node) -> Node) -> Result<Regex, PatternError> {
        let parse::Syntax { tree, group_names } = parse::parse(pattern)?;
        let tree = frame(tree);
        Ok(Regex(Arc::new(Compiled {
            pattern: pattern.to_owned(),
            pcre: Pcre::new(&tree, group_names.len())?,
            finder: Scanner::new(&tree),
            tester: Scanner::new(&tree.for_yes_or_no()),
            automaton: OnceLock::new(),
            tree,
            group_names,
        })))
    }

    /// The number of capturing groups, not counting group 0.
    pub fn group_count(&self) -> usize {
        self.0.group_names.len()
    }

    pub fn as_str(&self) -> &str {
        &self.0.pattern
    }

    /// Keep the matcher for many texts: it holds the memory that searches need.
    pub fn matcher(&self) -> Matcher {
        Matcher::new(self.clone())
    }

    /// As `String.split`: empty pieces at the end are dropped.
    pub fn split<'t>(&self, text: &'t str) -> Result<Vec<&'t str>, MatchError> {
        let mut pieces = Vec::new();
        let mut piece_start = 0;
        self.matcher().for_each_match(text, |_, found| {
            // An empty match at the very start makes no piece.
            if found.end > 0 {
                pieces.push(&text[piece_start..found.start]);
                piece_start = found.end;
            }
        })?;
        pieces.push(&text[piece_start..]);
        while !text.is_empty() && pieces.last() == Some(&"") {
            pieces.pop();
        }
        Ok(pieces)
    }

    fn group_named(&self, name: &str) -> Option<usize> {
        Some(1 + self.0.group_names.iter().position(|known| known.as_deref() == Some(name))?)
    }
}

impl Compiled {
    fn automaton(&self) -> Option<&Automaton> {
        self.automaton.get_or_init(|| Automaton::new(&self.tree)).as_ref()
    }
}

impl fmt::Debug for Regex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Regex").field(&self.as_str()).finish()
    }
}
