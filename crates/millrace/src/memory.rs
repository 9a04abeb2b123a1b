//! Keeps the process small: what the allocator holds on to, and the code that only a start runs.
#![allow(unsafe_code)]

use std::time::Duration;

const LOOK_INTERVAL: Duration = Duration::from_secs(2);
/// An agent that has used less CPU time than this since the last look is idle.
const IDLE_CPU: Duration = Duration::from_millis(10);
const LARGEST_PAGE: usize = 64 << 10;

unsafe extern "C" {
    /// The linker puts these around the program's code and the constants before it.
    static __executable_start: u8;
    static etext: u8;
}

/// Call this before the first thread starts. By default each thread keeps a heap of its own, and a
/// freed batch goes back to the kernel, so that the next one pays a fault for each page.
pub fn tune_heap() {
    #[cfg(target_env = "gnu")]
    for (setting, value) in [
        (libc::M_ARENA_MAX, 2),
        (libc::M_MMAP_THRESHOLD, 1 << 20),
        (libc::M_TRIM_THRESHOLD, 4 << 20),
    ] {
        // SAFETY: it takes two integers, and no other thread is allocating.
        unsafe { libc::mallopt(setting, value) };
    }
}

/// Gives memory back after the start, and again whenever work ends.
pub async fn keep_small() {
    give_back();
    let (mut used, mut was_busy) = (cpu_time(), true);
    loop {
        tokio::time::sleep(LOOK_INTERVAL).await;
        let is_busy = cpu_time().saturating_sub(used) > IDLE_CPU;
        if was_busy && !is_busy {
            give_back();
        }
        (used, was_busy) = (cpu_time(), is_busy);
    }
}

fn cpu_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the kernel writes only within `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &raw mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// The kernel maps code 64 KiB at a time, so a start leaves megabytes that never run again. Those
/// pages stay in its cache, and are mapped anew when they are needed.
fn give_back() {
    let start = &raw const __executable_start;
    let length = (&raw const etext).addr() - start.addr();
    // SAFETY: the range is mapped from the program's file and never written, so it reads the same.
    unsafe {
        libc::madvise(start.cast_mut().cast(), length - length % LARGEST_PAGE, libc::MADV_DONTNEED)
    };
    #[cfg(target_env = "gnu")]
    // SAFETY: it releases only memory that is free.
    unsafe {
        libc::malloc_trim(0);
    }
}
