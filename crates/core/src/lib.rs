//! The data path: batches flow from a source, through interceptors and a channel, to a sink.
//!
//! Nothing is allocated, locked, logged or awaited per event.

mod backoff;
pub mod channel;
mod context;
pub mod dead_letter;
mod error;
pub mod event;
pub mod interceptor;
pub mod metrics;
mod outlet;
pub mod queue;
pub mod receipt;
pub mod selector;
pub mod sink;
pub mod source;
pub mod state;
mod sys;
mod worker;

pub use backoff::Backoff;
pub use context::{Context, Mode};
pub use error::{At, Error, Result};
pub use outlet::{Outlet, Route};
pub use worker::{Alarm, Worker};

/// Milliseconds since 1970, as `System.currentTimeMillis` gives them.
pub fn now_millis() -> i64 {
    chrono::Utc::now().timestamp_millis()
}

/// A panic elsewhere is no reason to strand the events that a lock guards.
pub fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
