//! How large a request may be. It shrinks when size seems to be the trouble, and grows back.

const SMALLEST_BYTES: usize = 512;
const LEAST_PATIENCE: u32 = 8;
const MOST_PATIENCE: u32 = 1024;

pub struct SizeLimit {
    bytes: usize,
    ceiling: usize,
    answers: u32,
    /// The answers to wait for before growing. It doubles whenever growing proves a mistake.
    patience: u32,
    has_grown: bool,
}

impl SizeLimit {
    pub fn new(ceiling: usize) -> Self {
        Self { bytes: ceiling, ceiling, answers: 0, patience: LEAST_PATIENCE, has_grown: false }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn shrink_below(&mut self, failed_bytes: usize) {
        if std::mem::take(&mut self.has_grown) {
            self.patience = (self.patience * 2).min(MOST_PATIENCE);
        }
        self.bytes = self.bytes.min((failed_bytes / 2).max(SMALLEST_BYTES));
        self.answers = 0;
    }

    pub fn note_answer(&mut self) {
        if self.bytes == self.ceiling {
            return;
        }
        self.answers += 1;
        if self.answers >= self.patience {
            (self.bytes, self.answers, self.has_grown) = (self.bytes * 2, 0, true);
        }
        if self.bytes >= self.ceiling {
            *self = Self::new(self.ceiling);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lasting_limit_is_seldom_tried_and_a_passing_one_is_forgotten() {
        let (mut limit, mut failures) = (SizeLimit::new(4 << 20), 0);
        for _ in 0..10_000 {
            if limit.bytes() > 100_000 {
                limit.shrink_below(limit.bytes());
                failures += 1;
            } else {
                limit.note_answer();
            }
        }
        assert!(failures < 25, "{failures}");
        (0..10_000).for_each(|_| limit.note_answer());
        assert_eq!(limit.bytes(), 4 << 20);
    }
}
