//! Flume conf files: properties text, then keys with their lines, then typed getters and wiring.
//!
//! Nothing here opens what a conf names. Problems are collected, so one run shows all of them.

mod component;
mod diagnostic;
mod environment;
mod key;
mod lookup;
mod properties;
mod reader;
mod section;
mod syntax;
mod wiring;

pub use component::{Component, Declaration};
pub use diagnostic::{Diagnostic, Location, Severity};
pub use environment::Environment;
pub use key::{Key, Secret};
pub use properties::{Properties, Rewritten};
pub use reader::{DeclaredKey, Reader};
pub use section::Section;
pub use wiring::{SinkWiring, SourceWiring, Wiring};
