//! The HDFS sink in the real binary. `hdfs.sh with` provides the cluster.

mod cluster;
mod formats;
mod pipeline;
mod recovery;
mod site;
mod spooled;
