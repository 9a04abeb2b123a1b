//! What the text must look like just ahead of a point in a regex, for the rest to match.
//!
//! Every answer errs on the wide side: it may admit a text that fails, never refuse one that matches.

use super::tree::{Anchor, Class, LINE_TERMINATORS, Node, class_of, complement};

/// How many bytes ahead are tracked.
const REACH: usize = 12;

/// Indexed by a byte.
pub(super) type ByteSet = [bool; 256];

#[derive(Clone, Debug)]
pub(super) struct Ahead {
    /// The next character, unless the text ends here.
    pub first: Class,
    /// The text goes on for at least this many bytes, each in its set.
    pub bytes: Vec<ByteSet>,
}

impl Ahead {
    pub fn anything() -> Ahead {
        Ahead { first: complement(Class::empty()), bytes: Vec::new() }
    }

    /// What lies ahead before `node`, if `self` lies ahead after it.
    pub fn before(&self, node: &Node) -> Ahead {
        match node {
            Node::Class(class) => self.before_class(class),
            Node::Sequence(nodes) => {
                nodes.iter().rfold(self.clone(), |ahead, node| ahead.before(node))
            }
            Node::Choice(nodes) => nodes
                .iter()
                .map(|node| self.before(node))
                .reduce(Ahead::or)
                .unwrap_or_else(Ahead::anything),
            Node::Capture { node, .. } | Node::Atomic(node) => self.before(node),
            Node::Repeat { node, min, max, .. } => self.before_repeat(node, *min, *max),
            Node::Anchor(Anchor::TextEnd) => Ahead { first: Class::empty(), ..self.clone() },
            Node::Anchor(Anchor::LineEnd { .. } | Anchor::LastLineEnd { .. }) => {
                Ahead { first: class_of(&LINE_TERMINATORS.map(|c| (c, c))), ..self.clone() }
            }
            Node::Anchor(_) | Node::Look { .. } => self.clone(),
            Node::BackReference { .. } | Node::Grapheme => Ahead::anything(),
        }
    }

    fn before_class(&self, class: &Class) -> Ahead {
        let mut bytes = match fixed_bytes(class) {
            Some(own) => [&own[..], &self.bytes].concat(),
            None => vec![leading_bytes(class)],
        };
        bytes.truncate(REACH);
        Ahead { first: class.clone(), bytes }
    }

    fn before_repeat(&self, node: &Node, min: u32, max: Option<u32>) -> Ahead {
        // Rounds past the reach change nothing. Only a class is unrolled: nested groups would multiply.
        if let Node::Class(class) = node {
            let rounds = |count: u32| 0..count.min(REACH as u32);
            let optional = rounds(max.map_or(u32::MAX, |max| max - min))
                .fold(self.clone(), |ahead, _| ahead.before_class(class).or(self.clone()));
            return rounds(min).fold(optional, |ahead, _| ahead.before_class(class));
        }
        let entered =
            if max == Some(1) { self.before(node) } else { Ahead::anything().before(node) };
        if min == 0 { entered.or(self.clone()) } else { entered }
    }

    pub fn or(mut self, other: Ahead) -> Ahead {
        self.first.union(&other.first);
        self.bytes.truncate(other.bytes.len());
        for (own, other) in self.bytes.iter_mut().zip(&other.bytes) {
            *own = std::array::from_fn(|byte| own[byte] | other[byte]);
        }
        self
    }
}

/// The class as one set for each byte, if that says it exactly: it is ASCII, or one character.
pub(super) fn fixed_bytes(class: &Class) -> Option<Vec<ByteSet>> {
    if class.is_ascii() {
        return Some(vec![leading_bytes(class)]);
    }
    let only = |byte: u8| std::array::from_fn(|other| other == usize::from(byte));
    Some(class.literal()?.into_iter().map(only).collect())
}

/// The bytes that the characters of a class can start with.
pub(super) fn leading_bytes(class: &Class) -> ByteSet {
    let leading = |c: char| usize::from(c.encode_utf8(&mut [0; 4]).as_bytes()[0]);
    let mut set = [false; 256];
    for range in class.iter() {
        set[leading(range.start())..=leading(range.end())].fill(true);
    }
    set
}
