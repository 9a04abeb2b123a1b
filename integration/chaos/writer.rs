//! An application and its log rotation.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use fastrand::Rng;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// Each file is written elsewhere, and then moved in.
    Spooled,
    Renamed,
    RenamedOrTruncated,
}

#[derive(Clone, Copy)]
pub enum Shape {
    Lines,
    Records,
}

impl Shape {
    fn text(self, number: usize) -> String {
        let depth = if matches!(self, Self::Records) { number % 4 } else { 0 };
        let trace: String =
            (0..depth).map(|frame| format!("\tat frame {frame} of {number}\n")).collect();
        format!("[{number}] 事件 {}\n{trace}", "x".repeat(number % 61))
    }

    pub fn body(self, number: usize) -> String {
        self.text(number).replace('\n', "")
    }
}

/// Returns how many events it wrote. It writes nothing between a copy and its truncation, since
/// nobody could read those lines.
pub fn write(
    folder: &Path,
    style: Style,
    shape: Shape,
    mut rng: Rng,
    is_over: &AtomicBool,
) -> usize {
    let current = folder.join(if style == Style::Spooled { "../staged" } else { "a.log" });
    let mut number = 0;
    for generation in 1.. {
        let mut file = File::options().create(true).append(true).open(&current).unwrap();
        for _ in 0..rng.usize(1..600) {
            let text = shape.text(number);
            let (front, back) = text.as_bytes().split_at(rng.usize(..text.len()));
            file.write_all(front).unwrap();
            if rng.u8(..10) == 0 {
                std::thread::sleep(Duration::from_millis(rng.u64(..20)));
            }
            file.write_all(back).unwrap();
            number += 1;
        }
        let rotated = folder.join(format!("a.log.{generation}"));
        if style == Style::RenamedOrTruncated && rng.bool() {
            fs::copy(&current, rotated).unwrap();
            std::thread::sleep(Duration::from_millis(rng.u64(..60)));
            file.set_len(0).unwrap();
        } else {
            fs::rename(&current, rotated).unwrap();
        }
        if is_over.load(Relaxed) {
            break;
        }
    }
    number
}
