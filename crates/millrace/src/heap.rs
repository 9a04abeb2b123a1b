//! Fits the C library's allocator to batches that one thread makes and another frees.
#![allow(unsafe_code)]

/// Call this before the first thread starts.
#[cfg(target_env = "gnu")]
pub fn tune() {
    // By default each thread keeps a heap of its own, and a freed batch goes back to the kernel,
    // so that the next one pays a fault for each page.
    let settings = [
        (libc::M_ARENA_MAX, 2),
        (libc::M_MMAP_THRESHOLD, 1 << 20),
        (libc::M_TRIM_THRESHOLD, 4 << 20),
    ];
    for (setting, value) in settings {
        // SAFETY: it takes two integers, and no other thread is allocating.
        unsafe { libc::mallopt(setting, value) };
    }
}

#[cfg(not(target_env = "gnu"))]
pub fn tune() {}
