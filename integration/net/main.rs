//! The listening sources, the generators and the HTTP sink, in the real binary on loopback.

mod clients;
mod http_sink;
mod http_source;
mod limits;
mod lines;
mod rig;
mod settings;
