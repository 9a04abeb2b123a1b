//! The codecs, on bytes alone.

mod avro;
mod properties;
mod random;
mod thrift;
