//! Where the first start begins in a file that is there already.

use std::fs::File;
use std::io;

use super::identity::read_at;

const CHUNK: u64 = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Start {
    LastLines(u64),
    LastBytes(u64),
    AfterLines(u64),
    AfterBytes(u64),
}

impl Start {
    pub const BEGINNING: Self = Self::AfterBytes(0);

    pub(super) fn offset_in(self, file: &File, size: u64) -> io::Result<u64> {
        match self {
            Self::LastBytes(count) => Ok(size.saturating_sub(count)),
            Self::AfterBytes(count) => Ok(count.min(size)),
            Self::LastLines(0) => Ok(size),
            Self::AfterLines(0) => Ok(0),
            Self::LastLines(count) => before_last_lines(file, size, count),
            Self::AfterLines(count) => after_first_lines(file, size, count),
        }
    }
}

fn after_first_lines(file: &File, size: u64, mut count: u64) -> io::Result<u64> {
    for start in (0..size).step_by(CHUNK as usize) {
        for at in
            memchr::memchr_iter(b'\n', &read_at(file, start, CHUNK.min(size - start) as usize)?)
        {
            count -= 1;
            if count == 0 {
                return Ok(start + at as u64 + 1);
            }
        }
    }
    Ok(size)
}

fn before_last_lines(file: &File, size: u64, mut count: u64) -> io::Result<u64> {
    // A break at the very end begins no line.
    let mut end = size.saturating_sub(1);
    while end > 0 {
        let start = end.saturating_sub(CHUNK);
        for at in memchr::memrchr_iter(b'\n', &read_at(file, start, (end - start) as usize)?) {
            count -= 1;
            if count == 0 {
                return Ok(start + at as u64 + 1);
            }
        }
        end = start;
    }
    Ok(0)
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn every_start_agrees_with_tail() {
        let long = "x".repeat(100_000);
        for text in [String::new(), "a\n\nb\nc".to_owned(), format!("a\n{long}\nb\n{long}\n")] {
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, &text).unwrap();
            for count in 0..6 {
                for (start, flag) in [
                    (Start::LastLines(count), format!("-n{count}")),
                    (Start::LastBytes(count), format!("-c{count}")),
                    (Start::AfterLines(count), format!("-n+{}", count + 1)),
                    (Start::AfterBytes(count), format!("-c+{}", count + 1)),
                ] {
                    let expected =
                        Command::new("tail").arg(&flag).arg(file.path()).output().unwrap();
                    let offset = start.offset_in(file.as_file(), text.len() as u64).unwrap();
                    assert!(text.as_bytes()[offset as usize..] == expected.stdout, "{flag}");
                }
            }
        }
    }
}
