//! A regex with Java's syntax and flags resolved, from which every engine is built.

use regex_syntax::hir::{ClassUnicode, ClassUnicodeRange};

/// A set of characters.
pub(super) type Class = ClassUnicode;

pub(super) fn class_of(ranges: &[(char, char)]) -> Class {
    Class::new(ranges.iter().map(|&(first, last)| ClassUnicodeRange::new(first, last)))
}

pub(super) fn complement(mut class: Class) -> Class {
    class.negate();
    class
}

/// What ends a line for `.`, `^` and `$`, unless `(?d)` leaves only LF.
pub(super) const LINE_TERMINATORS: [char; 5] = ['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}'];

#[derive(Clone, Debug)]
pub(super) enum Node {
    Class(Class),
    Sequence(Vec<Node>),
    Choice(Vec<Node>),
    Repeat { node: Box<Node>, min: u32, max: Option<u32>, greed: Greed },
    Capture { group: usize, node: Box<Node> },
    Atomic(Box<Node>),
    Look { behind: bool, negated: bool, node: Box<Node> },
    Anchor(Anchor),
    BackReference { group: usize, ignore_case: bool },
    Grapheme,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Greed {
    Greedy,
    Lazy,
    Possessive,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Anchor {
    TextStart,
    TextEnd,
    /// At the end, or before a line terminator that ends the text.
    LastLineEnd {
        unix_lines: bool,
    },
    LineStart {
        unix_lines: bool,
    },
    LineEnd {
        unix_lines: bool,
    },
    WordBoundary {
        negated: bool,
    },
    SearchStart,
}

impl Node {
    pub const EMPTY: Node = Node::Sequence(Vec::new());

    pub fn sequence(nodes: impl IntoIterator<Item = Node>) -> Node {
        let mut flat = Vec::new();
        for node in nodes {
            match node {
                Node::Sequence(inner) => flat.extend(inner),
                other => flat.push(other),
            }
        }
        if flat.len() == 1 { flat.remove(0) } else { Node::Sequence(flat) }
    }

    /// Neighbouring single characters become one class, which leaves nothing to backtrack into.
    pub fn choice(nodes: impl IntoIterator<Item = Node>) -> Node {
        let mut merged = Vec::new();
        for node in nodes {
            match (merged.last_mut(), node) {
                (Some(Node::Class(last)), Node::Class(class)) => last.union(&class),
                (_, node) => merged.push(node),
            }
        }
        if merged.len() == 1 { merged.remove(0) } else { Node::Choice(merged) }
    }

    pub fn children(&self) -> &[Node] {
        match self {
            Node::Sequence(nodes) | Node::Choice(nodes) => nodes,
            Node::Repeat { node, .. }
            | Node::Capture { node, .. }
            | Node::Atomic(node)
            | Node::Look { node, .. } => std::slice::from_ref(node),
            _ => &[],
        }
    }

    /// Whether this node or one inside it passes `test`.
    pub fn any(&self, test: &impl Fn(&Node) -> bool) -> bool {
        test(self) || self.children().iter().any(|child| child.any(test))
    }

    /// Whether a match can only begin where the text does.
    pub fn is_anchored(&self) -> bool {
        match self {
            Node::Anchor(anchor) => *anchor == Anchor::TextStart,
            Node::Choice(nodes) => nodes.iter().all(Node::is_anchored),
            Node::Sequence(_) | Node::Capture { .. } | Node::Atomic(_) => {
                self.children().first().is_some_and(Node::is_anchored)
            }
            _ => false,
        }
    }

    /// The class of an unbounded repeat that the regex starts with.
    ///
    /// If no match starts at one character of such a run, none starts later in it.
    pub fn leading_run(&self) -> Option<&Class> {
        let mut first = self;
        while matches!(first, Node::Sequence(_) | Node::Capture { .. }) {
            first = first.children().first()?;
        }
        match (first, first.children()) {
            _ if self.any(&|node| matches!(node, Node::BackReference { .. })) => None,
            (Node::Repeat { max: None, .. }, [Node::Class(class)]) => Some(class),
            _ => None,
        }
    }

    /// A regex that matches the same texts with less work, though not in the same places.
    ///
    /// Groups go, and a repeat at either end takes its minimum: `.*(a+)b.*` becomes `ab`.
    pub fn for_yes_or_no(&self) -> Node {
        let mut nodes = match self.without_groups() {
            Node::Sequence(nodes) => nodes,
            other => vec![other],
        };
        for _both_ends in 0..2 {
            while let Some(Node::Repeat { node, min, max, greed: Greed::Greedy | Greed::Lazy }) =
                nodes.last_mut()
            {
                if *min > 0 {
                    if matches!(**node, Node::Class(_)) {
                        *max = Some(*min);
                    }
                    break;
                }
                nodes.pop();
            }
            nodes.reverse();
        }
        Node::sequence(nodes)
    }

    fn without_groups(&self) -> Node {
        let inner = self.children().iter().map(Node::without_groups);
        match *self {
            Node::Sequence(_) | Node::Capture { .. } => Node::sequence(inner),
            Node::Choice(_) => Node::choice(inner),
            Node::Repeat { min, max, greed, .. } => {
                Node::Repeat { node: Box::new(Node::sequence(inner)), min, max, greed }
            }
            _ => self.clone(),
        }
    }
}
