//! What a source is, and the sources that read files and commands.

mod exec;
mod follow;
pub mod framer;
mod patterns;
mod spool;
mod taildir;

use std::rc::Rc;

use futures_util::future::LocalBoxFuture;
use millrace_config::Component;

pub use spool::DESERIALIZERS;

use self::framer::Framing;
use crate::{Outlet, Result};

pub static SOURCES: &[&Component<Box<dyn SourcePlan>>] = &[
    &spool::SPOOLDIR,
    &spool::SPOOL_FILE,
    &taildir::TAILDIR,
    &exec::EXEC,
    &exec::MULTI_LINE,
    &exec::MULTI_LINE_WITH_OFFSET,
    &exec::BLOCK,
    &exec::TERMINATED,
];

/// What running a source touches, which decides whether a preview or a shadow run may start it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// It reads files or makes events up, and changes nothing unless its mode is live.
    ReadOnly,
    Command,
    /// It binds a port or joins a consumer group.
    Network,
}

/// A source as its conf describes it. Making one opens nothing.
pub trait SourcePlan: Send + Sync {
    /// Runs on the source's own thread, inside a `LocalSet`, until its input ends or its context
    /// is stopped. Then it sends what it still holds. After an error that is not fatal it is run
    /// again, and a source that can replay goes back to its saved position.
    fn run(&self, outlet: Rc<Outlet>) -> LocalBoxFuture<'_, Result<()>>;

    fn reach(&self) -> Reach;

    /// How it turns text into events, for input that comes from elsewhere.
    fn framing(&self) -> Framing {
        Framing::default()
    }

    /// Tries its paths, ports or servers without reading events, and says what it found.
    fn probe(&self) -> LocalBoxFuture<'_, Result<Option<String>>>;
}
