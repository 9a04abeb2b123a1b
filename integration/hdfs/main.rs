//! The HDFS sink in the real binary. `hdfs.sh with` provides the cluster.

mod formats;
mod kerberos;
mod pipeline;
mod recovery;
mod replicas;
mod site;
mod spooled;
