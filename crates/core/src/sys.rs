//! The `fcntl` calls that no safe wrapper offers.
#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};

/// Not in `libc` for glibc targets. It is the same on every Linux architecture that Rust supports.
const F_SETSIG: libc::c_int = 10;

pub(crate) enum Locking {
    Acquired,
    /// With the holder's process id, if the kernel tells it.
    Held(Option<i32>),
}

/// Locks a whole file until it is closed. This kind of lock conflicts with the one that Java takes,
/// and also with another of its kind in this process.
pub(crate) fn try_lock(file: BorrowedFd<'_>) -> io::Result<Locking> {
    // SAFETY: `flock` holds only integers, so all zeroes is a valid value.
    let mut lock: libc::flock = unsafe { std::mem::zeroed() };
    lock.l_type = libc::F_WRLCK as libc::c_short;
    // SAFETY: the descriptor is open, and `lock` outlives the call.
    if unsafe { libc::fcntl(file.as_raw_fd(), libc::F_OFD_SETLK, &raw const lock) } == 0 {
        return Ok(Locking::Acquired);
    }
    let error = io::Error::last_os_error();
    if !matches!(error.raw_os_error(), Some(libc::EAGAIN | libc::EACCES)) {
        return Err(error);
    }
    // SAFETY: as above; the kernel writes only within `lock`.
    unsafe { libc::fcntl(file.as_raw_fd(), libc::F_OFD_GETLK, &raw mut lock) };
    Ok(Locking::Held(Some(lock.l_pid).filter(|pid| *pid > 0)))
}

/// Has the kernel kill process group `group` when the other end of this pipe closes.
pub(crate) fn kill_group_on_hangup(pipe_end: BorrowedFd<'_>, group: i32) -> io::Result<()> {
    for (command, argument) in
        [(libc::F_SETOWN, -group), (F_SETSIG, libc::SIGKILL), (libc::F_SETFL, libc::O_ASYNC)]
    {
        // SAFETY: the descriptor is open, and each of these commands takes one integer.
        if unsafe { libc::fcntl(pipe_end.as_raw_fd(), command, argument) } == -1 {
            return Err(io::Error::last_os_error());
        }
    }
    Ok(())
}
