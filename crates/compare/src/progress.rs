//! How far the work has come, shared by its threads and shown on standard error.

use std::io::{IsTerminal, Write};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use crate::text::grouped;

const CLEAR_LINE: &str = "\r\x1b[K";

/// Aligned, so that the two readers do not share a cache line.
#[derive(Default)]
#[repr(align(128))]
pub struct Reading {
    pub documents: AtomicU64,
    /// Bytes of files, or documents of an index.
    pub done: AtomicU64,
    pub total: AtomicU64,
}

#[derive(Default)]
pub struct Progress {
    pub sides: [Reading; 2],
    compared: AtomicU64,
    is_called_off: AtomicBool,
}

impl Progress {
    pub fn compared(&self, documents: u64) {
        self.compared.fetch_add(documents, Relaxed);
    }

    /// One side has failed, so the other need not be read to its end.
    pub fn call_off(&self) {
        self.is_called_off.store(true, Relaxed);
    }

    pub fn is_called_off(&self) -> bool {
        self.is_called_off.load(Relaxed)
    }

    /// A terminal gets one line that changes, and a log a new line now and then.
    pub fn show_during<T>(&self, is_shown: bool, work: impl FnOnce() -> T) -> T {
        if !is_shown {
            return work();
        }
        let (pause, start, end) = match std::io::stderr().is_terminal() {
            true => (Duration::from_millis(200), CLEAR_LINE, ""),
            false => (Duration::from_secs(10), "", "\n"),
        };
        std::thread::scope(|scope| {
            let (_working, finished) = mpsc::channel::<()>();
            scope.spawn(move || {
                while finished.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                    let _ = write!(std::io::stderr(), "{start}{}{end}", self.line());
                }
                let _ = write!(std::io::stderr(), "{start}");
            });
            work()
        })
    }

    fn line(&self) -> String {
        let percent = |done: u64, total: u64| match (done * 100).checked_div(total) {
            Some(percent) => format!(" ({}%)", percent.min(100)),
            None => String::new(),
        };
        let compared = self.compared.load(Relaxed);
        if compared > 0 {
            let all = self.sides.iter().map(|side| side.documents.load(Relaxed)).sum();
            return format!("Comparing{}", percent(compared, all));
        }
        let [a, b] = self.sides.each_ref().map(|side| {
            let share = percent(side.done.load(Relaxed), side.total.load(Relaxed));
            format!("{}{share}", grouped(side.documents.load(Relaxed)))
        });
        format!("Reading documents: A {a}, B {b}")
    }
}
