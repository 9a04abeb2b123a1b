//! Writes a tree in PCRE2's syntax, leaving nothing to PCRE2's own flags or classes.

use crate::regex::tree::{Anchor, Class, Greed, Node, complement};

const TERMINATOR: &str = r"[\n\r\x{85}\x{2028}\x{2029}]";
const NOT_WITHIN_CRLF: &str = r"(?!(?<=\r)\n)";
const WORD: &str = r"[\p{L}\p{Nd}\p{Mn}_]";
const NEVER: &str = r"[^\x{0}-\x{10ffff}]";

/// A pattern to be run anchored. PCRE2 counts its steps afresh at each position that it
/// tries, so the search for the start is made part of the pattern, under one count.
pub(super) fn write(tree: &Node, group_count: usize) -> String {
    let mut writer = Writer { out: String::new(), group_count };
    if !tree.is_anchored() {
        writer.out.push_str(r"(?s:.*?)\K");
    }
    if let Some(class) = tree.leading_run() {
        writer.out.push_str(r"(?>\G|(?<!");
        writer.class(class);
        writer.out.push_str("))");
    }
    writer.group("(?:", tree);
    writer.out
}

struct Writer {
    out: String,
    group_count: usize,
}

impl Writer {
    fn node(&mut self, node: &Node) {
        match node {
            Node::Class(class) => self.class(class),
            Node::Sequence(nodes) => nodes.iter().for_each(|node| self.node(node)),
            Node::Choice(_) => self.group("(?:", node),
            Node::Repeat { node, min, max, greed } => self.repeat(node, *min, *max, *greed),
            Node::Capture { node, .. } => self.group("(", node),
            Node::Atomic(node) => self.group("(?>", node),
            Node::Look { behind, negated, node } => {
                self.group(
                    [["(?=", "(?!"], ["(?<=", "(?<!"]][usize::from(*behind)][usize::from(*negated)],
                    node,
                );
            }
            Node::Anchor(anchor) => self.out += &anchor_pattern(*anchor),
            // Java accepts a reference to a group that does not exist.
            Node::BackReference { group, .. } if *group > self.group_count => self.out += NEVER,
            Node::BackReference { group, ignore_case: true } => {
                self.out += &format!(r"(?i:\g{{{group}}})")
            }
            Node::BackReference { group, .. } => self.out += &format!(r"\g{{{group}}}"),
            Node::Grapheme => self.out += r"\X",
        }
    }

    fn group(&mut self, opening: &str, node: &Node) {
        self.out += opening;
        match node {
            Node::Choice(branches) => {
                for (index, branch) in branches.iter().enumerate() {
                    self.out += if index == 0 { "" } else { "|" };
                    self.node(branch);
                }
            }
            _ => self.node(node),
        }
        self.out.push(')');
    }

    fn repeat(&mut self, node: &Node, min: u32, max: Option<u32>, greed: Greed) {
        match node {
            Node::Class(_) => self.node(node),
            // Java never goes back into a round of a possessive repeat, even to reach `min`.
            _ if greed == Greed::Possessive => self.group("(?>", node),
            Node::Capture { .. } => self.node(node),
            _ => self.group("(?:", node),
        }
        self.out += &format!("{{{min},{}}}", max.map(|max| max.to_string()).unwrap_or_default());
        self.out += match greed {
            Greed::Greedy => "",
            Greed::Lazy => "?",
            Greed::Possessive => "+",
        };
    }

    fn class(&mut self, class: &Class) {
        let others = complement(class.clone());
        match (class.ranges(), others.ranges()) {
            ([], _) => self.out += NEVER,
            (_, []) => self.out += r"\p{Any}",
            ([only], _) if only.start() == only.end() => self.character(only.start()),
            ([.., last], _) if last.end() == char::MAX => self.ranges("[^", &others),
            _ => self.ranges("[", class),
        }
    }

    fn ranges(&mut self, opening: &str, class: &Class) {
        self.out += opening;
        for range in class.iter() {
            self.character(range.start());
            if range.end() != range.start() {
                self.out.push('-');
                self.character(range.end());
            }
        }
        self.out.push(']');
    }

    fn character(&mut self, c: char) {
        self.out += &format!(r"\x{{{:x}}}", u32::from(c));
    }
}

fn anchor_pattern(anchor: Anchor) -> String {
    match anchor {
        Anchor::TextStart => r"\A".into(),
        Anchor::TextEnd => r"\z".into(),
        Anchor::SearchStart => r"\G".into(),
        Anchor::LastLineEnd { unix_lines: true } => r"(?=\n?\z)".into(),
        Anchor::LastLineEnd { .. } => format!(r"(?=(?:\r\n|{TERMINATOR})?\z){NOT_WITHIN_CRLF}"),
        Anchor::LineEnd { unix_lines: true } => r"(?![^\n])".into(),
        Anchor::LineEnd { .. } => format!(r"(?={TERMINATOR}|\z){NOT_WITHIN_CRLF}"),
        Anchor::LineStart { unix_lines: true } => r"(?<![^\n])(?!\z)".into(),
        Anchor::LineStart { .. } => format!(r"(?<=\A|{TERMINATOR})(?!\z){NOT_WITHIN_CRLF}"),
        Anchor::WordBoundary { negated: false } => {
            format!("(?>(?<={WORD})(?!{WORD})|(?<!{WORD})(?={WORD}))")
        }
        Anchor::WordBoundary { negated: true } => {
            format!("(?>(?<={WORD})(?={WORD})|(?<!{WORD})(?!{WORD}))")
        }
    }
}
