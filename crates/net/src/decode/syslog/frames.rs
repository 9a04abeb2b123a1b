//! Divides a TCP stream into messages, at line feeds and at the size limit.

/// One for each connection.
pub struct Frames {
    limit: usize,
    /// How much of the unfinished message is known to hold no line feed.
    searched: usize,
}

impl Frames {
    pub fn new(limit: usize) -> Self {
        Self { limit: limit.max(1), searched: 0 }
    }

    /// Gives each message, and whether it was cut. Returns the number of bytes that are dealt
    /// with; the next input starts with the rest.
    pub fn split(&mut self, input: &[u8], mut each: impl FnMut(&[u8], bool)) -> usize {
        let mut rest = input;
        loop {
            let window = &rest[..rest.len().min(self.limit)];
            let from = std::mem::take(&mut self.searched).min(window.len());
            match memchr::memchr(b'\n', &window[from..]).map(|place| from + place) {
                Some(0) => rest = &rest[1..],
                Some(end) => {
                    each(&rest[..end], false);
                    rest = &rest[end + 1..];
                }
                None if window.len() == self.limit => {
                    each(window, true);
                    rest = &rest[self.limit..];
                }
                None => {
                    self.searched = rest.len();
                    return input.len() - rest.len();
                }
            }
        }
    }
}
