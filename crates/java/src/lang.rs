//! Habits of Java's standard classes that show in Flume's output.

use std::collections::HashSet;

/// As `String.trim`: strips spaces and control characters, and no other white space.
pub fn java_trim(text: &str) -> &str {
    text.trim_matches(|c| c <= ' ')
}

/// The order, as indexes of `keys`, in which a `new HashMap<>()` filled with them iterates.
///
/// A repeated key is listed once, by its first index.
pub fn hash_map_order(keys: &[&str]) -> Vec<usize> {
    // A small table grows, however empty, when one bucket gets longer than this.
    const LONGEST_BUCKET: usize = 8;
    const SMALL_TABLE: usize = 32;

    let mut seen = HashSet::new();
    let mut entries = Vec::new();
    let mut buckets = 16;
    for (index, key) in keys.iter().enumerate().filter(|(_, key)| seen.insert(**key)) {
        let hash = spread_hash(key);
        entries.push((index, hash));
        let neighbours = entries.iter().filter(|(_, other)| other % buckets == hash % buckets);
        if buckets <= SMALL_TABLE && neighbours.count() > LONGEST_BUCKET {
            buckets *= 2;
        }
        if entries.len() > buckets / 4 * 3 {
            buckets *= 2;
        }
    }
    entries.sort_by_key(|(_, hash)| hash % buckets);
    entries.into_iter().map(|(index, _)| index).collect()
}

fn spread_hash(key: &str) -> usize {
    let hash =
        key.encode_utf16().fold(0u32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
    (hash ^ (hash >> 16)) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trim_takes_controls_and_leaves_wide_spaces() {
        assert_eq!(java_trim("\0\t a b\u{3000}\r\n"), "a b\u{3000}");
    }

    #[test]
    fn a_repeated_key_keeps_its_first_place() {
        assert_eq!(hash_map_order(&["b", "a", "b"]), [1, 0]);
    }
}
