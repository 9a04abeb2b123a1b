//! The calls into PCRE2. The `pcre2` crate offers no step limit, hence this binding.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::ptr::{NonNull, null_mut};
use std::time::Instant;

use pcre2_sys::*;

/// Address space only: pages are used as a match needs them.
const MAX_STACK_BYTES: usize = 64 << 20;
const CALLOUTS_PER_CLOCK_READING: u32 = 256;

// `pcre2-sys` leaves this function out of its bindings.
unsafe extern "C" {
    fn pcre2_set_callout_8(
        context: *mut pcre2_match_context_8,
        callout: Option<unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int>,
        data: *mut c_void,
    ) -> c_int;
}

/// A compiled pattern, which matches only at the position it is started from.
#[derive(Debug)]
pub(super) struct Code {
    code: NonNull<pcre2_code_8>,
    is_native: bool,
}

// SAFETY: PCRE2 never changes a pattern after JIT compilation, and lets threads share it.
unsafe impl Send for Code {}
// SAFETY: as for `Send`.
unsafe impl Sync for Code {}

impl Code {
    /// A `timed` pattern is slower, and obeys the deadline given to [`Scratch::run`].
    pub fn compile(pattern: &str, timed: bool) -> Result<Code, String> {
        // PCRE2 10.46 misses matches when it makes a repeat before an atomic group possessive.
        let options = PCRE2_NO_AUTO_POSSESS
            | PCRE2_UTF
            | PCRE2_ANCHORED
            | PCRE2_NO_START_OPTIMIZE
            | if timed { PCRE2_AUTO_CALLOUT } else { 0 };
        let (mut error, mut offset) = (0, 0);
        // SAFETY: the pointer and length are those of `pattern`; a null context means the defaults.
        let code = unsafe {
            pcre2_compile_8(
                pattern.as_ptr(),
                pattern.len(),
                options,
                &mut error,
                &mut offset,
                null_mut(),
            )
        };
        let code = NonNull::new(code).ok_or_else(|| message(error))?;
        // Where executable memory is denied this fails, and the interpreter is used.
        // SAFETY: `code` is live and not yet shared.
        let is_native = unsafe { pcre2_jit_compile_8(code.as_ptr(), PCRE2_JIT_COMPLETE) } == 0;
        Ok(Code { code, is_native })
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        // SAFETY: `self` owns the pattern.
        unsafe { pcre2_code_free_8(self.code.as_ptr()) }
    }
}

fn message(error: c_int) -> String {
    let mut buffer = [0; 256];
    // SAFETY: PCRE2 writes no more than the length it is given.
    let length = unsafe { pcre2_get_error_message_8(error, buffer.as_mut_ptr(), buffer.len()) };
    String::from_utf8_lossy(&buffer[..length.max(0) as usize]).into_owned()
}

/// The memory that one search at a time works in.
#[derive(Debug)]
pub(in crate::regex) struct Scratch {
    data: NonNull<pcre2_match_data_8>,
    context: NonNull<pcre2_match_context_8>,
    /// Null if it could not be mapped; PCRE2 then makes do with 32 KiB.
    stack: *mut pcre2_jit_stack_8,
}

// SAFETY: the three blocks are owned and tied to no thread.
unsafe impl Send for Scratch {}
// SAFETY: they are reached only through `&mut self`.
unsafe impl Sync for Scratch {}

impl Scratch {
    pub(super) fn new(pairs: usize) -> Scratch {
        // SAFETY: null asks for the default allocator, and the context is checked before its use.
        unsafe {
            let data = NonNull::new(pcre2_match_data_create_8(pairs as u32, null_mut()))
                .expect("out of memory");
            let context =
                NonNull::new(pcre2_match_context_create_8(null_mut())).expect("out of memory");
            let stack = pcre2_jit_stack_create_8(32 << 10, MAX_STACK_BYTES, null_mut());
            pcre2_jit_stack_assign_8(context.as_ptr(), None, stack.cast());
            pcre2_set_heap_limit_8(context.as_ptr(), (MAX_STACK_BYTES >> 10) as u32);
            Scratch { data, context, stack }
        }
    }

    /// The offsets of the groups up to the last that matched, which is none if the pattern
    /// did not. `None` if a limit was reached.
    pub(super) fn run(
        &mut self,
        code: &Code,
        text: &str,
        start: usize,
        steps: u32,
        deadline: Option<Instant>,
    ) -> Option<&[usize]> {
        assert!(text.is_char_boundary(start));
        // An empty `str` can have the address 1, where PCRE2's `end - width` wraps around.
        let subject = if text.is_empty() { c"".as_ptr().cast() } else { text.as_ptr() };
        let (data, context) = (self.data.as_ptr(), self.context.as_ptr());
        let run = if code.is_native { pcre2_jit_match_8 } else { pcre2_match_8 };
        let mut watch = Watch { deadline, callouts: 0 };
        // SAFETY: a `str` is valid UTF-8 and `start` is a boundary of it, which is all that the
        // skipped check would establish. `watch` outlives the match, and every match sets it anew.
        let pairs = unsafe {
            pcre2_set_match_limit_8(context, steps);
            pcre2_set_callout_8(context, Some(check_deadline), (&raw mut watch).cast());
            run(code.code.as_ptr(), subject, text.len(), start, PCRE2_NO_UTF_CHECK, data, context)
        };
        match pairs {
            PCRE2_ERROR_NOMATCH => Some(&[]),
            // SAFETY: a positive result is the number of pairs that PCRE2 has written.
            1.. => Some(unsafe {
                std::slice::from_raw_parts(pcre2_get_ovector_pointer_8(data), 2 * pairs as usize)
            }),
            _ => None,
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // SAFETY: `self` owns all three, and a null stack is ignored.
        unsafe {
            pcre2_match_data_free_8(self.data.as_ptr());
            pcre2_match_context_free_8(self.context.as_ptr());
            pcre2_jit_stack_free_8(self.stack);
        }
    }
}

struct Watch {
    deadline: Option<Instant>,
    callouts: u32,
}

unsafe extern "C" fn check_deadline(_block: *mut c_void, watch: *mut c_void) -> c_int {
    // SAFETY: `Scratch::run` passes its own `Watch`, which it leaves alone during the match.
    let watch = unsafe { &mut *watch.cast::<Watch>() };
    watch.callouts = (watch.callouts + 1) % CALLOUTS_PER_CLOCK_READING;
    let is_late =
        watch.callouts == 0 && watch.deadline.is_some_and(|deadline| Instant::now() > deadline);
    if is_late { PCRE2_ERROR_CALLOUT } else { 0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interpreter_stays_within_an_empty_text() {
        // The JIT declines a condition in a timed pattern.
        let code = Code::compile(r"\x{4e2d}+(?(?=a)a)", true).unwrap();
        assert!(!code.is_native);
        assert_eq!(
            Scratch::new(1).run(&code, String::new().as_str(), 0, 1000, None),
            Some(&[][..])
        );
    }
}
